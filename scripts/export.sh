# shellcheck shell=bash
# Sourced by ./run: the step of test-models in which ONNX Runtime runs DJL's blocks, exported.

build_exporter() {
  build_zoo_program export "${root:?}/tests/models/real/ExportBlocks.java" \
    "$root/samples/java/LeNet.java"
}

model_step_export() {
  local folder=${build:?}/exported
  need java
  exclusively build_exporter
  rm -rf "$folder"
  mkdir -p "$folder"
  OPT_OUT_TRACKING=true DJL_OFFLINE=true \
    java -cp "$build/java/export:$(zoo_classpath)" ExportBlocks "$folder"
  exclusively venv models "$root/tests/models/requirements.txt"
  "$build/venv/models/bin/python" "$root/tests/models/real/check_export.py" "$folder"
}
