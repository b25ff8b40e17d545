# shellcheck shell=bash
# Sourced by ./run: building for each platform that has a package, and testing those builds.

# As the core jar names its folders.
# shellcheck disable=SC2034 # package.sh uses it
platforms=(linux-amd64 linux-aarch64 linux-musl-amd64 mac-aarch64 windows-amd64)

foreign=${build:?}/foreign

# The CMake preset that builds a platform's package.
preset_of() {
  case $1 in
    windows-amd64) echo windows ;;
    *) echo "$1" ;;
  esac
}

folder_of() {
  case $(preset_of "$1") in
    release) echo "$build" ;;
    windows) echo "$build/windows" ;;
    *) echo "$build/platforms/$(preset_of "$1")" ;;
  esac
}

install_zig() {
  local folder=$build/venv/zig
  venv zig "${root:?}/scripts/zig-requirements.txt"
  [[ -x $folder/zig ]] || ln -sf "$folder"/lib/python3*/site-packages/ziglang/zig "$folder/zig"
}

need_cross_compilers() {
  [[ $(uname -s) == Linux ]] || die "the packages are built on Linux, for every platform"
  need engine venv
  need_mingw
  has llvm-dlltool || need llvm
  exclusively install_zig
  exclusively debian_source zlib "$build/zlib"
}

# build_for PLATFORM TARGET...
build_for() {
  say "building for $1"
  configure "$(preset_of "$1")"
  compile "$(folder_of "$1")" "${@:2}"
}

# CI's short check, which makes no library.
check_platforms() {
  need engine venv
  exclusively install_zig
  python3 "$root/tests/platforms/check_sources.py" --zig "$build/venv/zig/zig" \
    --jobs "${CMAKE_BUILD_PARALLEL_LEVEL:-$(cores)}"
}

# conda-forge's copy of CentOS 7's C library.
install_old_glibc() {
  local folder=$foreign/glibc-2.17
  [[ ! -d $folder/x86_64-conda-linux-gnu ]] || return 0
  has micromamba || die "install micromamba, which fetches glibc 2.17 from conda-forge"
  say "installing glibc 2.17 into build/foreign with micromamba"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
    sysroot_linux-64=2.17 >&2
}

install_foreign_systems() {
  install_old_glibc
  debian_root amd64 "$foreign/musl" musl
  debian_root arm64 "$foreign/arm64" libc6 libgcc-s1 libstdc++6 zlib1g openjdk-17-jre-headless
}

build_platform_tests() {
  local platform
  for platform in linux-amd64 linux-aarch64 linux-musl-amd64; do
    build_for "$platform" tenon_cli tenon_samples tenon_tests
  done
}

# test_platforms [TEST...]: the tests are named as for Python's unittest.
test_platforms() {
  [[ $(uname -sm) == "Linux x86_64" ]] || die "test-platforms needs Linux on x86-64"
  export DJL_OFFLINE=true
  has qemu-aarch64 || need qemu-user
  has lld-link || need lld
  need clang-16
  package_all
  exclusively install_foreign_systems
  exclusively build_platform_tests
  (cd "$root/tests/platforms" && python3 -m unittest --verbose "$@")
}
