# shellcheck shell=bash
# Sourced by ./run: filling dist/, and trying what is in it from outside the checkout.

staged=${build:?}/package

version() { sed -n 's/^project(tenon VERSION \([0-9.]*\).*/\1/p' "${root:?}/CMakeLists.txt"; }

# archive FOLDER FILE: packs a folder of build/package into its dist, as the file's name says.
archive() {
  local how=(czf "dist/$2")
  [[ $2 != *.zip ]] || how=(cf "dist/$2" --format=zip)
  cmake -E chdir "$staged" cmake -E tar "${how[@]}" "$1"
}

# stage_native PRESET FOLDER NAME: builds, and installs into build/package/NAME.
stage_native() {
  configure "$1"
  if ! grep -qiE '^USE_CUDA:BOOL=(ON|TRUE|YES|1)$' "$2/CMakeCache.txt"; then
    die "$2 has USE_CUDA off, but packages support the GPU; run: cmake --preset $1 -DUSE_CUDA=ON"
  fi
  compile "$2" tenon_cli
  cmake --install "$2" --prefix "$staged/$3" --strip >/dev/null
}

# stage_jars LINUX WINDOWS: the jars, around the very libraries that the C archives hold.
stage_jars() {
  local library dependencies
  library=$(find "$staged/$1" -name libtenon.so)
  say "building the jars with Maven"
  rm -rf "$root"/java/*/target
  maven --quiet --activate-profiles release -Dmaven.test.skip=true \
    -Dtenon.native.dir="${library%/*}" -Dtenon.windows.dir="$staged/$2/bin" package >&2
  cp "$root"/java/*/target/tenon-*.jar "$staged/dist"
  IFS=: read -ra dependencies <<<"$(<"$root/java/djl/target/classpath.txt")"
  mkdir "$staged/dist/dependencies"
  cp "${dependencies[@]}" "$staged/dist/dependencies"
}

stage_notebook() {
  local folder=$staged/$1
  mkdir -p "$folder"/{jars,digits}
  cp "$root"/samples/notebook/*.{ipynb,py} "$root"/{LICENSE,NOTICE} "$folder"
  cp "$staged"/dist/tenon-{core,djl}-*[0-9].jar "$staged"/dist/dependencies/*.jar "$folder/jars"
  cp "$root"/samples/data/*-ubyte.gz "$folder/digits"
}

# dist/ is replaced only once all of the new one is there.
make_packages() {
  local name linux windows
  name=tenon-$(version)
  linux=$name-linux-$(uname -m | sed s/x86_64/amd64/)
  windows=$name-windows-amd64
  rm -rf "$staged"
  mkdir -p "$staged/dist"
  stage_native release "$build" "$linux"
  stage_native windows "$build/windows" "$windows"
  stage_jars "$linux" "$windows"
  stage_notebook "$name-notebook"
  archive "$linux" "$linux.tar.gz"
  archive "$windows" "$windows.zip"
  archive "$name-notebook" "$name-notebook.zip"
  cp -r "$root"/{LICENSE,NOTICE,licenses} "$staged/dist"
  rm -rf "$root/dist"
  mv "$staged/dist" "$root/dist"
}

package_all() {
  need engine java
  need_mingw
  exclusively make_packages
  say "dist/ holds:"
  (cd "$root/dist" && du -sh -- *) >&2
}

test_packages() {
  local all
  all=$(read_all_flag test-packages "$@")
  export DJL_OFFLINE=true
  need samples venv git
  has pkg-config || need pkgconf
  [[ $(fc-list 2>/dev/null) ]] || need fontconfig fonts-dejavu-core
  need_wine
  package_all
  venv notebook "$root/tests/packages/requirements.txt"
  start_wine
  TENON_TEST_ALL=$all exclusively python3 "$root/tests/packages/test_installed.py" -v
  "$build/venv/notebook/bin/python" "$root/tests/packages/test_notebook.py" -v
}
