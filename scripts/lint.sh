#!/usr/bin/env bash
# Checks format, include direction, clang-tidy's rules and the Python. Run scripts/test.sh first: it configures build/.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-deps.sh lint
git ls-files '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs clang-format-19 --dry-run --Werror
scripts/check-includes.sh

tools=.cache/python-tools
if [[ ! -x $tools/bin/mypy ]]; then
  python3 -m venv $tools
  $tools/bin/pip install --quiet --disable-pip-version-check ruff==0.12.12 mypy==1.17.1
fi
$tools/bin/ruff check
$tools/bin/ruff format --check
git ls-files '*.py' ':!tests' ':!python' | xargs $tools/bin/mypy
MYPYPATH=python $tools/bin/mypy --strict --package ringsim

# Clang does not know one of GCC's flags, and finds a deprecated call inside GCC 12's std::stable_sort.
run-clang-tidy-19 -p build -j "$(nproc)" -quiet -extra-arg=-Wno-unknown-warning-option \
  -extra-arg=-Wno-deprecated-declarations '\.(cpp|cxx)$'
