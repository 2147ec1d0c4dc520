#!/usr/bin/env bash
# check.sh tree|library|package|completion|help BUILD_FOLDER
set -euo pipefail
build=$(realpath "$2")
source_dir=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "$*" >&2
  exit 1
}

check_installed() {  # PREFIX
  [[ -z $(find "$1" -type l -lname '*/*') ]] || fail "the tree holds links to other folders"
  local job=(plan --model llama-3.1-8b --cluster dgx-h200 --gpus 8)
  "$1/bin/ringsim" "${job[@]}" --html plan.html | diff - <("$build/bin/ringsim" "${job[@]}")
  grep -q 'Chart.js Contributors' plan.html
  "$1/bin/ringsim" run --model gpt2 --gpus 2 --context 1K --exact >/dev/null  # loads SimGrid
  "$1/bin/ringsim" schema | cmp - "$1/share/ringsim/scenario.schema.json"
  "$1/bin/ringsim" completion | cmp - "$1/share/bash-completion/completions/ringsim"
  diff -r "$1/share/ringsim/ui" "$build/share/ringsim/ui/"
  rm "$1/share/ringsim/clusters/dgx-h200.yaml"
  if "$1/bin/ringsim" "${job[@]}" 2>/dev/null; then fail "it reads presets from outside its tree"; fi
}

check_tree() {
  cmake --install "$build" --prefix first --component simulator >/dev/null
  mv first "moved here"
  check_installed "moved here"
}

manual_block() {  # LANGUAGE: the first such block of the library's manual
  awk -v fence="\`\`\`$1" '$0 == fence { inside = 1; next } inside && /^```/ { exit } inside' "$source_dir/docs/library.md"
}

build_consumer() {  # FOLDER
  cmake -S "$1" -B "$1/build" -DCMAKE_PREFIX_PATH="$PWD/moved here" -DCMAKE_CXX_FLAGS="-Wall -Wextra -Werror" >/dev/null
  cmake --build "$1/build" >/dev/null
}

check_library() {
  cmake --install "$build" --prefix first --component simulator >/dev/null
  mv first "moved here"
  if nm --dynamic --defined-only "moved here/lib/libringsim.so" | grep -vE ' _Z(NK?|T[ISV]N)7ringsim'; then
    fail "the library exports more than its API"
  fi

  mkdir example
  manual_block cmake >example/CMakeLists.txt
  manual_block cpp >example/main.cpp
  build_consumer example
  example/build/step_time | diff - <(manual_block text)

  cp -r "$source_dir/tests/install/consumer" .
  build_consumer consumer
  for order in forward backward threads; do
    consumer/build/answers $order >$order.json 2>errors.txt
    [[ ! -s errors.txt ]] || fail "it printed: $(cat errors.txt)"
    cmp forward.json $order.json
  done
  for method in recurrence folded_simgrid exact; do
    grep -q "\"method\": \"$method\"" forward.json || fail "no job takes the method $method"
  done

  rm "moved here/share/ringsim/clusters/dgx-h100.yaml"
  if example/build/step_time 2>/dev/null; then fail "it reads presets from outside its tree"; fi
}

check_package() {
  command -v dpkg-shlibdeps file >/dev/null || { echo "needs dpkg-dev and file"; exit 77; }
  cpack --config "$build/CPackConfig.cmake" -B . >/dev/null
  for library in libsimgrid libyaml-cpp libfmt libstdc++; do
    [[ $(dpkg-deb --field ringsim_*.deb Depends) == *"$library"* ]] || fail "Depends lacks $library"
  done
  dpkg-deb --extract ringsim_*.deb root
  if readelf --dynamic root/usr/bin/ringsim | grep -F -e "$source_dir" -e "$build"; then fail "it needs the checkout"; fi
  check_installed root/usr
}

expect_offers() {  # LINE OFFERS
  read -ra COMP_WORDS <<<"$1"
  [[ $1 != *' ' ]] || COMP_WORDS+=('')
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
  _ringsim
  [[ ${COMPREPLY[*]} == "$2" ]] || fail "'$1' offers '${COMPREPLY[*]}', not '$2'"
}

check_completion() {
  "$build/bin/ringsim" completion >completion.sh
  source completion.sh
  expect_offers 'ringsim pl' plan
  expect_offers 'ringsim calibrate ' 'kernels nccl runs'
  expect_offers 'ringsim calibrate nccl a.log --no' --no-fit
  expect_offers 'ringsim plan --gpus 8 --max-s' --max-step-time
  expect_offers 'ringsim run --max' ''
  expect_offers 'ringsim run --model llama-3.1-7' llama-3.1-70b
  expect_offers 'ringsim run --cluster gb200-n' gb200-nvl72
  expect_offers 'ringsim run ' ''  # so bash offers files
}

check_help() {
  local commands example
  commands=$("$build/bin/ringsim" completion | sed -n "s/^ *'\(.*\) '\*).*/\1/p")
  grep -qx plan <<<"$commands"
  while read -ra words; do
    "$build/bin/ringsim" "${words[@]}" --help >help.txt
    example=$(sed -n '/^Example/,$p' help.txt)
    [[ $example == *"ringsim ${words[*]}"* ]] || fail "${words[*]} has no example"
    for option in $(grep -oE -- ' --?[a-z][a-z-]*' <<<"$example"); do
      grep -qE -- "^ +(\S+,)?$option\b" help.txt || fail "the example of ${words[*]} has an unknown $option"
    done
  done <<<"$commands"
}

"check_$1"
