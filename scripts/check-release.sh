#!/usr/bin/env bash
# The figures that are too slow for CI, from the programs in build/bin. Exits with 1 if any misses, after running them all.
set -uo pipefail
cd "$(dirname "$0")/.."

status=0
build/bin/ringsim validate --published --calibrated || status=1
python3 -m validation.serving || status=1
benchmarks/trace_speed.py || status=1
benchmarks/speed.py || status=1
benchmarks/serving_speed.py || status=1
exit $status
