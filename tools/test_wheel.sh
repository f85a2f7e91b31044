#!/usr/bin/env bash
# Build a wheel from the sdist, and run the README's example on it in a clean venv.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python -m build --quiet --outdir "$scratch" "$checkout"
cd "$scratch"
python -m venv venv
venv/bin/pip install -q ./*.whl
venv/bin/python "$checkout/tools/demo.py" plot.png
venv/bin/python - <<'PYTHON'
from importlib.resources import files
from importlib.util import find_spec

assert not find_spec("nbdev") and not find_spec("fastcore")
assert "site-packages" in files("tolerant_learning").parts
assert (files("tolerant_learning") / "py.typed").is_file()
PYTHON
