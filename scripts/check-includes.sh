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

folders=(core schedule records model topology cost workload engine scenario import calibrate predict plan serving
  explain report api ui commands cli)
for ((i = 0; i < ${#folders[@]} - 1; i++)); do
  later=$(IFS='|'; echo "${folders[*]:i+1}")
  forbid "sim/($later)/" "sim/${folders[i]} may include only the folders before it" "sim/${folders[i]}"
done
forbid 'validation/' "only the commands use validation/" sim ':!sim/commands'
forbid 'sim/(?!cli/|commands/|core/)|validation/' "the program and Python only run commands" sim/cli python \
  ':!python/module/runner'
forbid 'nanobind/' "only python/ uses nanobind" . ':!python'
forbid 'sys/prctl\.h|sched\.h|linux/' "only sim/core/system.cpp needs Linux" sim python ':!sim/core/system.cpp'
forbid 'kernels/|validation/(runner|published)/|cuda|cublas|cudnn|nccl\.h' "sim/ builds without CUDA" sim
above_records=$(IFS='|'; echo "${folders[*]:3}")
forbid "sim/($above_records)/" "the runners may include only core, schedule and records" kernels validation/runner \
  python/module/runner
forbid 'validation/' "kernels/ comes before validation/" kernels
forbid 'simgrid/|xbt/' "only sim/engine uses SimGrid" . ':!sim/engine'
forbid 'yaml-cpp/' "only sim/scenario uses yaml-cpp" . ':!sim/scenario' ':!tests'
forbid 'toml\+\+/|rapidjson/|zlib\.h' "only sim/import uses toml++, RapidJSON and zlib" . ':!sim/import' ':!tests'
forbid 'boost/(?!asio|beast)' "only sim/topology uses Boost.Graph" . ':!sim/topology'
forbid 'boost/(asio|beast)' "only sim/ui/http_server.cpp uses Boost.Beast" . ':!sim/ui/http_server.cpp'
forbid 'fstream|cstdio' "a scenario's files are read by sim/core/files.cpp, which a FileSeal guards" sim/scenario sim/ui
if git grep --untracked -nP 'filesystem::(exists|status|is_regular_file|is_directory)\(' -- sim/scenario; then
  echo "error: ask file_type_of about a scenario's files, which a FileSeal guards" >&2
  status=1
fi
if git grep --untracked -nP 'std::(async|jthread|thread(?!::))\b|pthread_create|std::execution|omp parallel' -- sim \
  ':!sim/cli' ':!sim/core/task.hpp'; then
  echo "error: start a thread with start_task, which hands on a FileSeal" >&2
  status=1
fi

# The main commands only parse, call the public API and answer. What they share may also use the parsers of values.
forbid '(?!ringsim/|[a-z_]+>)' "the public headers include only each other and the standard library" include
public=(sim/commands/{run,plan,compare,sweep,merge,explain,serving,calibrate_kernels,calibrate_nccl}_command.cpp)
shared=(sim/commands/options sim/commands/command.hpp ':!sim/commands/options/resolved_options.*')
below='sim/commands/options/resolved_options|validation/'
forbid "sim/(?!commands/)|$below" "these commands reach the library only through include/ringsim" "${public[@]}"
forbid "sim/(?!commands/)|$below" "their headers include only include/ringsim" 'sim/commands/*.hpp' "${shared[2]}"
forbid "sim/(?!commands/|core/|scenario/document/)|$below" "what the commands share holds no logic" "${shared[@]}"
forbid 'sys/wait\.h|spawn\.h|iostream' "the library never forks or prints" sim python ':!sim/cli'

# Two types of one name link without complaint and then misbehave.
twice=$(git grep --untracked -hoP '^(struct|class|enum class) (RINGSIM_API )?+\K\w++(?= .*\{| \{)' -- 'sim/*.hpp' include | sort | uniq -d)
if [[ -n $twice ]]; then
  echo "error: more than one header of sim/ defines $twice" >&2
  status=1
fi
exit $status
