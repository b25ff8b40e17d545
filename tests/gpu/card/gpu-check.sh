#!/usr/bin/env bash
# Tests and times Tenon on this machine's GPU. It needs no network, Java or compiler.
set -uo pipefail
export LC_ALL=C

here=$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")

usage() {
  cat <<'TEXT'
usage: gpu-check [OPTIONS] LOG_FOLDER

Checks Tenon on the GPU, with the most telling checks first, and times six networks beside PyTorch.
Each result goes to LOG_FOLDER/report.txt as soon as it is known, so the run may be cut short. It
exits with 0 only if nothing failed.

  --quick        a few ops, one batch of LeNet, and short timings of three small networks
  --ops "A B"    only these rows of the op table
  --jobs N       processes that share the op table, each of which takes up to 1 GB of the card
                 (default: the cores, up to 4)
  --seconds N    the time limit; checks left undone count as failed (default: 540)

PYTHON names the interpreter that has PyTorch. TENON_CUDA_PATH says where CUDA is, if need be.
TEXT
}

misuse() {
  echo "gpu-check: $* (see --help)" >&2
  exit 2
}

quick=false ops="" logs="" limit=540
jobs=$(($(nproc) < 4 ? $(nproc) : 4))
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --quick) quick=true ;;
    --ops | --jobs | --seconds)
      (($# > 1)) || misuse "$1 needs a value"
      [[ $1 == --ops || $2 =~ ^[1-9][0-9]{0,5}$ ]] || misuse "$1 takes a positive number, not '$2'"
      case $1 in
        --ops) ops=$2 ;;
        --jobs) jobs=$2 ;;
        --seconds) limit=$2 ;;
      esac
      shift
      ;;
    -*) misuse "unknown option '$1'" ;;
    *)
      [[ -z $logs ]] || misuse "unexpected argument '$1'"
      logs=$1
      ;;
  esac
  shift
done
[[ -n $logs ]] || misuse "name a folder for the logs"
mkdir -p -- "$logs"
[[ -d $logs && -w $logs ]] || misuse "cannot write to '$logs'"

# These reach every library and most kinds of kernel.
telling=(convolution matmul linear batch_norm_train max_pool softmax add sum adam_update)
networks=(resnet50-imagenet bert mlp lenet resnet20 resnet50) round_seconds=0.3
arithmetics=(float32 TF32 16-bit)
declare -A batches=([mlp]=128 [lenet]=128 [resnet20]=32 [resnet50]=32 [resnet50-imagenet]=64 [bert]=32)
if $quick; then
  networks=(mlp lenet resnet20) round_seconds=0.1
  ops=${ops:-tanh softmax sgd_update convolution}
fi

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
export TENON_CACHE_DIR=${TENON_CACHE_DIR:-$scratch/cache}
# Each of these would change what is being tested.
unset TENON_TF32 TENON_CUDNN TENON_TENSOR_CORES TENON_GPU_FALLBACK TENON_VERIFY TENON_PROFILE \
  TENON_MIXED_FLOAT16

readonly skipped=77 timed_out=124
deadline=$limit report=$logs/report.txt launcher=()
rm -f "$logs"/{report,table-*,sanitizer,verify,times,pytorch}.txt

# limited COMMAND...: stops it at the deadline.
limited() {
  ((SECONDS < deadline)) || return "$timed_out"
  timeout --foreground --kill-after 5 "$((deadline - SECONDS))" "$@"
}

# run PROGRAM ARGUMENTS...: one of this folder's.
run() {
  LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} limited "${launcher[@]}" "$here/bin/$1" "${@:2}"
}

note() { printf '%s\n' "$@" | tee -a "$report"; }

# conclude ok|skipped|FAILED TEXT
conclude() { note "$(printf '%-8s%s' "$1" "$2")"; }

# Adds what a reader of the report would otherwise have to ask for.
quote() { head -n 12 | cut -c 1-200 | sed 's/^/          /' | tee -a "$report"; }

finish() {
  local failures
  failures=$(grep -c '^FAILED' "$report")
  note "" "Checks that failed: $failures"
  echo "To tell of this run, paste $report. The logs are beside it."
  exit $((failures > 0))
}

