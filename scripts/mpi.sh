# shellcheck shell=bash
# Sourced by ./run: the tests of jobs of several processes, under real MPI launchers.

# Launchers listen on every address, so without a namespace none is started.
no_namespaces="this machine refuses to make a network namespace, outside which no launcher is run"

has_namespaces() { "${root:?}/scripts/namespaces/isolated.sh" true; }

need_namespaces() {
  need iproute2
  has_namespaces || die "$no_namespaces"
}

build_mpi_tests() {
  build_demo
  build_program mpi "$root"/tests/mpi/*.java
}

# test_mpi [--all]
test_mpi() {
  local all
  all=$(read_all_flag test-mpi "$@")
  export DJL_OFFLINE=true
  need iproute2
  if ! has_namespaces; then
    say "skipped: $no_namespaces"
    return
  fi
  need engine java python openmpi-bin mpich
  exclusively build_mpi_tests
  if [[ $all ]]; then
    need venv
    venv mpi "$root/tests/mpi/requirements.txt"
    exclusively build_targets tenon_sim
    export TENON_MPI_WHEEL=${build:?}/venv/mpi TENON_SIM=$build/sim
  fi
  TENON_LIBRARY=${library:?} TENON_CLASSPATH=$build/java/mpi:$(classpath) \
    PYTHONPATH=$root/tests/support python3 -m unittest discover -v -s "$root/tests/mpi"
}
