#!/usr/bin/env bash
# The check before a release. Installs the wheel of scripts/build-wheel.sh, and the last commit from its git URL, each in
# a new virtual environment outside the checkout, and tries them. With "wheel" or "git" as its argument, only that one.
set -euo pipefail
cd "$(dirname "$0")/.."
source_dir=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

install_and_try() {  # NAME PIP_ARGUMENT...
  local environment=$scratch/$1
  shift
  python3 -m venv "$environment"
  "$environment/bin/pip" install --disable-pip-version-check "$@"
  "$environment/bin/python" "$source_dir/tests/install/check_package.py"
}

check_wheel() {
  local wheel=("$source_dir"/dist/ringsim-*.whl)
  [[ -f ${wheel[0]} ]] || { echo "error: dist/ has no wheel; run scripts/build-wheel.sh" >&2; exit 1; }
  (($(wc -c <"${wheel[0]}") < 20000000)) || { echo "error: the wheel is not under 20 MB" >&2; exit 1; }
  install_and_try wheel --no-index "${wheel[0]}"
  wheel/bin/pip install --quiet --disable-pip-version-check -r "$source_dir/tests/python/requirements.txt"
  PATH=$scratch/wheel/bin:$PATH pytest -q "$source_dir/tests/python"
}

check_git() {
  # pip clones to a new folder each time. With the build inside it, ccache sees the same relative paths.
  TMPDIR=$scratch CCACHE_BASEDIR=$scratch install_and_try git --config-settings build-dir=build "git+file://$source_dir"
}

cd "$scratch"
for route in ${1:-wheel git}; do
  "check_$route"
done
