# shellcheck shell=bash
# Sourced by ./run: the sample that embeds sentences with an ONNX model.

embed_jars=${build:?}/java/embed-jars

embed_classpath() { printf '%s\n' "${jars:?}/tenon-djl.jar:$jars/tenon-core.jar:$(<"$embed_jars/classpath.txt")"; }

build_embedder() (
  resolve_jars "${root:?}/samples/embed/jars.xml" "$embed_jars"
  # shellcheck disable=SC2317  # build_program calls it.
  classpath() { embed_classpath; }
  build_program embed "$root"/samples/{embed/Embed,hub/Hub}.java
)

# Sets the array `embedder` to the command that starts the sample.
prepare_embedder() {
  need engine java
  exclusively build_embedder
  embedder=(java -cp "$build/java/embed:$(embed_classpath)" Embed)
}

run_embed() {
  local embedder
  prepare_embedder
  exec "${embedder[@]}" "$@"
}

model_step_embed() {
  local embedder
  need venv
  prepare_embedder
  venv embed "$root/samples/embed/requirements.txt"
  DJL_OFFLINE=true "$build/venv/embed/bin/python" "$root/samples/embed/compare.py" "${embedder[@]}"
}
