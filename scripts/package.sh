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

# stage_native PLATFORM NAME: builds, installs into build/package/NAME, and packs that.
stage_native() {
  local folder kind=tar.gz
  folder=$(folder_of "$1")
  build_for "$1" tenon_cli
  # Only macOS and musl, for which NVIDIA has no CUDA, go without.
  if [[ $1 != mac-* && $1 != *-musl-* ]] &&
    ! grep -qiE '^USE_CUDA:BOOL=(ON|TRUE|YES|1)$' "$folder/CMakeCache.txt"; then
    die "$folder has USE_CUDA off, but its package supports the GPU;" \
      "run: cmake --preset $(preset_of "$1") -DUSE_CUDA=ON"
  fi
  cmake --install "$folder" --prefix "$staged/$2" --strip >/dev/null
  if [[ $1 == windows-* ]]; then
    kind=zip
    llvm-dlltool -m i386:x86-64 -d "$staged/$2/lib/tenon.def" -D tenon.dll -l "$staged/$2/lib/tenon.lib"
  fi
  archive "$2" "$2.$kind"
  mkdir -p "$staged/libraries/$1"
  find "$staged/$2" \( -name libtenon.so -o -name libtenon.dylib -o -name tenon.dll \) \
    -exec cp {} "$staged/libraries/$1" \;
}

# Maven, with the packaged libraries and none of this machine's own.
maven_for_release() {
  maven -Dmaven.test.skip=true -Dtenon.native.dir="$build/none" "$@"
}

# The jars, around the very libraries that the C archives hold.
stage_jars() {
  local dependencies
  say "building the jars with Maven"
  rm -rf "$root"/java/*/target
  maven_for_release --quiet --activate-profiles release package >&2
  cp "$root"/java/*/target/tenon-*.jar "$staged/dist"
  IFS=: read -ra dependencies <<<"$(<"$root/java/djl/target/classpath.txt")"
  mkdir "$staged/dist/dependencies"
  cp "${dependencies[@]}" "$staged/dist/dependencies"
}

stage_notebook() {
  local folder=$staged/$1
  mkdir -p "$folder"/{jars,digits}
  resolve_picture_jars
  cp "$(<"${picture_jars:?}/classpath.txt")" "$folder/jars"
  cp "$root"/samples/notebook/*.{ipynb,py} "$root"/{LICENSE,NOTICE} "$folder"
  cp "$staged"/dist/tenon-{core,djl}-*[0-9].jar "$staged"/dist/dependencies/*.jar "$folder/jars"
  cp "$root"/samples/data/*-ubyte.gz "$folder/digits"
}

# dist/ is replaced only once all of the new one is there.
make_packages() {
  local name platform
  name=tenon-$(version)
  rm -rf "$staged"
  mkdir -p "$staged/dist"
  for platform in "${platforms[@]:?}"; do
    stage_native "$platform" "$name-$platform"
  done
  stage_jars
  stage_notebook "$name-notebook"
  archive "$name-notebook" "$name-notebook.zip"
  cp -r "$root"/{CHANGELOG.md,LICENSE,NOTICE,licenses} "$staged/dist"
  rm -rf "$root/dist"
  mv "$staged/dist" "$root/dist"
}

package_all() {
  need java
  need_cross_compilers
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
