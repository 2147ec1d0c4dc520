#!/usr/bin/env bash
# Tests the memory oracle, and reruns a few of its cases against the record; with --all, every case.
# ORACLE_ENV names a Python environment that already has validation/oracle/requirements.txt.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $# -gt 1 || ${1:---all} != --all ]]; then
  echo "usage: scripts/check-oracle.sh [--all]" >&2
  exit 2
fi

requirements=validation/oracle/requirements.txt
environment=${ORACLE_ENV:-.cache/oracle}
if [[ -z ${ORACLE_ENV:-} ]] && ! cmp -s $requirements "$environment/requirements.txt"; then
  scripts/install-deps.sh lint
  python3 -m venv --clear "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check --no-compile --no-deps -r $requirements
  cp $requirements "$environment"
fi
python=$environment/bin/python

"$python" -m unittest discover -s tests/oracle
if [[ $# -eq 1 ]]; then
  exec "$python" -m validation.oracle check
fi
"$python" -m validation.oracle check huggingface hf-qwen2.5-64k-ring2-full hf-70b-4k-qlora-none \
  hf-8b-128k-full-liger-chunked
"$python" -m validation.oracle check torchtitan tt-8b-64k-tp4-selective-4layers
"$python" -m validation.oracle check megatron megatron-8b-128k-tp2-ring4
