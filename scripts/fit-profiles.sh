#!/usr/bin/env bash
# Fits the GPU presets to published kernel timings. docs/kernel-costs.md says which rows each one takes, and why.
# Usage: [GPUS="h20 b300"] scripts/fit-profiles.sh TIMINGS_FOLDER [OUTPUT_FOLDER]
# The folder kernels-2026, beside TIMINGS_FOLDER, holds further rows under the same file names.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
timings=${1:?usage: [GPUS=NAMES] scripts/fit-profiles.sh TIMINGS_FOLDER [OUTPUT_FOLDER]}
output=${2:-$root/kernels/profiles/fitted}
ringsim=${RINGSIM:-$root/build/bin/ringsim}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$output"

# take TABLE DEVICE [KERNEL:]IMPLEMENTATION SOURCE [CONDITION]: adds those rows to the next fit.
# IMPLEMENTATION and SOURCE are prefixes. CONDITION is in awk, with the row's cells in `row`.
# KERNEL is the attention kernel of ringsim's that the implementation runs in place of.
take() {
  local file=$scratch/${#files[@]}.csv tables=() name=$3 folder
  for folder in "$timings" "$timings/../kernels-2026"; do
    if [[ -f $folder/$1.csv ]]; then tables+=("$folder/$1.csv"); fi
  done
  if [[ $3 == *:* ]]; then name="${3%:*} as ${3#*:}"; fi
  awk -F, -v OFS=, -v device="$2" -v implementation="${3#*:}" -v name="$name" -v source="$4" '
    NR == 1 { split($0, names); print; next }
    $1 != device || index($2, implementation) != 1 || index($NF, source) != 1 { next }
    { for (i = 1; i <= NF; ++i) row[names[i]] = $i }
    '"${5:-1}"' { $2 = name; print }' "${tables[@]}" </dev/null >"$file"
  if [[ $(wc -l <"$file") == 1 ]]; then
    echo "no rows for: take $*" >&2
    exit 1
  fi
  files+=("$file")
  devices+=(--device "$2")
}

# As take, for narrow products that were timed without quantising their input.
take_products() {
  take "$@"
  sed -i '1s/^/op,/; 2,$s/^/product,/' "${files[-1]}"
}

# take_fused DEVICE IMPLEMENTATION: an engine's experts of 16 and 8 bits, at every size.
take_fused() {
  take moe "$1" "$2" aic "$unskewed && !($four_bit)"
  sed -i '1s/^/op,/; 2,$s/^/fused,/' "${files[-1]}"
}

# fit GPU: to the rows that rows_of_GPU takes. That may name, in `start`, a GPU whose coefficients it starts from.
fit() {
  local files=() devices=() start=
  "rows_of_${1//-/_}"
  echo "== $1"
  cp "$root/kernels/profiles/datasheets/$1.yaml" "$scratch/datasheet.yaml"
  if [[ $start ]]; then echo "base: '$root/kernels/profiles/fitted/$start.yaml'" >>"$scratch/datasheet.yaml"; fi
  "$ringsim" calibrate kernels "${files[@]}" "${devices[@]}" --base "$scratch/datasheet.yaml" --model-only \
    -o "$scratch/profile.yaml" | grep -E '^( |Left out)' | tee "$scratch/report.txt"
  {
    echo "# Written by scripts/fit-profiles.sh. The timings' authors are credited in docs/kernel-costs.md."
    echo "format_version: 1"
    echo "base: ../datasheets/$1.yaml"
    # Only the families in the report, and the memory-bound kernels that follow its GEMMs.
    awk 'NR == FNR { fitted[$1 ":"]; if ($1 == "gemm") fitted["memory:"]; next }
         /^  [a-z]/ { keep = $1 in fitted }
         (keep && !/as_timed: false/) || /^kernels:/' "$scratch/report.txt" "$scratch/profile.yaml"
  } >"$output/$1.yaml"
}

sixteen_bit='row["dtype"] == "bf16"'
fp8='row["dtype"] == "fp8"'
forward='row["pass"] == "fwd"'
decoding='row["pass"] == "decode"'
large_gemm='row["m"] >= 2048 && row["n"] >= 2048 && row["k"] >= 2048'
long_attention='row["q_len"] >= 8192'
# cuDNN's fp8 backward pass does not skip what a window hides.
plain_cudnn='row["implementation"] == "cudnn" && ('"$sixteen_bit || $fp8"' && (row["window"] == 0 || row["pass"] == "fwd"))'
unskewed='row["routing"] !~ /^power/'
small_experts=$unskewed' && row["tokens"] * row["topk"] <= 16 * row["experts"]'
four_bit='row["dtype"] ~ /fp4/'
# Only engines have 4-bit experts, so all their rows count. Wider ones are grouped GEMMs once they have many rows.
small_or_4_bit_experts="$small_experts || $unskewed && $four_bit"

# delta_rule_rows DEVICE [CONDITION]: the condition is on the rows of the chunked kernel.
delta_rule_rows() {
  local plain='row["op"] == "gated_delta" || row["op"] == "kda"'
  take ssm "$1" sglang aic "($plain)"' && row["seq_len"] > 1 && '"${2:-1}"
  take ssm "$1" vllm aic "($plain) && $decoding"
  take ssm "$1" flashkda aic
}

sparse_attention_rows() {
  local implementation
  for implementation in deepgemm sgl flashmla; do
    take sparse_attention "$1" "$implementation" aic 'row["op"] !~ /_layer$/'
  done
}

rows_of_a100() {
  take attention A800 fa2 ultraattn
  take attention A100-SXM-80 fa2 fa-chart
  take gemm A100-SXM-80 torch aic
  take decode_attention A100-SXM-80 fa2 aic
  take moe A100-SXM-80 fused_triton aic "$small_experts"
  take_fused A100-SXM-80 fused_triton
}

# The H100 and H200 have one die and power limit, so each also takes the other's compute-bound rows.
rows_of_h100() {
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
  take mla H100-SXM trtllm aic "$decoding"
  take moe H100-SXM fused_triton aic "$small_experts && $sixteen_bit"
  take_fused H100-SXM fused_triton
  take_products grouped_gemm H800 deepgemm infersim
  delta_rule_rows H100-SXM
  take ssm H100-SXM flashinfer aic
  sparse_attention_rows H100-SXM
}

rows_of_h200() {
  # Its only backward rows with MLA's head sizes are of the deterministic kernel, cudnn-det.
  take attention H200 cudnn cudnn-fe
  take attention H200 fa3 aic-vllm
  take attention H100-SXM fa3 fa-chart
  take attention H100-SXM fa3 aic-vllm "$long_attention"
  take gemm H200 torch aic
  take gemm H100-SXM torch aic "$large_gemm"
  take gemm H200 deepgemm+quant aic
  take gemm H100-SXM deepgemm+quant aic "$large_gemm"
  take decode_attention H200 fa3 aic
  take mla H200 trtllm aic "$decoding"
  take moe H200 fused_triton aic "$small_experts && $sixteen_bit"
  take_fused H200 fused_triton
  delta_rule_rows H200 'row["batch"] * row["seq_len"] <= 8192'  # its longer rows jump about by a factor of two
  take ssm H200 flashinfer aic
  sparse_attention_rows H200
}

rows_of_h20() {
  take attention H20 fa3 infersim
  take_products gemm H20 deepgemm infersim
  take_products grouped_gemm H20 deepgemm infersim
  take decode_attention H20 flashinfer infersim
  take mla H20 flashinfer infersim
}

# blackwell_rows DEVICE TWIN: what the four have alike. TWIN's rows time an fp8 latent cache.
blackwell_rows() {
  take attention "$1" fa3:trtllm-gen aic-vllm
  # SGLang's rows start 7 us later than TensorRT-LLM's, which its timings of whole layers do not show. So only its long ones count.
  take gemm "$1" deepgemm+quant aic '$NF ~ /trtllm/ || row["m"] * row["n"] * row["k"] > 2e11'
  take gemm "$1" cutedsl+quant aic
  take decode_attention "$1" trtllm-gen aic
  take mla "$1" trtllm aic "$decoding && $sixteen_bit"
  take mla "$2" trtllm aic "$decoding"' && row["dtype"] == "kv-fp8"'
  take moe "$1" flashinfer_trtllm aic "$small_or_4_bit_experts"
  take_fused "$1" flashinfer_trtllm
  delta_rule_rows "$1"
  take ssm "$1" flashinfer aic
  sparse_attention_rows "$1"
}

rows_of_gb200() {
  take attention GB200 cudnn cudnn-fe "$plain_cudnn"
  take gemm GB200 torch aic
  blackwell_rows GB200 GB300
}

rows_of_b200() {
  start=gb200
  # Its rows include about 100 us of host time, which would swamp the short ones.
  take attention B200 cudnn cudnn-fe "$long_attention"
  take attention B200 fa2 cudnn-fe "$long_attention"
  take gemm B200 torch aic
  blackwell_rows B200 B300
  take ssm B200 trtllm aic 'row["op"] == "mamba2_scan"'
}

rows_of_gb300() {
  take attention GB300 cudnn cudnn-fe "$plain_cudnn"
  take gemm GB300 torch aic
  blackwell_rows GB300 GB300
}

rows_of_b300() {
  take gemm B300 trtllm aic "$sixteen_bit"
  blackwell_rows B300 B300
}

rows_of_l40s() {
  take attention L40S fa2 aic
  take gemm L40S torch aic
  take gemm L40S sgl+quant aic
  take decode_attention L40S fa2 aic
  take moe L40S fused_triton aic "$small_experts"
  take_fused L40S fused_triton
  take ssm L40S sglang aic 'row["op"] == "gated_delta"'
}

rows_of_rtx_pro_6000() {
  take attention RTX-PRO-6000 fa2 aic
  take gemm RTX-PRO-6000 torch aic
  take gemm RTX-PRO-6000 trtllm+quant aic "$fp8"
  take gemm RTX-PRO-6000 cutlass+quant aic
  take decode_attention RTX-PRO-6000 flashinfer aic
  take mla RTX-PRO-6000 trtllm aic "$decoding"
  take moe RTX-PRO-6000 fused_triton aic "$small_experts"
  take_fused RTX-PRO-6000 fused_triton
  take moe RTX-PRO-6000 flashinfer_cutlass aic "$unskewed"
  take moe RTX-PRO-6000 marlin aic "$unskewed"' && row["ep"] == 1'  # the others also work for other ranks' tokens
  delta_rule_rows RTX-PRO-6000
}

# AITER's backward pass accumulates in 32 bits, as flash-attn and AMD's recipes for the MI300X have it, or in 16, as in
# AMD's recipes for the MI355X.
accumulates_in_32='row["implementation"] != "aiter-asm-a16"'
accumulates_in_16='row["implementation"] != "aiter-asm-a32"'

rows_of_mi300x() {
  take attention MI300X cudnn:aiter-asm aiter "$accumulates_in_32"
  take attention MI300X fa2:aiter-asm aiter "$accumulates_in_32"
  take attention MI300X fa3:aiter-asm aiter "$forward"
  take_products gemm MI300X-class aiter aiter
  take moe MI300X-class aiter aiter "$small_experts || !($sixteen_bit)"
}

rows_of_mi355x() {
  take attention MI355X cudnn:aiter-asm aiter "$accumulates_in_16"
  take attention MI355X fa2:aiter-asm aiter "$accumulates_in_32"
  take attention MI355X fa3:aiter-asm aiter "$forward"
  take_products gemm MI355X-class aiter aiter "$sixteen_bit || $four_bit"
  take_products gemm MI355X-class aiter-preshuffle aiter "$fp8"
  take moe MI355X-class aiter aiter "$small_experts && $sixteen_bit || $fp8 || $four_bit"
}

for gpu in ${GPUS:-a100 h100 h200 h20 gb200 b200 gb300 b300 l40s rtx-pro-6000 mi300x mi355x}; do fit "$gpu"; done
