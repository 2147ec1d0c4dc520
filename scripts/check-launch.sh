#!/usr/bin/env bash
# Passes the printed settings of a few plans through each framework's own checks; --plans 25 takes a larger sample.
# It needs build/bin/ringsim, and the Python environment that scripts/check-oracle.sh makes or that ORACLE_ENV names.
set -euo pipefail
cd "$(dirname "$0")/.."

python=${ORACLE_ENV:-.cache/oracle}/bin/python
if [[ ! -x $python ]]; then
  echo "$python does not exist; run scripts/check-oracle.sh first" >&2
  exit 2
fi
exec "$python" -m validation.launch_check "$@"
