#!/usr/bin/env bash
# Redraws the tops of two plans' pages in docs/images. Needs chromium-headless-shell and a build.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

draw() {
  build/bin/ringsim plan "${@:2}" --html "$scratch/plan.html"
  # Chromium's sandbox does not start as root, and the page is our own.
  chromium-headless-shell --no-sandbox --disable-gpu --hide-scrollbars --user-data-dir="$scratch/profile" \
    --window-size=1120,910 --screenshot="docs/images/$1.png" "file://$scratch/plan.html"
}

draw plan --model llama-3.1-70b --cluster dgx-h100 --gpus 32,64,128,256,512,1024
draw budget --model llama-3.1-70b --context 256K --batch 16 --tokens 100B --max-days 14 \
  --cluster dgx-h100 --cluster dgx-b200 --gpu-hour-price 2.5 --gpu-hour-price 5.5
