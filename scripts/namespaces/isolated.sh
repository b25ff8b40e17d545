#!/usr/bin/env bash
# Runs a command on a machine of its own that has only a loopback interface, because MPI's
# launchers and Gloo listen on every address. Whatever it starts ends with it.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

as_root=()
((EUID == 0)) || as_root=(--map-root-user)

# shellcheck disable=SC2016 # the inner shell expands these
exec unshare "${as_root[@]}" --net --uts --ipc --pid --mount-proc --kill-child bash -ec '
  ip link set lo up
  hostname localhost
  mount -t tmpfs tmpfs /dev/shm
  # Not exec: process 1 would ignore the signals that it has no handler for.
  "$@" <&0 &
  wait $!' isolated "$@"
