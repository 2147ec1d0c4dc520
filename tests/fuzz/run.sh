#!/usr/bin/env bash
# Builds one reader with libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer, and fuzzes it.
# Needs Debian's clang-19 and libclang-rt-19-dev. The corpus and any failing input stay in build/fuzz/READER.
set -euo pipefail

usage="usage: tests/fuzz/run.sh smi_matrix|rocm_topology|nccl_xml|slurm_topology|nccl_log|trace|job|requests [SECONDS [SEED_FOLDER...]]"
reader=${1:?$usage}
seconds=${2:-600}
root=$(realpath "$(dirname "$0")/../..")

libraries=()
case $reader in
  smi_matrix) sources=(import/cluster/{smi_matrix,smi_words,node_dump} core/dump_text) ;;
  rocm_topology) sources=(import/cluster/{rocm_topology,node_dump} core/dump_text) ;;
  nccl_xml) sources=(import/cluster/{nccl_xml,node_dump} core/dump_text) ;;
  slurm_topology) sources=(import/cluster/slurm_topology topology/network/host_list core/dump_text) ;;
  nccl_log) sources=(import/nccl_tests/{nccl_log,nccl_log_json}) ;;
  trace) sources=(import/traces/{kernel_class,operator_shapes,straggler,time_split,trace,trace_files,trace_json}
    import/traces/{trace_summary,trace_timings,traced_names} records/{kernel_timings_writer,delimited_text}
    core/{file_seal,files,parallel,printable,system,units}) ;;
  requests) sources=(scenario/requests/{arrival_time,request_columns,request_file,request_json,request_table}
    scenario/lengths/length_columns records/delimited_text core/units) ;;
  job) # What it hands its scenario to is not fuzzed, and comes from an ordinary build.
    mapfile -t sources < <(cd "$root/sim" && printf '%s\n' import/jobs/*.cpp | sed 's/\.cpp$//')
    libraries=(-DDATA_DIR="\"$root/build/share/ringsim\"" "-Wl,--start-group"
      "$root"/build/sim/{core,schedule,records,model,topology,cost,workload,scenario}/lib*.a "-Wl,--end-group" -lyaml-cpp) ;;
  *) echo "$usage" >&2; exit 2 ;;
esac

folder=$root/build/fuzz/$reader
mkdir -p "$folder/corpus"
for source in "${sources[@]}"; do echo "#include \"sim/$source.cpp\""; done > "$folder/reader.cpp"
clang++-19 -std=c++20 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -I"$root" -I"$root/include" \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -include "$folder/reader.cpp" "$root/tests/fuzz/${reader}_fuzzer.cpp" "${libraries[@]}" \
  -lfmt -lpugixml -lz -o "$folder/fuzzer"
"$folder/fuzzer" -max_total_time="$seconds" -max_len=8192 -timeout=25 -print_final_stats=1 \
  -artifact_prefix="$folder/" "$folder/corpus" "$root/tests/import/fixtures" "${@:3}"
