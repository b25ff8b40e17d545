# shellcheck shell=bash
# Sourced by ./run: the steps of test-models that need the real MXNet.

mxnet_models() { printf '%s\n' "${TENON_TEST_MODELS:-${build:?}/models}/mxnet"; }

# with_mxnet PROGRAM [ARGUMENTS]: runs a program of tests/models/real beside MXNet.
with_mxnet() {
  local real=${root:?}/tests/models/real
  venv mxnet "$real/requirements-mxnet.txt"
  TENON_LIBRARY=${library:?} PYTHONPATH=$root/tests/support:$root/tests/models \
    MXNET_STORAGE_FALLBACK_LOG_VERBOSE=0 \
    "$build/venv/mxnet/bin/python" "$real/$1" "${@:2}" \
    2> >(grep -v 'MXNET_SUBGRAPH_BACKEND=NONE is detected' >&2)
}

model_step_mxnet() {
  with_mxnet check_mxnet_saving.py
  with_mxnet check_mxnet.py "$(mxnet_models)"
}

build_ssd_tuner() {
  build_program tune-ssd "$root/tests/models/real/TuneSsd.java"
  build_targets tenon_sim
}

model_step_ssd() {
  local name=ssd_512_resnet50_v1_custom sim=$build/sim tuned=$build/tuned-ssd symbol tuner
  symbol=$(mxnet_models)/$name-symbol.json
  need java
  with_mxnet check_mxnet.py "$(mxnet_models)" "$name"
  exclusively build_ssd_tuner
  export OPT_OUT_TRACKING=true DJL_OFFLINE=true
  tuner=(java -cp "$build/java/tune-ssd:$(classpath)" TuneSsd "$symbol")
  rm -rf "$tuned"
  "${tuner[@]}" tune "$tuned"
  say "comparing the tuned files in MXNet"
  with_mxnet check_mxnet.py "$tuned" "$name"
  TENON_CUDA_PATH=$sim/driver:$sim/cuda12:$sim/cudnn9-cuda12 TENON_CUDA_PATH_ONLY=1 \
    TENON_CACHE_DIR=$build/cache "${tuner[@]}" gpu
}
