# shellcheck shell=bash
# Sourced by ./run: the checks of real models against their own runtimes. Each function named
# model_step_NAME, in any of these scripts, is a step.

# with_real_models PROGRAM [ARGUMENTS]: runs a program of tests/models/real beside ONNX Runtime and
# PyTorch.
with_real_models() {
  local real=${root:?}/tests/models/real
  venv real-models "$real/requirements.txt"
  TENON_LIBRARY=${library:?} TENON_TEST_MODELS=${TENON_TEST_MODELS:-${build:?}/models} \
    PYTHONPATH=$root/tests/support:$root/tests/models \
    "$build/venv/real-models/bin/python" "$real/$1" "${@:2}"
}

model_step_onnx() { with_real_models check_outputs.py; }
model_step_generation() { with_real_models check_generation.py; }
model_step_tuning() { with_real_models check_tuning.py; }
model_step_memory() { with_real_models check_memory.py; }
model_step_exchange() { with_real_models check_exchange.py; }

# test_models [STEP...]: runs every step that was asked for, even after one fails.
test_models() {
  local step steps failed=() status
  read -ra steps <<<"$(compgen -A function model_step_ | sed 's/^model_step_//' | xargs)"
  for step; do
    [[ " ${steps[*]} " == *" $step "* ]] || misuse "unknown step '$step'; the steps are: ${steps[*]}"
  done
  (($#)) || set -- "${steps[@]}"
  need engine venv
  exclusively build_targets tenon
  for step; do
    say "test-models: $step"
    # Inside an `if` or before `||`, bash would switch off -e for the whole step.
    set +e
    (
      set -e
      "model_step_$step"
    )
    status=$?
    set -e
    ((status == 0)) || failed+=("$step")
  done
  ((${#failed[@]} == 0)) || die "test-models failed: ${failed[*]}"
  say "test-models passed"
}
