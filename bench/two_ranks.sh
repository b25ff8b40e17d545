#!/usr/bin/env bash
# Inside isolated.sh: starts a worker as two ranks, each on one core. Rank 0 talks to the driver, and
# calls each of rank 1's steps through a pipe, so that rank 1 takes no CPU time between turns.
#   two_ranks.sh mpi|gloo CORE CORE COMMAND...
set -euo pipefail

first=(taskset -c "$2" "${@:4}")
second=(taskset -c "$3" "${@:4}")
export BENCH_STEPS_PIPE=/dev/shm/steps
mkfifo "$BENCH_STEPS_PIPE"

if [[ $1 == mpi ]]; then
  exec mpirun.mpich -n 1 "${first[@]}" : -n 1 "${second[@]}"
fi
export WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500 GLOO_SOCKET_IFNAME=lo
RANK=1 "${second[@]}" &
RANK=0 exec "${first[@]}"
