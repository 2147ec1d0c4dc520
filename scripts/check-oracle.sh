#!/usr/bin/env bash
# Tests the memory oracle, reruns a few of its cases against the record, and compares build/bin/ringsim's counts of a
# few random configs with Transformers'. With --all, every case, and many configs of every family.
# ORACLE_ENV names a Python environment that was set up as below.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $# -gt 1 || ${1:---all} != --all ]]; then
  echo "usage: scripts/check-oracle.sh [--all]" >&2
  exit 2
fi

pins() { cat validation/oracle/requirements*.txt; }
environment=${ORACLE_ENV:-.cache/oracle}
if [[ -z ${ORACLE_ENV:-} ]] && ! cmp -s <(pins) "$environment/pins"; then
  scripts/install-deps.sh lint
  python3 -m venv --clear "$environment"
  install=("$environment/bin/pip" install --quiet --disable-pip-version-check --no-compile --no-deps)
  "${install[@]}" -r validation/oracle/requirements.txt
  "${install[@]}" -r validation/oracle/requirements-megatron.txt --target "$environment/megatron"
  pins >"$environment/pins"
fi
python=$environment/bin/python

"$python" -m unittest discover -s tests/oracle
if [[ $# -eq 1 ]]; then
  "$python" -m validation.config_check --seeds 25 --defaults
  exec "$python" -m validation.oracle check
fi
"$python" -m validation.config_check --seeds 2 llama qwen3_5_moe gemma4 glm_moe_dsa deepseek_v4 kimi_linear minimax_m3_vl
"$python" -m validation.oracle check huggingface hf-qwen2.5-64k-ring2-full hf-70b-4k-qlora-none \
  hf-8b-128k-full-liger-chunked
"$python" -m validation.oracle check torchtitan tt-8b-64k-tp4-selective-4layers
"$python" -m validation.oracle check megatron megatron-8b-128k-tp2-ring4
