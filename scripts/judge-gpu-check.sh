#!/usr/bin/env bash
# Holds the archives of scripts/gpu-check.sh to their targets, and leaves the GPU's profile in FOLDER. It needs no GPU.
# Usage: scripts/judge-gpu-check.sh ARCHIVE... FOLDER [options of `ringsim calibrate kernels`, such as --base]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=${RINGSIM_BUILD:-$root/build}/bin:$PATH

refuse() {
  echo "error: $1" >&2
  exit 2
}

archives=()
while (($# > 1)) && [[ $2 != -* ]]; do
  archives+=("$1")
  shift
done
((${#archives[@]})) || refuse "usage: $0 ARCHIVE... FOLDER [--base GPU]"
folder=$1
shift
[[ ! -e $folder || -d $folder ]] || refuse "$folder is a file; name a folder for the results after the archives"
[[ ! -d $folder || -z $(ls -A "$folder") ]] ||
  refuse "$folder is not empty, and files of another check would be judged with these"
for archive in "${archives[@]}"; do
  [[ $(tar -tzf "$archive") == *gpu-check/steps* ]] || refuse "$archive is not an archive of gpu-check.sh"
done
mkdir -p "$folder"
for archive in "${archives[@]}"; do tar -xzf "$archive" -C "$folder" --strip-components=1; done

status=0
cat "$folder"/steps*.txt
# Before the check had parts, it wrote one steps.txt, with steps that were optional.
grep -hv '^optional' "$folder"/steps*.txt | grep FAILED >/dev/null && status=1
for part in correctness overlap timings; do
  if [[ ! -f $folder/steps-$part.txt ]]; then
    [[ -f $folder/steps.txt ]] || echo "$part: not in these archives"
  elif ! grep -qx "$part: finished" "$folder/steps-$part.txt"; then
    echo "$part: FAILED: it was stopped before its end"
    status=1
  fi
done

# Shows the log's lines that end in a share below the target. A log without any share misses it too.
hold_to() {  # TARGET WORDS LOG
  echo "== At least $1% $2"
  awk -v target="$1" -v ending="[0-9]+% $2" '
    match($0, ending) { all++; if (substr($0, RSTART) + 0 < target) { missed++; print } }
    END { printf "%d of %d meet it\n", all - missed, all; exit (missed || !all) }' "$3" || status=1
}

if [[ -f $folder/steps-overlap.txt ]]; then
  (cd "$folder" && grep hidden overlap-queues-*.log) || true
  hold_to 50 'hidden as the runner launches' "$folder/overlap-queues-1.log"
fi
[[ -f $folder/steps-timings.txt || -f $folder/steps.txt ]] || exit $status

grep -q '^pytorch: skipped' "$folder"/steps*.txt || hold_to 95 'of this speed' "$folder/pytorch.log"
hold_to 80 'of a copy' "$folder/kernels-grid.log"

echo "== local within 5%"
ringsim calibrate kernels "$folder"/kernels-*.csv -o "$folder/gpu.yaml" "$@"
# A copy's `bytes` count its reads and its writes.
bytes_per_s=$(python3 -c '
import csv, sys
copy = max((row for row in csv.DictReader(open(sys.argv[1])) if row["op"] == "copy"), key=lambda row: int(row["bytes"]))
print(round(int(copy["bytes"]) / 2 / float(copy["time_us"]) * 1e6))' "$folder/kernels-grid.csv")
cat >"$folder/local.yaml" <<CLUSTER
base: local
gpu: gpu.yaml
nvlink_bandwidth: ${bytes_per_s}B/s
nccl: {scale_up_efficiency: 1}
CLUSTER
for scenario in "$root"/validation/gpu_check/timed-*.yaml; do
  ringsim validate "$scenario" "$folder/$(basename "$scenario" .yaml).json" --cluster "$folder/local.yaml" \
    --tolerance 5% || status=1
done
exit $status
