#!/usr/bin/env bash
# Inside isolated.sh: makes two machines that a veth pair joins, and runs a launcher on the first.
# The launcher reaches them through this script, as it would through ssh.
#   two_machines.sh start COMMAND...     two_machines.sh ADDRESS WORD...
set -euo pipefail

if [[ $1 != start ]]; then
  # UCX lists the interfaces in /sys, which shows those of the namespace that mounted it.
  exec nsenter --net="/dev/shm/$1" unshare --uts --mount bash -ec \
    "hostname machine-${1##*.}; mount -t sysfs sysfs /sys; ${*:2}"
fi
shift

for end in 1 2; do
  touch "/dev/shm/10.0.0.$end"
  unshare --net="/dev/shm/10.0.0.$end" ip link set lo up
done
on() { nsenter --net="/dev/shm/10.0.0.$1" "${@:2}"; }
on 1 ip link add wire type veth peer name wire netns /dev/shm/10.0.0.2
for end in 1 2; do
  on "$end" ip address add "10.0.0.$end/24" dev wire
  on "$end" ip link set wire up
done
# The kernel may take a second to report the link, and until then UCX passes over it.
for end in 1 2; do
  until [[ $(on "$end" ip link show wire) == *"state UP"* ]]; do sleep 0.1; done
done

status=0
"$0" 10.0.0.1 "${@@Q}" || status=$?
on 2 cat /proc/net/dev | awk '$1 == "wire:" { print "bytes over the wire:", $2 }'
exit "$status"
