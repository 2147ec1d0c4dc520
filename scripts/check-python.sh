#!/usr/bin/env bash
# Adds the Python package to build/, and tests it. Run scripts/test.sh first. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-deps.sh python
environment=$PWD/.cache/python-tests
if ! cmp -s tests/python/requirements.txt "$environment/pins"; then
  python3 -m venv --clear "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check -r tests/python/requirements.txt
  cp tests/python/requirements.txt "$environment/pins"
fi

cmake -S . -B build -DRINGSIM_PYTHON=ON -DPython_EXECUTABLE="$environment/bin/python"
cmake --build build --parallel "$(nproc)" --target ringsim ringsim_python
PYTHONPATH=$PWD/build/python "$environment/bin/pytest" tests/python "$@"
