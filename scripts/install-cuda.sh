#!/usr/bin/env bash
# Puts the cudnn-frontend headers, which no CUDA toolkit ships, in .cache/cudnn-frontend, where the build finds them.
# The toolkit, cuDNN 9 and NCCL 2 must be installed already. For an offline GPU node, copy that folder with the sources.
set -euo pipefail
cd "$(dirname "$0")/.."

version=1.35.1
folder=.cache/cudnn-frontend

if ! command -v "${CUDACXX:-nvcc}" >/dev/null; then
  echo "error: nvcc is not on the PATH. Install the CUDA Toolkit (12.8 or newer), or add its bin folder." >&2
  exit 1
fi
[[ -d $folder/include && -f $folder/version-$version ]] && exit 0

echo "Fetching cudnn-frontend $version" >&2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --only-binary=:all: \
  --target "$scratch" "nvidia-cudnn-frontend==$version" >&2
rm -rf "$folder"
mkdir -p "$folder"
cp -r "$scratch/include" "$folder/"
touch "$folder/version-$version"
