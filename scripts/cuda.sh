# shellcheck shell=bash
# Sourced by ./run: the checks against NVIDIA's own files, and the folder for a machine with a GPU.

needs_linux_x86_64() {
  [[ $(uname -sm) == "Linux x86_64" ]] || die "$1 needs Linux on x86-64"
}

# An older build folder learns of new targets only as it is configured.
build_fresh_targets() {
  configure release
  compile "${build:?}" "$@"
}

test_cuda() {
  local tier targets=(tenon_check_kernels tenon_check_library tenon_plan_convolutions tenon_cli)
  case $* in
    "") tier=default ;;
    --all) tier=all ;;
    --lenet) tier=lenet targets=(tenon_compile_kernels tenon_lenet tenon_sim) ;;
    --instructions) tier=instructions targets=(tenon_compile_kernels) ;;
    *) misuse "'test-cuda' takes --all, --lenet, --instructions or nothing, but got: $*" ;;
  esac
  needs_linux_x86_64 test-cuda
  need engine samples venv
  exclusively build_fresh_targets "${targets[@]}"
  # For its pip, which the system's Python may lack.
  [[ -x $build/venv/cuda/bin/pip ]] || python3 -m venv --clear "$build/venv/cuda"
  "$build/venv/cuda/bin/python" "${root:?}/tests/gpu/nvidia/check_cuda.py" --build "$build" \
    --jobs "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}" "$tier"
}

fill_gpu_check() {
  local folder=$1
  build_fresh_targets tenon_cli tenon_tests tenon_lenet tenon_time_network
  rm -rf "$folder"
  mkdir -p "$folder"/{bin,lib,digits,pytorch}
  cp "$build"/bin/{tenon,tenon_tests,lenet,tenon_time_network} "$folder/bin"
  cp -P "$build"/lib/libtenon.so* "$folder/lib"
  cp "$root"/samples/data/{*.gz,README.md} "$folder/digits"
  python3 "$root/tests/gpu/card/few_digits.py" "$folder/few-digits"
  cp "$root"/bench/{cases,pytorch_networks}.py "$root/tests/gpu/card/time_pytorch.py" \
    "$folder/pytorch"
  cp "$root"/{LICENSE,NOTICE} "$folder"
  install -m 755 "$root/tests/gpu/card/gpu-check.sh" "$folder/gpu-check"
}

build_gpu_check() {
  local folder=$root/dist/gpu-check megabytes most_megabytes=50
  needs_linux_x86_64 gpu-check
  need engine samples python
  exclusively fill_gpu_check "$folder"
  megabytes=$(du -sm --apparent-size "$folder" | cut -f1)
  ((megabytes < most_megabytes)) || die "dist/gpu-check has $megabytes MB, over $most_megabytes"
  say "copy dist/gpu-check ($megabytes MB) to a machine with a GPU, and run: ./gpu-check LOG_FOLDER"
}
