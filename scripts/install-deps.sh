#!/usr/bin/env bash
# Installs the Debian packages of the named groups (build, test, lint, cache) that are missing.
set -euo pipefail

declare -A groups=(
  [build]="g++ cmake ninja-build libsimgrid-dev libyaml-cpp-dev libboost-graph-dev libcli11-dev nlohmann-json3-dev
           libfmt-dev libeigen3-dev libpugixml-dev libtomlplusplus-dev zlib1g-dev libopenmpi-dev openmpi-bin
           rapidjson-dev libjs-chart.js"
  [test]="iproute2 libbenchmark-dev libgtest-dev libgmock-dev librapidcheck-dev python3-jsonschema
          chromium-headless-shell dpkg-dev file"
  [lint]="git clang-format-19 clang-tidy-19 python3-venv"
  [python]="python3-venv python3-dev"
  [cache]="ccache"
)

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
