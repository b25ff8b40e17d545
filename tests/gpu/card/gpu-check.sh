#!/usr/bin/env bash
# Tests and times Tenon on this machine's GPU. It needs no network, Java or compiler.
set -uo pipefail
export LC_ALL=C

here=$(dirname -- "$(readlink -f -- "${BASH_SOURCE[0]}")")

usage() {
  cat <<'TEXT'
usage: gpu-check [OPTIONS] LOG_FOLDER

Prints the doctor's report, runs the op table on the GPU with and without cuDNN, trains LeNet, and
times four networks beside PyTorch. It exits with 0 only if nothing failed.

  --quick        a few ops, one batch of LeNet, and short timings without resnet50
  --ops "A B"    only these rows of the op table
  --jobs N       processes at once, each of which takes up to 1 GB of the card (default: the cores,
                 up to 16)
  --seconds N    the time limit; work left undone counts as failed (default: 540)

PYTHON names the interpreter that has PyTorch. TENON_CUDA_PATH says where CUDA is, if need be.
TEXT
}

misuse() {
  echo "gpu-check: $* (see --help)" >&2
  exit 2
}

quick=false ops="" logs="" limit=540
jobs=$(($(nproc) < 16 ? $(nproc) : 16))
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

networks=(mlp lenet resnet20 resnet50) round_seconds=0.5
if $quick; then
  networks=(mlp lenet resnet20) round_seconds=0.1
  ops=${ops:-tanh softmax sgd_update convolution}
fi

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
export TENON_CACHE_DIR=${TENON_CACHE_DIR:-$scratch/cache}
# Each of these would change what is being tested.
unset TENON_TF32 TENON_CUDNN TENON_GPU_FALLBACK TENON_VERIFY TENON_PROFILE

readonly skipped=77 timed_out=124
deadline=$limit failures=0 summary=()

# limited COMMAND...: stops it at the deadline.
limited() {
  ((SECONDS < deadline)) || return "$timed_out"
  timeout --foreground --kill-after 5 "$((deadline - SECONDS))" "$@"
}

# run PROGRAM ARGUMENTS...: one of this folder's.
run() {
  LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} limited "$here/bin/$1" "${@:2}"
}

# conclude ok|skipped|FAILED TEXT
conclude() {
  [[ $1 != FAILED ]] || ((++failures))
  summary+=("$(printf '%-8s%s' "$1" "$2")")
}

finish() {
  printf '%s\n' "" "Summary" "${summary[@]}" | tee "$logs/summary.txt"
  echo "The logs are in $logs."
  exit $((failures > 0))
}

check_doctor() {
  run tenon doctor --verbose &>"$logs/doctor.txt"
  if ! run tenon doctor; then
    conclude FAILED "doctor: no GPU works, so nothing else ran"
    finish
  fi
  conclude ok "doctor"
  run tenon doctor --json >"$logs/doctor.json"
  if ! grep -q '"convolution": "cuDNN ' "$logs/doctor.json"; then
    conclude skipped "cuDNN: it is not in use, so nothing below tests it"
  fi
  if run tenon selftest gpu &>"$logs/selftest.txt"; then
    conclude ok "self-test"
  else
    conclude FAILED "self-test: see selftest.txt"
  fi
}

# check_row CUDNN OP
check_row() {
  local status=0
  TENON_CUDNN=$1 TENON_TEST_TARGETS=gpu TENON_THREADS=1 run tenon_tests '[table]' -c "$2" \
    &>"$scratch/row-$1-$2.log" || status=$?
  echo "$status" >"$scratch/row-$1-$2.status"
}

check_table() {
  local op cudnn
  for op in "${rows[@]}"; do
    for cudnn in 1 0; do
      while (($(jobs -rp | wc -l) >= jobs)); do wait -n; done
      check_row "$cudnn" "$op" &
    done
  done
  wait
}

