#!/usr/bin/env bash
# Installs the last commit as a user would, from a wheel and from git, and runs it outside the checkout.
set -euo pipefail
python=${1:-python3}
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
unset PYTHONPATH

for source in wheel git; do
    "$python" -m venv "$source"
    if [ "$source" = wheel ]; then
        git clone --quiet "$checkout" clone
        wheel/bin/pip install build
        wheel/bin/python -m build --outdir dist clone > build.log 2>&1 || { cat build.log; exit 1; }
        rm -rf clone
        wheel/bin/pip install dist/*.whl
    else
        git/bin/pip install "git+file://$checkout"
    fi
    "$source/bin/informers" demo > demo.log
    grep -q "The index has 2 pods of web:2." demo.log
    test -f "$source"/lib/*/site-packages/informers/py.typed
    echo "Installed from $source, the demo runs."
done
