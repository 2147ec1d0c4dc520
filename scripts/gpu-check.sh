#!/usr/bin/env bash
# Everything that needs a GPU, in three parts of under eight minutes each (docs/gpu-check.md). It leaves one archive for
# scripts/judge-gpu-check.sh. Usage: scripts/gpu-check.sh [--part correctness|overlap|timings]... [ARCHIVE.tar.gz]
# shellcheck disable=SC2317  # the parts are called by name
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(realpath -m "${RINGSIM_BUILD:-$root/build}")
jobs=$root/validation/gpu_check
part_s=460
export PATH=$build/bin:$build/test-bin:$PATH PYTHONPATH=$build/python${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1

refuse() {
  echo "error: $1" >&2
  exit 2
}

parts=() archives=()
while (($#)); do
  case $1:${2:-} in
    --part:correctness | --part:overlap | --part:timings) parts+=("$2") && shift ;;
    -*) refuse "usage: $0 [--part correctness|overlap|timings]... [ARCHIVE.tar.gz]" ;;
    *) archives+=("$1") ;;
  esac
  shift
done
((${#parts[@]})) || parts=(correctness overlap timings)
((${#archives[@]} <= 1)) || refuse "name one archive, and each part after --part"
archive=$(realpath -m "${archives[0]:-gpu-check.tar.gz}")
[[ -w $(dirname "$archive") && ! -d $archive ]] || refuse "cannot write $archive"

programs=()
for program in ringsim-bench ringsim-ring gpu_tests overlap_probe; do
  programs+=("$(command -v "$program")") ||
    refuse "$program is not in $build; build with CUDA and the tests (docs/gpu-check.md)"
done

# Programs from another machine get NVIDIA's libraries from PyTorch's wheels.
missing_libraries() { { ldd "${programs[@]}" 2>&1 || true; } | awk '/not found/ { print $1 }' | sort -u | xargs; }
if [[ $(missing_libraries) ]]; then
  wheels=$(python3 -c 'import glob, sys; print(*(d for p in sys.path if p for d in glob.glob(p + "/nvidia/*/lib")), sep=":")')
  [[ -z $wheels ]] || export LD_LIBRARY_PATH=$wheels${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  [[ -z $(missing_libraries) ]] ||
    refuse "cannot load $(missing_libraries); put a python3 first on the PATH whose PyTorch is for the same CUDA"
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/gpu-check"
cd "$scratch/gpu-check"

for wheel in "$build"/ringsim-*.whl; do
  [[ -f $wheel ]] || continue
  python3 -m zipfile --extract "$wheel" "$scratch/package"
  chmod -R u+x "$scratch/package"
  PYTHONPATH=$scratch/package:$PYTHONPATH
done

record() { echo "$1" | tee -a "steps-$part.txt"; }

# A step that fails or runs out of time is recorded, and the others still run.
attempt() {  # NAME SECONDS COMMAND...
  local limit_s=$((deadline_s - SECONDS < $2 ? deadline_s - SECONDS : $2)) start_s=$SECONDS verdict=passed
  if ((limit_s <= 0)); then
    verdict="FAILED: no time was left"
  else
    timeout --kill-after=5 "$limit_s" "${@:3}" >"$1.log" 2>&1 || verdict="FAILED: status $?, see $1.log"
  fi
  record "$1: $verdict ($((SECONDS - start_s)) s)"
}

# After each step, so that a check that is killed keeps what it has finished.
save() { tar -czf "$archive.partial" -C "$scratch" gpu-check && mv "$archive.partial" "$archive"; }
step() { attempt "$@" && save; }

python_attempt() {
  if [[ $has_package ]]; then attempt "$@"; else record "$1: skipped, since python3 has no ringsim package"; fi
}
python_step() { python_attempt "$@" && save; }

torchrun=(python3 -m torch.distributed.run --standalone --local-addr 127.0.0.1)

# Sets $launcher to a command that starts a program on each of a job's ranks.
launcher_for() {  # LAYER JOB
  local ranks
  ranks=$(python3 -c 'import json, sys; print(json.load(open(sys.argv[2]))[sys.argv[1]]["ranks"])' "$@")
  launcher=("${torchrun[@]}" --nproc-per-node "$ranks" --no-python)
  ((ranks > gpus)) || return 0
  # NCCL refuses two ranks on one GPU unless it takes them for different hosts. This can show results, never speed.
  # shellcheck disable=SC2016
  launcher+=(bash -c 'NCCL_HOSTID=ringsim-$RANK NCCL_NET=Socket NCCL_SOCKET_IFNAME=lo LOCAL_RANK=0 exec "$@"' rank)
}

checked=(--check --warm-up 0s --iterations 1 --timeout 40s)

correctness() {
  local job name
  attempt kernel-tests 120 gpu_tests --gtest_filter='Device.*' &
  attempt local-moe 60 ringsim-ring "$jobs/moe.json" --layer moe --backend local "${checked[@]}" &
  for job in "$jobs"/check-*.json; do
    attempt "local-$(basename "$job" .json)" 60 ringsim-ring "$job" --backend local "${checked[@]}" &
  done
  wait

  step nccl-one-rank 40 ringsim-ring "$jobs/one-rank.json" "${checked[@]}"
  for name in cudnn torch; do
    python_step "pytorch-one-rank-$name" 60 "${torchrun[@]}" -m ringsim.ring "$jobs/one-rank.json" --kernel "$name" \
      "${checked[@]}"
  done
  for job in "$jobs"/check-*.json; do
    launcher_for attention "$job"
    step "nccl-$(basename "$job" .json)" 60 "${launcher[@]}" ringsim-ring "$job" "${checked[@]}"
  done
  launcher_for moe "$jobs/moe.json"
  step nccl-moe 60 "${launcher[@]}" ringsim-ring "$jobs/moe.json" --layer moe "${checked[@]}"
  python_step pytorch-moe 60 "${launcher[@]}" python3 -m ringsim.ring "$jobs/moe.json" --layer moe "${checked[@]}"
  # Side by side, since most of their time is PyTorch's start.
  for job in "$jobs"/check-*.json; do
    launcher_for attention "$job"
    for name in cudnn torch; do
      python_attempt "pytorch-$(basename "$job" .json)-$name" 60 "${launcher[@]}" python3 -m ringsim.ring "$job" \
        --kernel "$name" "${checked[@]}" &
    done
    wait
    save
  done
}

overlap() {
  local job queues
  # 1 is the runners' setting, and 8 is CUDA's own.
  for queues in 1 8; do step "overlap-queues-$queues" 40 env CUDA_DEVICE_MAX_CONNECTIONS="$queues" overlap_probe; done
  step large-kernels 90 gpu_tests --gtest_filter='Large.*'
  for job in "$jobs"/large-*.json; do
    step "$(basename "$job" .json)" 120 ringsim-ring "$job" --check --warm-up 0s --iterations 1
  done
  python_step probe 240 "${torchrun[@]}" --nproc-per-node gpu -m ringsim.probe -o probe --time-limit 3min
}

timings() {
  local job name
  for job in "$jobs"/timed-*.json; do
    name=$(basename "$job" .json)
    step "kernels-$name" 60 ringsim-bench "$job" -o "kernels-$name.csv"
    step "local-$name" 60 ringsim-ring "$job" --backend local -o "$name.json"
  done
  step kernels-grid 290 ringsim-bench -o kernels-grid.csv
  python_step pytorch 120 python3 -m ringsim.bench "$jobs/timed-zigzag.json" --device cuda -o pytorch.csv \
    --against kernels-timed-zigzag.csv
}

nvidia-smi >nvidia-smi.txt 2>&1 || true
has_package=$(python3 -c 'import ringsim; print("yes")' 2>package.log) || true
status=0
for part in "${parts[@]}"; do
  deadline_s=$((SECONDS + part_s))
  # These come first, because without a GPU the tests would skip, PyTorch would take the CPU, and all would seem to pass.
  attempt "$part-first-run" 60 ringsim-ring "$jobs/one-rank.json" --backend local "${checked[@]}"
  if grep 'no GPU can be used' "$part-first-run.log" >&2; then exit 2; fi
  gpus=$(python3 -c 'import torch; print(torch.cuda.device_count())') || refuse "the check needs a python3 with PyTorch"
  ((gpus > 0)) || refuse "the PyTorch of python3 finds no GPU"
  "$part"
  record "$part: finished"
  save
  if grep -q FAILED "steps-$part.txt"; then status=1; fi
done
echo "Next, on any machine with ringsim: scripts/judge-gpu-check.sh $archive results"
exit $status
