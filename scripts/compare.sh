# shellcheck shell=bash
# Sourced by ./run: the comparison of Tenon with DJL's MXNet, PyTorch and ONNX Runtime engines.

comparison=${build:?}/java/comparison

comparison_classpath() {
  printf '%s\n' "${jars:?}/tenon-djl.jar:$jars/tenon-core.jar:$(<"$comparison/jars/classpath.txt")"
}

build_comparison() {
  build_classpath
  resolve_jars "${root:?}/tests/engines/jars.xml" "$comparison/jars"
  rm -rf "$comparison/classes"
  mkdir -p "$comparison/classes"
  javac --release 11 -encoding UTF-8 -proc:none -cp "$(comparison_classpath)" \
    -d "$comparison/classes" "$root"/tests/engines/*.java
}

# The other engines' outcomes are kept for as long as the cases stay the same.
clear_stale_outcomes() {
  local inputs
  inputs=$(fingerprint "$root"/tests/engines/{*.java,calls.txt,jars.xml})
  is_current "$comparison/outcomes" "$inputs" || rm -rf "$comparison/outcomes"
  mkdir -p "$comparison/outcomes"
  rm -f "$comparison/outcomes"/Tenon-*
  echo "$inputs" >"$comparison/outcomes/fingerprint"
}

test_engines() (
  [[ $(uname -sm) == "Linux x86_64" ]] ||
    misuse "test-engines needs Linux on x86-64, for the other engines' native libraries"
  need engine java
  exclusively build_comparison
  clear_stale_outcomes
  # Some cases crash the other engines.
  ulimit -c 0
  export OPT_OUT_TRACKING=true DJL_OFFLINE=true ENGINE_CACHE_DIR=$comparison/libraries
  # DJL would choose either of these engines over Tenon for its zoo, and PyTorch's as a helper.
  java -cp "$comparison/classes:$(comparison_classpath | tr : '\n' |
    grep -Ev '/(mxnet|pytorch)-[^/]*$' | paste -sd: -)" Neighbours
  java -cp "$comparison/classes:$(comparison_classpath)" Compare "$root/tests/engines" \
    "$comparison/outcomes"
)
