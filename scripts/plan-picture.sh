#!/usr/bin/env bash
# Redraws docs/images/plan.png, the top of a plan's page. Needs chromium-headless-shell and a build.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

build/bin/ringsim plan --model llama-3.1-70b --cluster dgx-h100 --gpus 32,64,128,256,512,1024 --html "$scratch/plan.html"
# Chromium's sandbox does not start as root, and the page is our own.
chromium-headless-shell --no-sandbox --disable-gpu --hide-scrollbars --user-data-dir="$scratch/profile" \
  --window-size=1120,870 --screenshot=docs/images/plan.png "file://$scratch/plan.html"
