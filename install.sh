#!/bin/sh
# Installs this checkout for the current user, in an environment of its own. Run it again to upgrade.
#
#   ./install.sh               install or upgrade
#   ./install.sh --uninstall   remove wind and its hooks; traces and settings stay
#   ./install.sh --python      print the Python that would be used ($PYTHON chooses another)
set -eu

source=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
venv=$data/wind/venv
bin=$HOME/.local/bin
manuals=$data/man/man1

say() { printf '%s\n' "$*" >&2; }
fail() { say "error: $1"; say " hint: $2"; exit 1; }
is_ours() { case $(readlink "$1" 2>/dev/null) in "$venv"/*) true ;; *) false ;; esac; }
is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

find_python() {
    for name in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11; do
        if is_recent "$name"; then command -v "$name"; return; fi
    done
    fail "wind needs Python 3.11 or later" "install it, or name it: PYTHON=/path/to/python3 $0"
}

unlink_manuals() {
    for page in "$manuals"/wind*.1; do
        if is_ours "$page"; then rm "$page"; fi
    done
}

# Debian's Python comes without the part that gives a new environment its pip.
find_installer() {
    if "$venv/bin/python" -Im pip --version >/dev/null 2>&1 ||
        "$venv/bin/python" -Im ensurepip >/dev/null 2>&1; then
        installer=own
    elif command -v uv >/dev/null; then
        installer=uv
    elif "$python" -m pip --version >/dev/null 2>&1; then
        installer=outer
    else
        say "This Python has neither venv's pip nor pip. On Debian: apt install python3-venv"
        false
    fi
}

pip_install() {
    set -- --quiet "$@"
    case $installer in
        own) "$venv/bin/python" -Im pip install --disable-pip-version-check --prefer-binary "$@" ;;
        uv) uv pip install --compile-bytecode --python "$venv/bin/python" --reinstall-package wind "$@" ;;
        outer) "$python" -m pip --python "$venv/bin/python" install --prefer-binary "$@" ;;
    esac
}

# The tools and headers for compiling google-re2, the dependency with the fewest wheels.
build_tools() {
    if command -v apk >/dev/null; then
        echo "apk add build-base linux-headers python3-dev re2-dev abseil-cpp-dev py3-pybind11-dev"
    elif [ "$(uname)" = Darwin ]; then
        echo "xcode-select --install; brew install re2 abseil pybind11"
    elif command -v apt-get >/dev/null; then
        echo "apt-get install build-essential python3-dev libre2-dev libabsl-dev pybind11-dev"
    else
        echo "a C++ compiler, and the headers of Python, RE2, Abseil and pybind11"
    fi
}

# Wheels come first: a release that has one is better than a newer one that must be compiled.
install_packages() {
    pip_install --only-binary :all: --no-binary wind "$source" >/dev/null 2>&1 && return
    pip_install "$source" && return
    say "A package that has no wheel for this system must be compiled, as google-re2 must on Alpine."
    say "If that is what failed above, this is what it needs:"
    say "  $(build_tools)"
    false
}

install() {
    python=$(find_python)
    command -v git >/dev/null || fail "wind needs git" "install it, then run $0 again"
    if [ -e "$bin/wind" ] && ! is_ours "$bin/wind"; then
        fail "$bin/wind exists, and this script did not put it there" "move it, then run $0 again"
    fi
    # An environment that works is kept: the agents' hooks name its interpreter.
    fresh=false
    if ! is_recent "$venv/bin/python"; then
        fresh=true
        "$python" -m venv --clear --without-pip "$venv"
    fi
    say "Installing wind into $venv"
    if ! { find_installer && install_packages; }; then
        if $fresh; then rm -rf "$data/wind"; fi
        fail "wind could not be installed" "mend what is named above, then run $0 again"
    fi

    mkdir -p "$bin" "$manuals"
    ln -sf "$venv/bin/wind" "$bin/wind"
    unlink_manuals
    for page in "$venv"/share/man/man1/wind*.1; do
        [ -e "$manuals/${page##*/}" ] || ln -s "$page" "$manuals/"
    done
    say "Installed $("$bin/wind" --version) as $bin/wind"
    case $(command -v wind || true) in
        "$bin/wind") ;;
        "") say "$bin is not on your PATH. Add this to your shell's profile:"
            say '  export PATH="$HOME/.local/bin:$PATH"' ;;
        *) say "Another wind comes first on your PATH: $(command -v wind). Put $bin ahead of it." ;;
    esac
}

uninstall() {
    if [ -x "$venv/bin/wind" ]; then
        "$venv/bin/wind" open --stop 2>/dev/null || true
        "$venv/bin/wind" setup --remove ||
            say "The hooks that are left do nothing without wind; remove them when you can."
    fi
    if is_ours "$bin/wind"; then rm "$bin/wind"; fi
    unlink_manuals
    rm -rf "$data/wind"
    say "wind is uninstalled. Your traces and settings are still in ${WIND_HOME:-~/.windstream}."
}

case $#:${1:-} in
    0:) install ;;
    1:--uninstall) uninstall ;;
    1:--python) find_python ;;
    1:-h | 1:--help) sed -n '2,6s/^# \{0,1\}//p' "$0" ;;
    *) say "usage: $0 [--uninstall | --python]"; exit 2 ;;
esac
