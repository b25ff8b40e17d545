# shellcheck shell=bash
# Sourced by ./run: holding this tree against each release in tests/compatibility/releases.txt.

# unpack_release VERSION COMMIT: puts its sources and jars into build/releases/VERSION.
unpack_release() {
  local folder=${build:?}/releases/$1
  [[ ! -d $folder ]] || return 0
  if ! git -C "${root:?}" cat-file -e "$2^{commit}" 2>/dev/null; then
    say "skipped: the programs and the Java API of $1, as this copy lacks commit $2;" \
      "in a shallow clone, run: git fetch --unshallow"
    return
  fi
  say "building the jars of release $1"
  rm -rf "$folder.part"
  mkdir -p "$folder.part"
  git -C "$root" archive "$2" | tar -xf - -C "$folder.part"
  maven_on "$folder.part/java/pom.xml" --quiet -Dmaven.test.skip=true package >&2
  mv "$folder.part" "$folder"
}

build_release_library() {
  [[ -d $1 && ! -f $1/build/lib/libtenon.so ]] || return 0
  say "building the library of release ${1##*/}"
  TENON_WERROR=OFF cmake -S "$1" --preset release --log-level=WARNING -DTENON_BUILD_TESTS=OFF >&2
  compile "$1/build" tenon
}

# prepare_releases [1]: with 1, each release's native library too.
prepare_releases() {
  local version commit
  while read -r version commit <&3; do
    unpack_release "$version" "$commit"
    [[ -z $1 ]] || build_release_library "$build/releases/$version"
  done 3<"$root/tests/compatibility/releases.txt"
  resolve_jars "$root/tests/compatibility/japicmp.xml" "$build/java/japicmp"
  resolve_jars "$root/samples/zoo-jars.xml" "${zoo:?}"
}

# With --all, the packages are tested in place of this machine's own build.
test_compatibility() {
  local all new_jars new_library
  all=$(read_all_flag test-compatibility "$@")
  ! is_mac || die "test-compatibility needs Linux, as release 0.1.0 does not build on macOS"
  export DJL_OFFLINE=true
  need engine samples java python
  if [[ $all ]]; then
    package_all
    new_jars=$(printf '%s:' "$root"/dist/tenon-{djl,core}-*[0-9].jar "$root"/dist/dependencies/*.jar)
    new_library=${staged:?}/libraries/linux-$(uname -m | sed s/x86_64/amd64/)/libtenon.so
  else
    exclusively build_classpath
    new_jars=$(classpath)
    new_library=${library:?}
  fi
  exclusively prepare_releases "$all"
  TENON_CLASSPATH=${new_jars%:} TENON_LIBRARY=$new_library \
    TENON_TEST_JAPICMP=$(<"$build/java/japicmp/classpath.txt") \
    python3 "$root/tests/compatibility/test_releases.py" -v
}
