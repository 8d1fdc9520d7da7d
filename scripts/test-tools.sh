# shellcheck shell=sh
# Find the programs that the tests drive, or install them with apt. Sourced by test.sh.

has_command() {
    for name; do
        command -v "$name" >/dev/null 2>&1 && return
    done
    return 1
}

# Prints the Debian package of each missing program.
list_missing_packages() {
    has_command chromium || echo chromium
    has_command firefox-esr firefox || echo firefox-esr
    has_command Xvfb || echo xvfb
    has_command openbox || echo openbox
    has_command xprop || echo x11-utils
    has_command git || echo git
    playwright --version >/dev/null 2>&1 || echo libatomic1 # Its own Node.js needs this, and a minimal Debian lacks it.
}

run_as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

ensure_test_tools() {
    # Debian's Node.js is too old, so apt is no help.
    [ "$(node -p 'parseInt(process.versions.node)' 2>/dev/null || echo 0)" -ge 26 ] ||
        exit_with_error "The checks need Node.js 26 or later, with npm, on PATH."
    packages=$(list_missing_packages | xargs)
    if [ -n "$packages" ]; then
        has_command apt-get || exit_with_error "The tests need these, and there is no apt to install them: $packages"
        echo "Installing with apt: $packages"
        run_as_root apt-get update -qq || true # One unreachable source need not stop the others.
        # shellcheck disable=SC2086  # One word for each package.
        run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages >/dev/null ||
            exit_with_error "The tests need more programs. Install them, then run this again: sudo apt-get install $packages"
    fi
}
