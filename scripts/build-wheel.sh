#!/usr/bin/env bash
# Builds dist/ringsim-*.whl: one wheel for Python 3.10 and later, on x86-64 Linux with glibc 2.17 or later.
# Needs micromamba or conda on the PATH, and no root. Arguments go to `pip wheel`.
set -euo pipefail
cd "$(dirname "$0")/.."

conda=$(command -v micromamba || command -v conda) || {
  echo "error: the compilers come from conda-forge, so micromamba or conda must be on the PATH" >&2
  exit 1
}
cache=${RINGSIM_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ringsim}
work=$PWD/build-wheel

environment() {  # NAME PACKAGE...: makes $cache/NAME, unless it was made from these packages
  local prefix=$cache/$1
  shift
  [[ -f $prefix/packages.txt && $(<"$prefix/packages.txt") == "$*" ]] && return
  rm -rf "$prefix"
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/packages.txt"
}

# GCC's own libstdc++.a needs glibc 2.17. Only version 1.9 of pugixml comes as a static library.
environment wheel-tools gxx_linux-64=16 sysroot_linux-64=2.17 cmake ninja ccache auditwheel patchelf wheel \
  cli11 eigen fmt libboost-headers nlohmann_json pugixml=1.9 rapidjson tomlplusplus yaml-cpp-static zlib
tools=$cache/wheel-tools
export PATH=$tools/bin:$PATH CMAKE_PREFIX_PATH=$tools CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++
export CMAKE_POLICY_VERSION_MINIMUM=3.5  # for pugixml's CMake package
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$PWD CFLAGS='' CXXFLAGS=''
# Each binary has a C++ library of its own, and neither exports it nor binds to another that the process holds.
# The unwinder stays the system's libgcc_s, so exceptions pass from one binary to the next.
export LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL -Wl,-Bsymbolic-functions"

# nanobind has the stable ABI from Python 3.12, so the wheel also holds a module for each older Python.
rm -rf "$work/parts"
for version in 3.10 3.11 3.12; do
  environment wheel-python$version python=$version pip
  "$cache/wheel-python$version/bin/python" -m pip wheel . --no-deps --wheel-dir "$work/parts" \
    --config-settings build-dir="$work/cmake" "$@"
done
cd "$work/parts"
wheel unpack ringsim-*-abi3-*.whl
package=$(echo ringsim-*/ringsim)
for part in ringsim-*-cp31[01]-cp31[01]-*.whl; do
  wheel unpack --dest "${part%.whl}" "$part"
  cp "${part%.whl}"/*/ringsim/lib/_core.*.so "$package/lib"
done

# conda-forge's GCC adds its own folder to every search path.
patchelf --set-rpath '$ORIGIN' "$package"/bin/ringsim "$package"/lib/*.so "$package"/lib/ringsim/*.so
mkdir whole
wheel pack --dest-dir whole "$(dirname "$package")"
wheel tags --remove --python-tag cp310 whole/*.whl
rm -f ../../dist/ringsim-*.whl
auditwheel repair --plat manylinux_2_17_x86_64 --only-plat --wheel-dir ../../dist whole/*.whl
