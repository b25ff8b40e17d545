# shellcheck shell=bash
# Sourced by ./run: building, and the commands that run what was built. Builds print to standard
# error, so that standard output is the command's own.

jars=${build:?}/java/jars

configure() { cmake -S "${root:?}" --preset "$1" --log-level=WARNING >&2; }

# compile FOLDER [TARGET...]. Ninja's default of two jobs more than cores only adds memory.
compile() {
  local folder=$1
  shift
  cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}" \
    --target "${@:-all}" >&2
}

# Without noreset, Maven prints colour codes even when it has nothing to say.
maven_on() {
  MAVEN_OPTS="-Djansi.noreset=true ${MAVEN_OPTS:-}" mvn --batch-mode --no-transfer-progress -f "$@"
}

maven() { maven_on "$root/java/pom.xml" "$@"; }

# Runs a command while no other ./run builds in this checkout.
exclusively() {
  mkdir -p "$build"
  {
    if has flock && ! flock --nonblock 9; then
      say "waiting for another ./run to finish building"
      flock 9
    fi
    # A compiler's helper daemon must not inherit the lock.
    "$@" 9>&-
  } 9>"$build/run.lock"
}

# A digest of the names and contents of the files under the given paths. Times are not used:
# they miss a deleted file, and one restored from an older copy.
fingerprint() {
  local digest=(sha256sum)
  has sha256sum || digest=(shasum -a 256)
  find "$@" -name target -prune -o -type f -exec "${digest[@]}" {} + | LC_ALL=C sort | "${digest[@]}"
}

is_current() { [[ -f $1/fingerprint && $(<"$1/fingerprint") == "$2" ]]; }

build_targets() {
  [[ -f $build/build.ninja ]] || configure release
  compile "$build" "$@"
}

dependencies_exist() {
  local jar dependencies
  IFS=: read -ra dependencies <<<"$(<"$jars/classpath.txt")"
  for jar in "${dependencies[@]}"; do
    [[ -f $jar ]] || return 1
  done
}

# The jars are copied out of Maven's folders, where a plain mvn with other options may replace them.
build_jars() {
  local inputs
  inputs=$(fingerprint "$root"/java/{,*/}pom.xml "$root"/java/*/src/main "${library:?}")
  if is_current "$jars" "$inputs" && dependencies_exist; then
    return
  fi
  say "building the jars with Maven"
  rm -rf "$jars" "$root"/java/*/target
  # These jars serve this machine alone, so they take no packaged library, which might be out of date.
  maven --quiet -Dmaven.test.skip=true -Dtenon.libraries.dir="$build/none" package >&2
  mkdir -p "$jars"
  cp "$root"/java/core/target/tenon-core-*[0-9].jar "$jars/tenon-core.jar"
  cp "$root"/java/djl/target/tenon-djl-*[0-9].jar "$jars/tenon-djl.jar"
  cp "$root"/java/aliases/target/tenon-aliases-*[0-9].jar "$jars/tenon-aliases.jar"
  cp "$root/java/djl/target/classpath.txt" "$jars"
  echo "$inputs" >"$jars/fingerprint"
}

# resolve_jars POM FOLDER: fetches the jars that a pom lists, and names them in FOLDER/classpath.txt.
resolve_jars() {
  local inputs
  inputs=$(fingerprint "$1")
  is_current "$2" "$inputs" && jars=$2 dependencies_exist && return
  mkdir -p "$2"
  maven_on "$1" --quiet dependency:build-classpath -Dmdep.outputFile="$2/classpath.txt" >&2
  echo "$inputs" >"$2/fingerprint"
}

classpath() { printf '%s\n' "$jars/tenon-djl.jar:$jars/tenon-core.jar:$(<"$jars/classpath.txt")"; }

build_classpath() {
  build_targets tenon
  build_jars
}

# build_program NAME SOURCE...: compiles a DJL program into build/java/NAME.
build_program() {
  local classes=$build/java/$1 inputs
  shift
  build_classpath
  inputs=$(fingerprint "$@" "$jars/classpath.txt")
  is_current "$classes" "$inputs" && return
  rm -rf "$classes"
  mkdir -p "$classes"
  javac --release 11 -encoding UTF-8 -proc:none -cp "$(classpath)" -d "$classes" "$@" >&2
  echo "$inputs" >"$classes/fingerprint"
}

build_demo() { build_program demo "$root"/samples/java/*.java; }

build_products() {
  configure release
  compile "$build" tenon_cli tenon_samples
  build_demo
}

build_all() {
  need engine samples java
  exclusively build_products
}

print_classpath() {
  need engine java
  exclusively build_classpath
  classpath
}

# Sets the array `demo` to the command that starts the Java demo.
demo_command() { demo=(java -cp "$build/java/demo:$(classpath)" TrainLeNet); }

run_demo() {
  local demo
  need engine java
  exclusively build_demo
  demo_command
  exec "${demo[@]}" --data "$root/samples/data" "$@"
}

build_bench() {
  build_program bench "$root"/bench/*.java "$root/samples/java/LeNet.java"
  # An older build folder learns of new targets only as it is configured.
  [[ -x $build/bin/bench_bandwidth ]] || configure release
  compile "$build" bench_add bench_peak bench_bandwidth
}

install_rival() {
  need venv
  case $1 in
    mpich) need mpich && need_namespaces ;;
    models) venv real-models "$root/tests/models/real/requirements.txt" ;;
    symbols) venv mxnet "$root/tests/models/real/requirements-mxnet.txt" ;;
    pytorch) venv bench "$root/bench/requirements.txt" ;;
    *) venv "bench-$1" "$root/bench/requirements-$1.txt" ;;
  esac
  if [[ $1 == djl-pytorch ]]; then
    maven_on "$root/bench/djl-pytorch.xml" --quiet dependency:build-classpath \
      -Dmdep.outputFile="$build/venv/bench-$1/classpath.txt" >&2
  fi
}

run_op_bench() {
  need engine python
  install_rival pytorch
  exclusively build_targets tenon
  exec "$build/venv/bench/bin/python" "$root/bench/ops.py" --library "$library" "$@"
}

run_bench() {
  local bench=(python3 "$root/bench/bench.py") needs rival
  [[ ${1:-} != ops ]] || run_op_bench "${@:2}"
  need python
  # This pass only reads the arguments, so a slip or --help costs no build and no download.
  needs=$("${bench[@]}" --print-needs "$@")
  if [[ $needs != tenon* ]]; then
    echo "$needs"
    return
  fi
  need engine java
  for rival in ${needs#tenon}; do
    install_rival "$rival"
  done
  exclusively build_bench
  exec "${bench[@]}" --build "$build" --classpath "$build/java/bench:$(classpath)" "$@"
}

abi() {
  need engine python
  exclusively build_targets tenon_cli
  python3 "$root/tests/abi/abi.py" "$1" --program "$build/bin/tenon" --compiler "${CC:-cc}"
}

generate() {
  abi update
  "$build/bin/tenon" ops --markdown >"$root/docs/ops.md"
  need venv
  with_models operator_table.py
}

freeze_abi() { abi freeze; }
