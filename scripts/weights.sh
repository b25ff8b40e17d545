# shellcheck shell=bash
# Sourced by ./run: the ResNet-50 sample, and the checks of weights that need PyPI's packages.

picture_jars=${build:?}/java/picture-jars

resolve_picture_jars() { resolve_jars "${root:?}/samples/picture-jars.xml" "$picture_jars"; }

print_picture_classpath() {
  local usual
  usual=$(print_classpath)
  exclusively resolve_picture_jars
  printf '%s\n' "$usual:$(<"$picture_jars/classpath.txt")"
}

# build_classifier CLASSPATH
build_classifier() (
  with_pictures=$1
  # shellcheck disable=SC2317  # build_program calls it.
  classpath() { printf '%s\n' "$with_pictures"; }
  build_program resnet50 "$root"/samples/{resnet50/*,hub/Hub}.java
)

# Sets the array `classifier` to the command that starts the sample.
prepare_classifier() {
  local with_pictures
  with_pictures=$(print_picture_classpath)
  exclusively build_classifier "$with_pictures"
  classifier=(java -cp "$build/java/resnet50:$with_pictures" Classify)
}

run_classify() {
  local classifier
  prepare_classifier
  exec "${classifier[@]}" "$@"
}

test_pictures() {
  local with_pictures classes=$build/java/pictures
  with_pictures=$(print_picture_classpath)
  say "testing the reading of photographs"
  javac --release 11 -proc:none -cp "$with_pictures" -d "$classes" \
    "$root"/{samples/resnet50/Picture,tests/samples/UprightPictures}.java
  java -Djava.awt.headless=true -cp "$classes:$with_pictures" UprightPictures
}

test_weight_peers() {
  need engine venv
  exclusively build_targets tenon
  venv peers "$root/tests/formats/requirements-peers.txt"
  TENON_LIBRARY=${library:?} PYTHONPATH=$root/tests/support \
    "$build/venv/peers/bin/python" "$root/tests/formats/check_peers.py"
}

test_classifier() {
  local classifier
  need venv
  prepare_classifier
  venv resnet50 "$root/samples/resnet50/requirements.txt"
  DJL_OFFLINE=true "$build/venv/resnet50/bin/python" "$root/samples/resnet50/check.py" \
    "${classifier[@]}"
}

# test_weights [--all]
test_weights() {
  [[ $# == 0 || $* == --all ]] || misuse "'test-weights' takes only --all, but got: $*"
  test_weight_peers
  (($# == 0)) || test_classifier
}
