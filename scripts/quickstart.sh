#!/usr/bin/env bash
# Installs what is missing, builds the programs into build/bin, and answers a first question.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-deps.sh build
cmake -S . -B build -G Ninja -DCMAKE_UNITY_BUILD=ON -DRINGSIM_TESTS=OFF >&2
cmake --build build --parallel "$(nproc)" >&2
build/bin/ringsim plan --model llama-3.1-70b --cluster dgx-h100 --gpus 32,64,128,256,512
