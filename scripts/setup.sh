# shellcheck shell=bash
# Sourced by ./run: the environment, and the installing of system and Python packages.

build=${root:?}/build

is_mac() { [[ $(uname -s) == Darwin ]]; }

library=$build/lib/libtenon.so
# shellcheck disable=SC2034 # the other scripts use it
! is_mac || library=$build/lib/libtenon.dylib

# Without this, DJL contacts a cloud metadata address as it starts.
export OPT_OUT_TRACKING=true
export PYTHONPYCACHEPREFIX=$build/pycache

# In a plain ASCII locale, a JVM cannot open a path that has any other character in it.
if [[ $(locale charmap 2>/dev/null) == ANSI_X3.4-1968 ]]; then
  export LC_ALL=C.UTF-8
fi

say() { printf 'run: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 1
}

misuse() {
  say "$* (see ./run help)"
  exit 2
}

has() { command -v "$1" >/dev/null; }

cores() { nproc 2>/dev/null || getconf _NPROCESSORS_ONLN; }

packages_for() {
  case $1 in
    engine) echo g++ cmake ninja-build ccache libhwy-dev libspdlog-dev nlohmann-json3-dev libprotozero-dev libeigen3-dev zlib1g-dev catch2 ;;
    java) echo default-jdk-headless maven ;;
    samples) echo zlib1g-dev ;;
    python) echo python3 ;;
    venv) echo python3 python3-venv ;;
    *) echo "$1" ;;
  esac
}

# CMake fetches a pinned release of these where the system has none.
is_fetchable() { [[ $1 =~ ^(libhwy-dev|libspdlog-dev|nlohmann-json3-dev|libprotozero-dev|libeigen3-dev|zlib1g-dev|catch2)$ ]]; }

# A build works without these, only more slowly.
is_optional() { [[ $1 == ccache ]]; }

# Looks for the tool rather than the package where it can, so one installed another way counts.
is_present() {
  case $1 in
    # On macOS, c++, javac and python3 are there even when all that they do is ask to be installed.
    g++) "${CXX:-c++}" --version &>/dev/null ;;
    ninja-build) has ninja ;;
    default-jdk-headless) has javac && { ! is_mac || javac -version &>/dev/null; } ;;
    python3) has python3 && { ! is_mac || python3 -c 'import tomllib' 2>/dev/null; } ;;
    maven) has mvn ;;
    openmpi-bin) has mpirun.openmpi ;;
    mpich) has mpirun.mpich ;;
    iproute2) PATH=$PATH:/usr/sbin:/sbin has ip ;;
    python3-venv) python3 -c 'import ensurepip, venv' 2>/dev/null ;;
    zlib1g-dev) "${CC:-cc}" -E -x c - <<<'#include <zlib.h>' &>/dev/null ;;
    *-dev | catch2 | debian-archive-keyring) [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]] ;;
    *) has "$1" ;;
  esac
}

# homebrew_advice PACKAGE...: the commands that install these on macOS.
homebrew_advice() {
  local package formulas="" commands=""
  for package; do
    case $package in
      g++) commands+="xcode-select --install; " ;;
      default-jdk-headless) commands+="brew install --cask temurin; " ;;
      ninja-build) formulas+=" ninja" ;;
      python3 | python3-venv) [[ "$formulas " == *" python "* ]] || formulas+=" python" ;;
      clang-format-16 | clang-tidy-16) [[ $formulas == *llvm* ]] || formulas+=" llvm@16" ;;
      openmpi-bin) formulas+=" open-mpi" ;;
      *) formulas+=" $package" ;;
    esac
  done
  [[ -z $formulas ]] || commands+="brew install$formulas; "
  echo "${commands%; }"
}

apt_get() {
  local as_root=(env)
  ((EUID == 0)) || as_root=(sudo env)
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=120 "$@" >&2
}

apt_offers() { [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]; }

# Packages that this release turned out to lack, noted so that apt is not asked on every run.
left_to_cmake=$build/packages-left-to-cmake

apt_install() {
  local package offered=() updated=true
  say "installing with apt-get: $*"
  # One dead third-party source fails the update, yet the others may be all that we need.
  apt_get update || updated=false
  for package; do
    if apt_offers "$package"; then
      offered+=("$package")
    elif ! $updated; then
      die "apt-get update failed; install these, then try again: $*"
    elif is_fetchable "$package"; then
      say "this release has no $package, so CMake will fetch it"
      has git || offered+=(git)
      mkdir -p "$build"
      echo "$package" >>"$left_to_cmake"
    else
      die "this release has no package $package; install that tool another way, then try again"
    fi
  done
  ((${#offered[@]} == 0)) || apt_get install -y --no-install-recommends "${offered[@]}" ||
    die "apt-get could not install: ${offered[*]}"
}

# need GROUP_OR_PACKAGE...: installs what is missing, or else stops with a list of it.
need() {
  local group package missing=() essential=()
  for group; do
    for package in $(packages_for "$group"); do
      if [[ " ${missing[*]:-} " == *" $package "* ]] || is_present "$package" ||
        grep -qsxF "$package" "$left_to_cmake"; then
        continue
      fi
      missing+=("$package")
      is_fetchable "$package" || is_optional "$package" || essential+=("$package")
    done
  done
  ((${#missing[@]})) || return 0
  if has apt-get && { ((EUID == 0)) || has sudo; }; then
    apt_install "${missing[@]}"
  elif ((${#essential[@]})) && is_mac; then
    die "install what is missing, then try again: $(homebrew_advice "${essential[@]}")"
  elif ((${#essential[@]})); then
    die "install these (the names are Debian's), then try again: ${essential[*]}"
  fi
}

# venv NAME REQUIREMENTS: keeps build/venv/NAME holding what the requirements file pins.
venv() {
  local folder=$build/venv/$1
  if cmp -s "$2" "$folder/installed.txt" && [[ -x $folder/bin/python ]]; then
    return
  fi
  say "installing into build/venv/$1 with pip: $(grep -v '^#' "$2" | xargs)"
  python3 -m venv --clear "$folder"
  "$folder/bin/python" -m pip install --quiet --disable-pip-version-check -r "$2" >&2
  cp "$2" "$folder/installed.txt"
}
