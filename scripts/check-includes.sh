#!/usr/bin/env bash
# Checks that includes point one way, and that each large library stays in its one folder.
set -euo pipefail
cd "$(dirname "$0")/.."

status=0
forbid() {  # PATTERN REASON PATHSPEC...
  if git grep --untracked -nP "^#include [<\"]($1)" -- "${@:3}"; then
    echo "error: $2" >&2
    status=1
  fi
}

folders=(core schedule records model topology cost workload engine scenario import calibrate predict plan report api cli)
for ((i = 0; i < ${#folders[@]} - 1; i++)); do
  later=$(IFS='|'; echo "${folders[*]:i+1}")
  forbid "sim/($later)/|validation/" "sim/${folders[i]} may include only the folders before it" "sim/${folders[i]}"
done
forbid 'kernels/|validation/(runner|published)/|cuda|cublas|cudnn|nccl\.h' "sim/ builds without CUDA" sim
above_records=$(IFS='|'; echo "${folders[*]:3}")
forbid "sim/($above_records)/" "the GPU programs may include only core, schedule and records" kernels validation/runner
forbid 'validation/' "kernels/ comes before validation/" kernels
forbid 'simgrid/|xbt/' "only sim/engine uses SimGrid" . ':!sim/engine'
forbid 'yaml-cpp/' "only sim/scenario uses yaml-cpp" . ':!sim/scenario' ':!tests'
forbid 'boost/' "only sim/topology uses Boost" . ':!sim/topology'

# The main commands only parse, call the public API and print. What they share may also use the parsers of values.
forbid '(?!ringsim/|[a-z_]+>)' "the public headers include only each other and the standard library" include
public=(sim/cli/commands/{run,plan,compare,sweep,merge,calibrate_kernels,calibrate_nccl}_command.cpp)
shared=(':(glob)sim/cli/*' ':!sim/cli/resolved_options.*')
below='sim/cli/resolved_options|validation/'
forbid "sim/(?!cli/)|$below" "these commands reach the library only through include/ringsim" "${public[@]}"
forbid "sim/(?!cli/)|$below" "sim/cli's headers include only include/ringsim" ':(glob)sim/cli/*.hpp' "${shared[1]}"
forbid "sim/(?!cli/|core/|scenario/document/)|$below" "what the commands share holds no logic" "${shared[@]}"
forbid 'sys/(wait|prctl)\.h|spawn\.h|iostream' "the library never forks or prints" sim ':!sim/cli'

# Two types of one name link without complaint and then misbehave.
twice=$(git grep --untracked -hoP '^(struct|class|enum class) (RINGSIM_API )?+\K\w++(?= .*\{| \{)' -- 'sim/*.hpp' include | sort | uniq -d)
if [[ -n $twice ]]; then
  echo "error: more than one header of sim/ defines $twice" >&2
  status=1
fi
exit $status
