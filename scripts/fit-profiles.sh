#!/usr/bin/env bash
# Fits the GPU presets to published kernel timings. docs/kernel-costs.md says which rows each one takes, and why.
# Usage: scripts/fit-profiles.sh TIMINGS_FOLDER [OUTPUT_FOLDER]
# The folder kernels-2026, beside TIMINGS_FOLDER, holds the decode rows with few KV heads and long caches.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
timings=${1:?usage: scripts/fit-profiles.sh TIMINGS_FOLDER [OUTPUT_FOLDER]}
output=${2:-$root/kernels/profiles/fitted}
ringsim=${RINGSIM:-$root/build/bin/ringsim}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$output"

# take TABLE DEVICE IMPLEMENTATION SOURCE [CONDITION]: adds those rows to the next fit.
# IMPLEMENTATION and SOURCE are prefixes. CONDITION is in awk, with the row's cells in `row`.
take() {
  local file=$scratch/${#files[@]}.csv
  awk -F, -v OFS=, -v device="$2" -v implementation="$3" -v source="$4" '
    NR == 1 { split($0, names); print; next }
    { for (i = 1; i <= NF; ++i) row[names[i]] = $i }
    $1 == device && index($2, implementation) == 1 && index($NF, source) == 1 && ('"${5:-1}"') {
      $2 = implementation
      print
    }' "$timings/$1.csv" >"$file"
  files+=("$file")
  devices+=(--device "$2")
}

# fit GPU [EARLIER_GPU]: starts from the earlier GPU's coefficients, if one is named.
fit() {
  echo "== $1"
  cp "$root/kernels/profiles/datasheets/$1.yaml" "$scratch/datasheet.yaml"
  if [[ $# == 2 ]]; then echo "base: $2.yaml" >>"$scratch/datasheet.yaml"; fi
  "$ringsim" calibrate kernels "${files[@]}" "${devices[@]}" --base "$scratch/datasheet.yaml" --model-only \
    -o "$scratch/$1.yaml" | grep -E '^( |Left out)'
  {
    echo "# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md."
    echo "format_version: 1"
    echo "base: ../datasheets/$1.yaml"
    sed -n '/^kernels:/,$p' "$scratch/$1.yaml"
  } >"$output/$1.yaml"
  files=() devices=()
}

files=() devices=()
long_decode=../kernels-2026/decode_attention
sixteen_bit='row["dtype"] == "bf16"'
decoding='row["pass"] == "decode"'
large_gemm='row["m"] >= 2048 && row["n"] >= 2048 && row["k"] >= 2048'
long_attention='row["q_len"] >= 8192'
small_experts='row["routing"] == "balanced" && row["tokens"] * row["topk"] <= 16 * row["experts"]'

take attention A800 fa2 ultraattn
take attention A100-SXM-80 fa2 fa-chart
take gemm A100-SXM-80 torch aic
take decode_attention A100-SXM-80 fa2 aic
take moe A100-SXM-80 fused_triton aic "$small_experts"
fit a100

# The H100 and H200 have one die and power limit, so each also takes the other's compute-bound rows.
take attention H800 fa2 ultraattn
take attention H100-SXM fa2 fa-chart
take attention H100-SXM fa3 fa-chart
take attention H100-SXM fa3 aic-vllm
take attention H200 fa3 aic-vllm "$long_attention"
take gemm H100-SXM torch aic
take gemm H200 torch aic "$large_gemm"
take gemm H100-SXM deepgemm+quant aic
take gemm H200 deepgemm+quant aic "$large_gemm"
take decode_attention H100-SXM fa3 aic
take "$long_decode" H100-SXM fa3 aic
take mla H100-SXM trtllm aic "$decoding"
take moe H100-SXM fused_triton aic "$small_experts && $sixteen_bit"
take grouped_gemm H800 deepgemm infersim
sed -i '1s/^/op,/; 2,$s/^/product,/' "${files[-1]}"  # timed without quantising
fit h100

# Its only backward rows with MLA's head sizes are of the deterministic kernel, cudnn-det.
take attention H200 cudnn cudnn-fe "$sixteen_bit"
take attention H200 fa3 aic-vllm
take attention H100-SXM fa3 fa-chart
take attention H100-SXM fa3 aic-vllm "$long_attention"
take gemm H200 torch aic
take gemm H100-SXM torch aic "$large_gemm"
take gemm H200 deepgemm+quant aic
take gemm H100-SXM deepgemm+quant aic "$large_gemm"
take decode_attention H200 fa3 aic
take "$long_decode" H200 fa3 aic
take mla H200 trtllm aic "$decoding"
take moe H200 fused_triton aic "$small_experts && $sixteen_bit"
fit h200

take attention GB200 cudnn cudnn-fe "$sixteen_bit"' && row["implementation"] == "cudnn"'
take gemm GB200 torch aic
take gemm GB200 deepgemm+quant aic
take decode_attention GB200 trtllm-gen aic
take "$long_decode" GB200 trtllm-gen aic
take mla GB200 trtllm aic "$decoding"
take moe GB200 flashinfer_trtllm aic "$small_experts"
fit gb200

# Its attention rows include about 100 us of host time, which would swamp the short ones.
take attention B200 cudnn cudnn-fe "$long_attention"
take attention B200 fa2 cudnn-fe "$long_attention"
take gemm B200 torch aic
take gemm B200 deepgemm+quant aic
take decode_attention B200 trtllm-gen aic
take "$long_decode" B200 trtllm-gen aic
take mla B200 trtllm aic "$decoding"
take moe B200 flashinfer_trtllm aic "$small_experts"
take ssm B200 trtllm aic 'row["op"] == "mamba2_scan"'
fit b200 gb200

take attention L40S fa2 aic
take gemm L40S torch aic
take gemm L40S sgl+quant aic
take decode_attention L40S fa2 aic
take moe L40S fused_triton aic "$small_experts"
fit l40s
