# shellcheck shell=bash
# Sourced by ./run: the check of Tenon beside, and in place of, DJL's MXNet and ONNX Runtime engines.

engine_jars=${build:?}/java/engine-jars

build_engine_check() {
  resolve_jars "${root:?}/tests/packages/engines/jars.xml" "$engine_jars"
  build_program engines "$root/tests/packages/engines/AnyEngine.java"
}

model_step_djl() {
  need java venv
  exclusively build_engine_check
  venv models "$root/tests/models/requirements.txt"
  TENON_CLASSPATH=$build/java/engines:${jars:?}/tenon-aliases.jar:$jars/tenon-djl.jar:$jars/tenon-core.jar \
    TENON_TEST_ENGINES=$(<"$engine_jars/classpath.txt") \
    "$build/venv/models/bin/python" "$root/tests/packages/engines/test_engines.py" -v
}
