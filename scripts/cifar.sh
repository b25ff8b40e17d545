# shellcheck shell=bash
# Sourced by ./run: the samples that use DJL's own datasets and networks, CIFAR-10 and the detector.

zoo=${build:?}/java/zoo

# These jars bring the DJL of their own version.
zoo_classpath() { printf '%s\n' "${jars:?}/tenon-djl.jar:$jars/tenon-core.jar:$(<"$zoo/classpath.txt")"; }

# build_zoo_program NAME SOURCE...: as build_program, on that class path.
build_zoo_program() (
  resolve_jars "${root:?}/samples/zoo-jars.xml" "$zoo"
  # shellcheck disable=SC2317  # build_program calls it.
  classpath() { zoo_classpath; }
  build_program "$@"
)

build_cifar() { build_zoo_program cifar10 "$root"/samples/cifar10/*.java; }

build_detector() {
  build_zoo_program ssd "$root"/samples/{resnet50/ssd/*,resnet50/ResNet50,hub/Hub}.java
}

# run_zoo_program BUILDER NAME MAIN [ARGUMENT...]
run_zoo_program() {
  need engine java
  exclusively "$1"
  exec java -cp "$build/java/$2:$(zoo_classpath)" "${@:3}"
}

run_cifar() { run_zoo_program build_cifar cifar10 TrainCifar10 "$@"; }

run_detect() { run_zoo_program build_detector ssd Detect "$@"; }

test_zoo_samples() {
  exclusively build_cifar
  exclusively build_detector
  say "testing the CIFAR-10 and detector samples"
  TENON_BUILD=$build TENON_CLASSPATH=$(zoo_classpath) \
    PYTHONPATH=$root/tests/gpu/engine:$root/tests/support \
    python3 -B -m unittest discover --start-directory "$root/tests/samples/zoo"
}
