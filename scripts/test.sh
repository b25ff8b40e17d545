# shellcheck shell=bash
# Sourced by ./run: the test tiers.

# build_preset PRESET FOLDER
build_preset() {
  configure "$1"
  compile "$2"
}

# test_preset PRESET FOLDER
test_preset() {
  exclusively build_preset "$1" "$2"
  (cd "${root:?}" && ctest --preset "$1" --parallel "$(cores)" --output-on-failure --no-tests=error)
  # ctest lists the skipped tests, but keeps their reasons in its log.
  grep -h '^skipped: ' "$2/Testing/Temporary/LastTest.log" || true
}

# The pom runs the engine's tests on both the newest and the oldest DJL that it supports.
test_java() {
  build_demo
  build_program gpu "$root"/tests/gpu/engine/*.java "$root/samples/java/LeNet.java"
  maven test
}

# Maven fails a module in which no named test is found, so one is named in each. The second skips
# itself where there is no card, which here would be a failure.
test_weights_on_simulated_gpu() {
  local sim=${build:?}/sim
  TENON_CUDA_PATH=$sim/driver:$sim/cuda12 TENON_CUDA_PATH_ONLY=1 \
    maven test --projects core,djl -Dtest=WeightFileTest,WeightsTest#weightsLoadOntoAGpu
  grep -q 'tests="1" errors="0" skipped="0"' \
    "$root"/java/djl/target/surefire-reports/TEST-*.WeightsTest.xml ||
    die "weightsLoadOntoAGpu did not run on the simulated GPU"
}

# with_models PROGRAM [ARGUMENTS]: runs a program of tests/models.
with_models() {
  venv models "$root/tests/models/requirements.txt"
  TENON_LIBRARY=${library:?} PYTHONPATH=$root/tests/support \
    "$build/venv/models/bin/python" "$root/tests/models/$1" "${@:2}"
}

# This also installs the packages that the tests of models need.
write_model_seeds() {
  local seeds=$build/model-seeds inputs
  venv models "$root/tests/models/requirements.txt"
  inputs=$(fingerprint "$root"/tests/models/{requirements.txt,fuzz_seeds.py,*_cases.py,mxnet_fixtures})
  is_current "$seeds" "$inputs" && return
  rm -rf "$seeds"
  with_models fuzz_seeds.py "$seeds"
  echo "$inputs" >"$seeds/fingerprint"
}

need_test_tools() {
  need engine samples venv "$@"
  exclusively write_model_seeds
}

test_all() {
  local demo
  export DJL_OFFLINE=true
  need_test_tools java
  test_preset release "${build:?}"
  exclusively test_java
  say "testing the Java demo"
  demo_command
  python3 "$root/tests/samples/test_lenet.py" -- "${demo[@]}"
  python3 "$root/tests/samples/test_serve.py" "$build/bin/serve" "${demo[@]}"
  test_zoo_samples
  test_pictures
  say "testing the Java programs of the README and the tutorial"
  TENON_CLASSPATH=$(classpath) python3 "$root/tests/docs/test_programs.py" JavaTest
  if [[ -d $build/sim ]]; then
    say "testing Java on the simulated GPU"
    TENON_BUILD=$build TENON_CLASSPATH=$build/java/gpu:$(classpath) \
      PYTHONPATH=$root/tests/support \
      python3 -m unittest discover -s "$root/tests/gpu/engine" -k JavaTest -k SeveralDevices
    exclusively test_weights_on_simulated_gpu
  else
    say "skipped: Java on the simulated GPU, which needs Linux on x86-64 and USE_CUDA"
  fi
}

# Naming the one execution leaves out the second run, on the oldest DJL.
test_java_quickly() { maven --quiet -DexcludedGroups=long test-compile surefire:test@default-test; }

test_quickly() {
  export DJL_OFFLINE=true
  need_test_tools java
  exclusively build_targets all
  (cd "$root" && ctest --preset quick --parallel "$(cores)")
  say "running the quick Java tests"
  exclusively test_java_quickly
  say "the quick tests passed"
}

test_sanitizers() {
  need_test_tools
  test_preset asan "$build/asan"
}

build_thread_tests() {
  configure tsan
  compile "$build/tsan" tenon_thread_tests tenon_cli
}

test_threads() {
  need engine samples python
  exclusively build_thread_tests
  # ThreadSanitizer cannot start under the widest address randomisation.
  TSAN_OPTIONS=halt_on_error=1 setarch -R "$build/tsan/bin/tenon_thread_tests" \
    --durations yes '[threads]'
  # No other build leaves the GPU back end out.
  setarch -R ctest --test-dir "$build/tsan" --output-on-failure --no-tests=error -R gpu.compiled_out
}