check_doctor() {
  local status=0
  run tenon doctor --verbose &>"$logs/doctor.txt"
  run tenon doctor >"$scratch/doctor" 2>/dev/null || status=$?
  note "$(<"$scratch/doctor")" ""
  if ((status != 0)); then
    conclude FAILED "doctor: no GPU works, so nothing else ran"
    finish
  fi
  run tenon doctor --json >"$logs/doctor.json" 2>/dev/null
  if grep -qE '": "failed: |cuDNN is off' "$logs/doctor.json"; then
    conclude FAILED "doctor: cuDNN or a fast path was turned off, as it says above"
  else
    conclude ok "doctor"
  fi
  uses_cudnn || conclude skipped "cuDNN: it is not in use, so nothing below tests it"
  if run tenon selftest gpu &>"$logs/selftest.txt"; then
    conclude ok "self-test"
  else
    conclude FAILED "self-test: see selftest.txt"
    tail -n 12 "$logs/selftest.txt" | quote
  fi
}

uses_cudnn() { grep -q '"convolution": "cuDNN ' "$logs/doctor.json"; }

# card_figure KEY FILE: of the first card in the doctor's JSON.
card_figure() { sed -n "s/^ *\"$1\": \([0-9]*\),*\$/\1/p" "$2" | head -n 1; }

