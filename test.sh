#!/bin/sh
# Install what the checks need, then run the linters, the type checkers and the tests. Arguments go to pytest.
set -eu

CDPATH='' cd -- "$(dirname -- "$0")"
. scripts/python.sh
. scripts/test-tools.sh

# is_stale STAMP FILE...: whether the files have changed since STAMP was written, or STAMP is missing.
is_stale() {
    stamp=$1
    shift
    [ "$(cat "$@" | cksum)" != "$(cat "$stamp" 2>/dev/null)" ]
}

write_stamp() {
    stamp=$1
    shift
    cat "$@" | cksum >"$stamp"
}

run_step() {
    printf '\n== %s\n' "$*"
    "$@"
}

is_venv_usable "$PWD/.venv" || create_venv "$PWD/.venv"
if is_stale .venv/.installed pyproject.toml; then
    echo "Installing the Python packages in .venv"
    install_packages "$PWD/.venv" --editable '.[test]'
    write_stamp .venv/.installed pyproject.toml
fi
PATH=$PWD/.venv/bin:$PATH

ensure_test_tools
if is_stale node_modules/.installed package.json package-lock.json; then
    npm ci --no-audit --no-fund || exit_with_error "npm could not install the packages; its reason is above."
    write_stamp node_modules/.installed package.json package-lock.json
fi

python -m compileall -q host # Tests start many processes, and PYTHONDONTWRITEBYTECODE may be set.

# Every check runs, so that one run shows every failure.
failed=
run_step ruff check || failed="$failed, ruff check"
run_step ruff format --check || failed="$failed, ruff format"
run_step mypy || failed="$failed, mypy"
run_step lint-imports --no-logo || failed="$failed, lint-imports"
run_step npm run --silent lint || failed="$failed, npm run lint"
run_step python -m pytest --numprocesses logical --maxprocesses 8 "$@" || failed="$failed, pytest"
[ -z "$failed" ] || exit_with_error "These failed: ${failed#, }."