conclude_table() {
  local op status failed=() late=() title="op table with TENON_CUDNN=$1"
  for op in "${rows[@]}"; do
    status=$(<"$scratch/row-$1-$op.status")
    echo "== $op: status $status"
    cat "$scratch/row-$1-$op.log"
    case $status in
      0) ;;
      "$timed_out") late+=("$op") ;;
      *) failed+=("$op") ;;
    esac
  done >>"$logs/table.txt"
  ((${#failed[@]} == 0)) || conclude FAILED "$title: ${failed[*]}"
  ((${#late[@]} == 0)) || conclude FAILED "$title: no time was left for: ${late[*]}"
  ((${#failed[@]} + ${#late[@]})) || conclude ok "$title: ${#rows[@]} of ${#all_ops[@]} ops"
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
  local network tf32 status=0 simulated=() failed=()
  for network in "${networks[@]}"; do
    for tf32 in 0 1; do
      times[$network $tf32]=$(TENON_TF32=$tf32 run tenon_time_network "$network" "$round_seconds" \
        2>>"$logs/times.txt")
      status=$?
      ((status != skipped)) || { simulated+=("$network") && break; }
      ((status == 0)) || failed+=("$network (TF32 $tf32, status $status)")
    done
  done
  ((${#failed[@]} == 0)) || conclude FAILED "Tenon's steps: ${failed[*]}: see times.txt"
  if ((${#simulated[@]})); then
    conclude skipped "times: the GPU is simulated; these took one small step: ${simulated[*]}"
    return 1
  fi
  ((${#failed[@]})) || conclude ok "Tenon's times"
}

time_pytorch() {
  local python=${PYTHON:-python3}
  : >"$logs/pytorch.txt"
  if ! command -v "$python" >/dev/null; then
    conclude skipped "PyTorch's times: there is no $python"
    return
  fi
  limited "$python" -B "$here/pytorch/time_pytorch.py" cuda "$round_seconds" "${networks[@]}" \
    &>"$logs/pytorch.txt"
  case $? in
    0) conclude ok "the times of $(grep -m1 '^PyTorch ' "$logs/pytorch.txt")" ;;
    "$skipped") conclude skipped "PyTorch's times: $(tail -n1 "$logs/pytorch.txt")" ;;
    *) conclude FAILED "PyTorch's times: see pytorch.txt" ;;
  esac
}

print_times() {
  local network tf32 theirs layout switch=(off on) format='%-10s%-6s%10s%12s  %s\n'
  # shellcheck disable=SC2059 # the heading and the rows share it
  printf "\nMilliseconds of a training step\n$format" network TF32 Tenon PyTorch "its layout"
  for network in "${networks[@]}"; do
    for tf32 in 0 1; do
      read -r _ _ theirs layout < <(grep "^$network $tf32 " "$logs/pytorch.txt")
      # shellcheck disable=SC2059
      printf "$format" "$network" "${switch[tf32]}" "${times[$network $tf32]:--}" "${theirs:--}" \
        "$layout"
    done
  done
}

check_doctor
mapfile -t all_ops < <(run tenon ops | sed 's/(.*//')
read -ra rows <<<"${ops:-${all_ops[*]}}"
for op in "${rows[@]}"; do
  [[ " ${all_ops[*]} " == *" $op "* ]] || misuse "there is no op '$op'"
done
((${#rows[@]})) || conclude FAILED "no op was listed"

# The last third of the time is kept for the timings, which need an idle card.
deadline=$((limit * 2 / 3))
echo "Running ${#rows[@]} ops twice, in $jobs processes, and LeNet."
check_table &
if $quick; then check_lenet_briefly; else check_lenet; fi
wait
: >"$logs/table.txt"
conclude_table 1
conclude_table 0

deadline=$limit
echo "Timing ${networks[*]}."
declare -A times
: >"$logs/times.txt"
if time_tenon; then
  time_pytorch
  print_times | tee -a "$logs/times.txt"
fi
finish