# run_rows LOG OP...: in one process. A row that fails may have left the card unusable, so another
# process then takes the rest.
run_rows() {
  local log=$1 op left=("${@:2}") waiting
  : >"$log"
  while ((${#left[@]})); do
    TENON_TEST_ROWS=${left[*]} TENON_TEST_TARGETS=gpu TENON_THREADS=1 \
      run tenon_tests '[table]' --abort &>>"$log" || echo "process ended with status $?" >>"$log"
    waiting=()
    for op in "${left[@]}"; do
      grep -qx "row $op started" "$log" || waiting+=("$op")
    done
    ((${#waiting[@]} < ${#left[@]})) || break
    left=("${waiting[@]}")
  done
}

# conclude_rows TITLE LOG OP...
conclude_rows() {
  local title=$1 log=$2 op failed=() undone=()
  for op in "${@:3}"; do
    if ! grep -qx "row $op started" "$log"; then
      undone+=("$op")
    elif ! grep -qx "row $op passed" "$log"; then
      failed+=("$op")
    fi
  done
  if ((${#failed[@]} + ${#undone[@]})) || grep -q '^process ended' "$log"; then
    conclude FAILED "$title: see ${log##*/}"
    {
      ((${#failed[@]} == 0)) || echo "failed or cut off: ${failed[*]}"
      ((${#undone[@]} == 0)) || echo "not started: ${#undone[@]} ops"
      grep -A 4 -E '^with message|^process ended' "$log"
    } | quote
  elif grep -qE 'slower path|without cuDNN' "$log"; then
    conclude FAILED "$title: the rows passed, but on a fallback"
    grep -E 'slower path|without cuDNN' "$log" | quote
  else
    conclude ok "$title ($(($# - 2)) of ${#all_ops[@]} ops)"
  fi
}

# check_rows NAME TITLE OP...: deals them out among the processes.
check_rows() {
  local log=$logs/table-$1.txt title=$2 rows=("${@:3}") job index share workers=()
  ((${#rows[@]})) || return 0
  for ((job = 0; job < jobs && job < ${#rows[@]}; ++job)); do
    share=()
    for ((index = job; index < ${#rows[@]}; index += jobs)); do share+=("${rows[index]}"); done
    run_rows "${log%.txt}.$job.txt" "${share[@]}" &
    workers+=($!)
  done
  wait "${workers[@]}"
  cat "${log%.txt}".*.txt >"$log" && rm "${log%.txt}".*.txt
  conclude_rows "$title" "$log" "${rows[@]}"
}

check_cudnn_ran() {
  local runs self_tests
  uses_cudnn && grep -qsx "row convolution passed" "$logs/table-telling.txt" || return 0
  runs=$(card_figure cudnn_runs "$logs/table-telling.txt")
  self_tests=$(card_figure cudnn_runs "$logs/doctor.json")
  if ((runs > self_tests)); then
    conclude ok "cuDNN ran $((runs - self_tests)) of that row's convolutions"
  else
    conclude FAILED "cuDNN ran none of that row's convolutions"
  fi
}

# train ARITHMETIC NETWORK BATCH SECONDS: as in PyTorch's runs, 16-bit allows TF32 for the rest.
train() {
  case $1 in
    float32) TENON_TF32=0 run tenon_time_network "${@:2}" ;;
    TF32) TENON_TF32=1 run tenon_time_network "${@:2}" ;;
    16-bit) TENON_TF32=1 run tenon_time_network "${@:2}" mixed ;;
  esac
}

# Real networks reach the kernels for large and even shapes, which few rows do.
check_steps() {
  local network arithmetic failed=() verified=(resnet20 resnet50-imagenet)
  ! $quick || verified=(lenet)
  for network in "${verified[@]}"; do
    for arithmetic in "${arithmetics[@]}"; do
      TENON_VERIFY=1 train "$arithmetic" "$network" 4 0 &>>"$logs/verify.txt" ||
        failed+=("$network ($arithmetic, status $?)")
    done
  done
  if ((${#failed[@]})) || grep -q 'slower path' "$logs/verify.txt"; then
    conclude FAILED "steps beside the CPU: ${failed[*]}"
    quote <"$logs/verify.txt"
  else
    conclude ok "each kernel of a step agrees with the CPU: ${verified[*]}"
  fi
}

check_memory_accesses() {
  local tool launcher
  if ! tool=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer); then
    conclude skipped "compute-sanitizer: it is not installed"
    return
  fi
  # Tenon handles some refusals by the driver, so those are not errors.
  launcher=("$tool" --tool memcheck --error-exitcode 1 --report-api-errors no)
  if TENON_GPU_MEMORY_CACHE=0 run tenon selftest gpu &>"$logs/sanitizer.txt" &&
    TENON_GPU_MEMORY_CACHE=0 run tenon_time_network lenet 4 0 &>>"$logs/sanitizer.txt" &&
    TENON_GPU_MEMORY_CACHE=0 TENON_TF32=1 run tenon_time_network resnet20 4 0 &>>"$logs/sanitizer.txt"; then
    conclude ok "compute-sanitizer finds no bad access in the self-test, lenet or resnet20"
  else
    conclude FAILED "compute-sanitizer, with status $?: see sanitizer.txt"
    grep '^=====' "$logs/sanitizer.txt" | quote
  fi
}

# lenet ARGUMENTS...: without its times, which mean nothing beside other work.
lenet() { run lenet "$@" 2>&1 | sed -E 's/  [0-9.]+ s$//'; }

# holds CONDITION A [B]: for real numbers.
holds() {
  [[ "$2 ${3:-0}" =~ ^[0-9.]+\ [0-9.]+$ ]] && awk -v a="$2" -v b="${3:-0}" "BEGIN { exit !($1) }"
}

check_lenet() {
  local accuracy
  if lenet --device gpu --data "$here/digits" >"$logs/lenet.txt" &&
    accuracy=$(sed -n 's/^test accuracy: //p' "$logs/lenet.txt") && holds "a >= 0.95" "$accuracy"; then
    conclude ok "LeNet reached a test accuracy of $accuracy"
  else
    conclude FAILED "LeNet did not reach a test accuracy of 0.95: see lenet.txt"
  fi
}

# The second epoch's loss follows from the first one's gradients.
check_lenet_briefly() {
  local device losses=() status=0
  : >"$logs/lenet.txt"
  for device in gpu cpu; do
    lenet --device "$device" --data "$here/few-digits" --epochs 2 >"$scratch/lenet" || status=$?
    cat "$scratch/lenet" >>"$logs/lenet.txt"
    losses+=("$(awk '/^epoch 2/ { print $5 }' "$scratch/lenet")")
  done
  if ((status == 0)) && holds "a - b < 0.001 && b - a < 0.001" "${losses[@]}"; then
    conclude ok "LeNet's second loss is ${losses[0]}, and ${losses[1]} on the CPU"
  else
    conclude FAILED "LeNet's second loss is not the CPU's: see lenet.txt"
  fi
}

# Fills `times`, and fails if the GPU is the simulated one.
time_tenon() {
  local network arithmetic status failed=()
  for network in "${networks[@]}"; do
    for arithmetic in "${arithmetics[@]}"; do
      times[$network $arithmetic]=$(train "$arithmetic" "$network" \
        "${batches[$network]}" "$round_seconds" 2>>"$logs/times.txt")
      status=$?
      if ((status == skipped)); then
        conclude skipped "times: the GPU is simulated"
        return 1
      fi
      echo "$network $arithmetic ${times[$network $arithmetic]}" >>"$logs/times.txt"
      ((status == 0)) || failed+=("$network ($arithmetic, status $status)")
    done
  done
  ((${#failed[@]} == 0)) || conclude FAILED "Tenon's steps: ${failed[*]}: see times.txt"
  ((${#failed[@]})) || conclude ok "Tenon's times"
}

time_pytorch() {
  local python=${PYTHON:-python3} network requests=()
  : >"$logs/pytorch.txt"
  if ! command -v "$python" >/dev/null; then
    conclude skipped "PyTorch's times: there is no $python"
    return
  fi
  for network in "${networks[@]}"; do requests+=("$network:${batches[$network]}"); done
  limited "$python" -B "$here/pytorch/time_pytorch.py" cuda "$round_seconds" "${requests[@]}" \
    &>"$logs/pytorch.txt"
  case $? in
    0) conclude ok "the times of $(grep -m1 '^PyTorch ' "$logs/pytorch.txt")" ;;
    "$skipped") conclude skipped "PyTorch's times: $(tail -n1 "$logs/pytorch.txt")" ;;
    "$timed_out") conclude skipped "some of PyTorch's times: allow more --seconds" ;;
    *) conclude FAILED "PyTorch's times: see pytorch.txt" ;;
  esac
}

table_row() { note "$(printf '%-19s%6s  %-11s%10s%12s  %s' "$@")"; }

print_times() {
  local network arithmetic theirs layout
  note "" "Milliseconds of a training step"
  table_row network batch arithmetic Tenon PyTorch "its layout"
  for network in "${networks[@]}"; do
    for arithmetic in "${arithmetics[@]}"; do
      read -r _ _ theirs layout < <(grep "^$network $arithmetic " "$logs/pytorch.txt")
      table_row "$network" "${batches[$network]}" "$arithmetic" \
        "${times[$network $arithmetic]:--}" "${theirs:--}" "$layout"
    done
  done
}

# Each op waits for the card here, so the sum exceeds a step's time.
profile_large_networks() {
  local network
  for network in resnet50-imagenet bert; do
    holds_word "$network" "${networks[@]}" || continue
    TENON_TF32=1 TENON_PROFILE=$logs/profile-$network.json run tenon_time_network "$network" \
      "${batches[$network]}" "$round_seconds" 2>"$logs/profile-$network.txt" >/dev/null || continue
    note "" "Where $network spends its time in TF32"
    quote <"$logs/profile-$network.txt"
  done
}

# holds_word WORD WORDS...
holds_word() { [[ " ${*:2} " == *" $1 "* ]]; }

mapfile -t all_ops < <(run tenon ops | sed 's/(.*//')
((${#all_ops[@]})) || { conclude FAILED "Tenon does not start here" && finish; }
read -ra chosen <<<"${ops:-${all_ops[*]}}"
first=() plain=() others=()
for op in "${chosen[@]}"; do
  holds_word "$op" "${all_ops[@]}" || misuse "there is no op '$op'"
  if holds_word "$op" "${telling[@]}"; then first+=("$op"); else others+=("$op"); fi
  ! holds_word "$op" convolution transposed_convolution linear || plain+=("$op")
done

check_doctor
# The last third of the time is kept for the timings, which need an idle card.
deadline=$((limit * 2 / 3))
if $quick; then check_lenet_briefly; else check_lenet; fi
check_rows telling "the most telling rows of the op table" "${first[@]}"
check_cudnn_ran
check_steps
TENON_CUDNN=0 TENON_TENSOR_CORES=0 check_rows plain "without cuDNN or tensor cores" "${plain[@]}"
check_rows others "the rest of the op table" "${others[@]}"
check_memory_accesses

deadline=$limit
if (($(card_figure bytes "$logs/doctor.json") < 36 << 30)); then
  batches["resnet50-imagenet"]=32 batches[bert]=8
fi
declare -A times
if time_tenon; then
  time_pytorch
  print_times
  profile_large_networks
fi
finish
