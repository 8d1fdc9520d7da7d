# shellcheck shell=sh
# Create a virtual environment and install packages in it. Sourced by install.sh and test.sh.

exit_with_error() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# is_supported_python INTERPRETER
is_supported_python() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))' >/dev/null 2>&1
}

require_supported_python() {
    is_supported_python "${PYTHON:-python3}" ||
        exit_with_error "${PYTHON:-python3} is not Python 3.15 or later. Install it, or select it: PYTHON=/path/to/python3.15 $0"
}

# get_python_version INTERPRETER
get_python_version() {
    "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null
}

# is_venv_usable VENV
# False if the interpreter of VENV is missing, is unsupported, has no pip, or differs in version from PYTHON.
is_venv_usable() {
    is_supported_python "$1/bin/python" && "$1/bin/python" -m pip --version >/dev/null 2>&1 || return
    [ -z "${PYTHON:-}" ] || [ "$(get_python_version "$1/bin/python")" = "$(get_python_version "$PYTHON")" ]
}

# create_venv VENV
create_venv() {
    require_supported_python
    if [ -e "$1" ] && [ ! -f "$1/pyvenv.cfg" ] && [ -n "$(ls -A "$1")" ]; then
        exit_with_error "$1 exists and is not a virtual environment. Move it, then run this script again."
    fi
    "${PYTHON:-python3}" -m venv --clear "$1" ||
        exit_with_error "${PYTHON:-python3} -m venv failed for $1. If ensurepip is missing, on Debian or Ubuntu run:" \
            "sudo apt install python$(get_python_version "${PYTHON:-python3}")-venv"
}

# install_packages VENV PIP_ARGUMENT...
install_packages() {
    venv_python=$1/bin/python
    shift
    # Many users set PIP_USER, which pip rejects in a virtual environment.
    PIP_USER=0 "$venv_python" -m pip install --quiet --disable-pip-version-check --prefer-binary "$@" ||
        exit_with_error "pip failed. See its error above."
}
