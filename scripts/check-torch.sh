#!/usr/bin/env bash
# Tests the programs that need PyTorch, on CPUs. Arguments go to pytest. Run scripts/check-python.sh first, for the
# package and pytest, and scripts/check-oracle.sh, for PyTorch; or name an environment that has it in ORACLE_ENV.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${ORACLE_ENV:-.cache/oracle}/bin/python
pytest=$(.cache/python-tests/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
# Hundreds of processes import PyTorch, which takes several times as long without its bytecode.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX=$PWD/.cache/bytecode PYTHONPATH=$PWD/build/python:$pytest
# The tests of failures mostly wait.
exec "$python" -m pytest --numprocesses 2 tests/torch "$@"
