# shellcheck shell=bash
# Sourced by ./run: Debian's sources, and its packages for other processors. They are unpacked under
# build/, by an apt with lists of its own, so the system's apt and its packages stay as they are.

# private_apt NAME ARCHITECTURE ARGUMENT...: apt-get with build/apt/NAME as its state and as the
# folder that it downloads to.
private_apt() (
  local folder=${build:?}/apt/$1 architecture=$2
  shift 2
  mkdir -p "$folder"/{lists/partial,cache/archives/partial,none}
  cd "$folder" || exit
  touch status
  apt-get -qq -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts="$folder/none" \
    -o Dir::State::Lists="$folder/lists" -o Dir::State::status="$folder/status" \
    -o Dir::Cache="$folder/cache" -o APT::Architecture="$architecture" \
    -o APT::Architectures="$architecture" -o APT::Sandbox::User="$(id -un)" \
    -o Debug::NoLocking=true "$@" >&2
)

# open_debian NAME ARCHITECTURE deb|deb-src: reads the lists of Debian 12.
open_debian() {
  local keys=/usr/share/keyrings/debian-archive-keyring.gpg
  has apt-get || die "this step takes files from Debian, so it needs Debian or Ubuntu"
  [[ -f $keys ]] || need debian-archive-keyring
  mkdir -p "$build/apt/$1"
  echo "$3 [signed-by=$keys] http://deb.debian.org/debian bookworm main" >"$build/apt/$1/sources.list"
  private_apt "$1" "$2" update
}

# debian_source PACKAGE FOLDER: unpacks a package's upstream source.
debian_source() {
  [[ ! -d $2 ]] || return 0
  say "fetching the source of $1 from Debian"
  open_debian sources amd64 deb-src
  private_apt sources amd64 source --download-only "$1"
  rm -rf "$2.part"
  mkdir -p "$2.part"
  cmake -E chdir "$2.part" cmake -E tar xf "$build/apt/sources/$1"_*.orig.tar.*[^c]
  mv "$2.part"/* "$2"
  rmdir "$2.part"
}

# debian_root ARCHITECTURE FOLDER PACKAGE...: unpacks the packages, with no others.
debian_root() {
  local architecture=$1 folder=$2 file link target
  shift 2
  [[ ! -d $folder ]] || return 0
  say "unpacking Debian's $architecture packages into ${folder#"${root:?}/"}: $*"
  open_debian "$architecture" "$architecture" deb
  rm -rf "$folder.part" "$build/apt/$architecture"/*.deb
  private_apt "$architecture" "$architecture" download "$@"
  mkdir -p "$folder.part"
  for file in "$build/apt/$architecture"/*.deb; do
    dpkg-deb --extract "$file" "$folder.part"
  done
  # An absolute link would lead to this machine's files.
  find "$folder.part" -type l -lname '/*' | while read -r link; do
    target=$(readlink "$link")
    ln -sfnr "$folder.part$target" "$link"
  done
  mv "$folder.part" "$folder"
}
