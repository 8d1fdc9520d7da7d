#!/bin/sh
# Install or upgrade Pagegate for the current user. Requires Python 3.15 or later, but not root.
set -eu

source_dir=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
. "$source_dir/scripts/python.sh"

print_usage() {
    cat <<END
usage: ./install.sh [--fresh] [--browser NAME] [--profile-dir DIR]
       ./install.sh --uninstall

Installs or upgrades Pagegate. --fresh also reinstalls the dependencies. --uninstall keeps your config and logs.
PYTHON selects the interpreter (default: python3).
PAGEGATE_HOME puts the program, its config and its state in one directory.
END
}

resolve_paths() {
    # shellcheck disable=SC2088  # Matches a literal tilde, which pagegate also expands.
    case ${PAGEGATE_HOME:-} in
        '' | /*) ;;
        '~' | '~/'*) PAGEGATE_HOME=$HOME${PAGEGATE_HOME#'~'} ;;
        *) PAGEGATE_HOME=$PWD/$PAGEGATE_HOME ;;
    esac
    install_dir=${PAGEGATE_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/pagegate}
    venv=$install_dir/venv
    executable=$venv/bin/pagegate
    symlink=$HOME/.local/bin/pagegate
}

is_own_symlink() {
    [ "$(readlink "$symlink" 2>/dev/null)" = "$executable" ]
}

# Replaces a dangling symlink, but not another installation's command.
create_symlink() {
    if [ ! -e "$symlink" ]; then
        { mkdir -p "${symlink%/*}" && ln -sf "$executable" "$symlink"; } || true
    fi
}

print_path_hints() {
    resolved_command=$(command -v pagegate || true)
    if ! is_own_symlink; then
        printf '\n%s was not changed. Run this installation as:\n  "%s"\n' "$symlink" "$executable"
    elif [ -z "$resolved_command" ]; then
        # shellcheck disable=SC2016
        printf '\nTo put `pagegate` on PATH, run this now and add it to your shell profile:\n  %s\n' \
            'export PATH="$HOME/.local/bin:$PATH"'
    elif [ "$resolved_command" != "$symlink" ] && [ "$resolved_command" != "$executable" ]; then
        printf '\nAnother pagegate is earlier on PATH (%s). This one is:\n  "%s"\n' "$resolved_command" "$symlink"
    fi
    if [ -n "${PAGEGATE_HOME:-}" ]; then
        printf '\nSet this variable wherever you run pagegate:\n  export PAGEGATE_HOME="%s"\n' "$PAGEGATE_HOME"
    fi
}

# A virtual environment is not relocatable, so build it at its final path and restore the old one on failure.
rebuild_venv() {
    require_supported_python # Before moving the files of a running host.
    backup_dir=''
    if [ -f "$venv/pyvenv.cfg" ]; then
        backup_dir=$(mktemp -d "$install_dir/.previous-XXXXXX")
        mv "$venv" "$backup_dir"
        trap 'rm -rf "$venv" && mv "$backup_dir/venv" "$venv" && rmdir "$backup_dir"' EXIT
        trap 'exit 130' INT TERM HUP
    fi
    create_venv "$venv"
    install_packages "$venv" "$source_dir"
    trap - EXIT
    if [ -n "$backup_dir" ]; then rm -rf "$backup_dir"; fi
}

install_pagegate() {
    if [ -n "${SUDO_USER:-}" ] && [ "$SUDO_USER" != root ] && [ "$(id -u)" = 0 ]; then
        [ -n "$(find "$HOME/." -prune -user 0)" ] || exit_with_error "Run this without sudo, or root would own files in $HOME."
        printf 'Note: this installs for root. To install for %s, run it without sudo.\n' "$SUDO_USER"
    fi
    printf 'Installing Pagegate in %s\n' "$venv"
    (umask 077 && mkdir -p "$install_dir") || exit_with_error "$install_dir cannot be created."
    if [ -z "$is_fresh" ] && is_venv_usable "$venv"; then
        install_packages "$venv" "$source_dir"
    else
        rebuild_venv
    fi
    create_symlink
    exit_status=0
    "$executable" install --start "$@" || exit_status=$?
    print_path_hints
    exit "$exit_status"
}

uninstall_pagegate() {
    [ -x "$executable" ] || exit_with_error "Pagegate is not installed in $venv."
    "$executable" uninstall ||
        exit_with_error "$venv was kept. Fix the error above (./install.sh --fresh replaces corrupt files), then run this again."
    if is_own_symlink; then rm "$symlink"; fi
    rm -rf "$venv"
    rmdir "$install_dir" 2>/dev/null || true
    printf 'Removed %s\n' "$venv"
}

case $(uname -s) in
    MINGW* | MSYS* | CYGWIN*) exit_with_error "On Windows, follow the steps in docs/install.md." ;;
esac
resolve_paths
is_fresh=''
for argument; do # Remove --fresh from any position. The other arguments go to `pagegate install`.
    shift
    if [ "$argument" = --fresh ]; then is_fresh=yes; else set -- "$@" "$argument"; fi
done
case "$#:${1:-}" in
    1:-h | 1:--help) print_usage ;;
    1:--uninstall) uninstall_pagegate ;;
    0: | *:--browser* | *:--profile-dir*) install_pagegate "$@" ;;
    *) print_usage >&2 && exit 2 ;;
esac
