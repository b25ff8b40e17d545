# shellcheck shell=bash
# Sourced by ./run: fuzzing with libFuzzer, under ASan and UBSan.
#
# A target is tests/fuzz/NAME.cpp, with an optional NAME.dict beside it. Comments in it say what it
# needs, in paths from the root that may hold wildcards, with ** for any depth:
#   // sources: FILE...      // libraries: FLAG...      // seeds: FOLDER...
#   // options: LIBFUZZER_FLAG...
# One that says `// on request: yes` runs only when it is named.

fuzz_compiler=clang++-16
fuzz_sanitizers=address,undefined

# fuzz_needs TARGET KIND
fuzz_needs() { sed -n "s|^// $2: ||p" "tests/fuzz/$1.cpp" | tr '\n' ' '; }

# Ninja keeps track of headers, and targets share the objects of the sources that they share.
print_fuzz_rules() {
  local target source objects
  local -A listed=()
  cat <<RULES
builddir = build/fuzz
level = -O1
rule compile
  command = $(command -v ccache) $fuzz_compiler -std=c++20 \$level -gline-tables-only -I. -Iinclude -Isrc \
-DHWY_COMPILE_ONLY_STATIC -DFMT_HEADER_ONLY -DSPDLOG_FMT_EXTERNAL=1 -DTN_VERSION='"fuzz"' \
-D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,$fuzz_sanitizers -fno-sanitize-recover=all \
-MD -MF \$out.d -c \$in -o \$out
  depfile = \$out.d
  description = compiling \$in for fuzzing
rule link
  command = $fuzz_compiler -fsanitize=fuzzer,$fuzz_sanitizers \$in \$libraries -o \$out
  description = linking \$out
RULES
  for target; do
    objects=()
    for source in "tests/fuzz/$target.cpp" $(fuzz_needs "$target" sources); do
      # Neither the tenon program nor the GPU back end is part of any target.
      [[ $source != src/cli/* && $source != src/cuda/* ]] || continue
      objects+=("build/fuzz/objects/$source.o")
      [[ -z ${listed[$source]:-} ]] || continue
      listed[$source]=1
      echo "build ${objects[-1]}: compile $source"
      # Instrumented, the unrolled kernels take many minutes to optimise.
      [[ $source != src/cpu/* ]] || ! grep -q foreach_target "$source" || echo "  level = -O0"
      [[ $source != src/cpu/eigen/* ]] || echo "  level = -O0 -isystem /usr/include/eigen3"
    done
    echo "build build/fuzz/$target/fuzzer: link ${objects[*]}"
    echo "  libraries = $(fuzz_needs "$target" libraries)"
  done
}

build_fuzzers() {
  mkdir -p build/fuzz
  print_fuzz_rules "$@" >build/fuzz/build.ninja
  ninja -f build/fuzz/build.ninja -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}" >&2
}

# fuzz_target TARGET SECONDS. With no seconds, it makes a fixed number of seeded runs.
fuzz_target() {
  local folder=build/fuzz/$1 corpus options seeds
  read -ra seeds <<<"$(fuzz_needs "$1" seeds)"
  read -ra options <<<"$(fuzz_needs "$1" options)"
  if [[ -n $2 ]]; then
    corpus=$folder/corpus
    options+=(-max_total_time="$2")
  else
    corpus=$folder/seeded-corpus
    options+=(-seed=1 -runs=50000 -reload=0)
    rm -rf "$corpus"
  fi
  [[ ! -f tests/fuzz/$1.dict ]] || options+=(-dict="tests/fuzz/$1.dict")
  mkdir -p "$corpus"
  say "fuzzing $1"
  if ! "$folder/fuzzer" "${options[@]}" -timeout=10 -malloc_limit_mb=64 -rss_limit_mb=1024 \
    -artifact_prefix="$folder/" "$corpus" "${seeds[@]}" &>"$folder/log.txt"; then
    tail -n 60 "$folder/log.txt" >&2
    die "$1 failed; to replay it, give $folder/fuzzer the file that is named above"
  fi
  grep -E '^(#[0-9]+\s+DONE|Done) ' "$folder/log.txt"
}

run_fuzz() (
  local seconds="" target targets=()
  cd "${root:?}" || exit
  shopt -s globstar
  while (($#)); do
    if [[ $1 == --seconds ]]; then
      [[ ${2:-} =~ ^[1-9][0-9]{0,8}$ ]] || misuse "--seconds takes a whole number above 0"
      seconds=$2
      shift
    elif [[ $1 != */* && -f tests/fuzz/$1.cpp ]]; then
      [[ " ${targets[*]} " == *" $1 "* ]] || targets+=("$1")
    else
      misuse "unknown fuzz target '$1'; the targets are: $(basename -s .cpp tests/fuzz/*.cpp | xargs)"
    fi
    shift
  done
  ((${#targets[@]})) ||
    mapfile -t targets < <(grep -L '^// on request: yes' tests/fuzz/*.cpp | xargs basename -s .cpp)
  need engine clang-16 libclang-rt-16-dev
  [[ " ${targets[*]} " != *" models "* ]] || need_test_tools
  exclusively build_fuzzers "${targets[@]}"
  for target in "${targets[@]}"; do
    fuzz_target "$target" "$seconds"
  done
)
