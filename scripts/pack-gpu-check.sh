#!/usr/bin/env bash
# Puts all that scripts/gpu-check.sh needs in one folder, to carry to a node that has only a driver and PyTorch.
# Usage: scripts/pack-gpu-check.sh FOLDER [WHEEL]; without ringsim's wheel, the steps on PyTorch's runner are skipped.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=${RINGSIM_BUILD:-$root/build}
programs=("$build"/bin/ringsim-{bench,ring} "$build"/test-bin/{gpu_tests,overlap_probe})
most_mib=64

refuse() {
  echo "error: $1" >&2
  exit 2
}

[[ $# == [12] && $1 != -* ]] || refuse "usage: $0 FOLDER [WHEEL]"
[[ ! -e $1 ]] || refuse "$1 exists; name a new folder"
[[ $# == 1 || (-f $2 && ${2##*/} == ringsim-*.whl) ]] || refuse "$2 is not ringsim's wheel; scripts/build-wheel.sh makes one"
for program in "${programs[@]}"; do
  [[ -x $program ]] || refuse "$program is missing; build with CUDA and the tests (docs/gpu-check.md)"
done
if readelf --dynamic "${programs[@]}" | grep -E 'NEEDED.*lib(mpi|fmt)' >&2; then
  refuse "a bare node lacks these libraries; build with -DRINGSIM_SIMULATOR=OFF (docs/gpu-check.md)"
fi

folder=$(mktemp -d "$1.XXXXXX")
trap 'rm -rf "$folder"' EXIT
mkdir -p "$folder"/{scripts,validation,build/bin}
cp "$root/scripts/gpu-check.sh" "$folder/scripts"
cp -r "$root/validation/gpu_check" "$folder/validation"
install --strip "${programs[@]}" "$folder/build/bin"
(($# == 1)) || cp "$2" "$folder/build"
mib=$(du -sm --apparent-size "$folder" | cut -f1)
((mib <= most_mib)) || refuse "the folder would have $mib MiB, and should have at most $most_mib; build for Release"
chmod 755 "$folder"
mv "$folder" "$1"
echo "Wrote $1 ($mib MiB). On the GPU node: $1/scripts/gpu-check.sh --part correctness"
