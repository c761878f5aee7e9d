# Sourced by the other scripts.

root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/.venv

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} python3 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "Python 3.11 or later was not found. Install it, or name it: PYTHON=/path/to/python $0" >&2
    return 1
}

# Installs the project with these comma-separated extras into .venv, unless that is already done.
install_project() {
    stamp=$venv/installed-$1
    wanted="$root $(cat "$root/constraints.txt" "$root/pyproject.toml" | cksum)"
    if [ -x "$venv/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    echo "Installing into $venv. This takes a minute or two, once." >&2
    # A moved checkout, or a removed Python, leaves an environment whose programs do not start.
    if ! "$venv/bin/pip" --version >/dev/null 2>&1; then
        python=$(find_python)
        "$python" -m venv --clear "$venv"
    fi
    (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint constraints.txt --editable ".${1:+[$1]}" >&2)
    echo "$wanted" | tee "$stamp" >"$venv/installed-"
}
