# shellcheck shell=bash
# Sourced by ./run: signing and publishing the packages that are in dist/.

# What the changelog says of a version.
release_notes() { awk -v heading="## $1" '/^## / { on = $0 == heading; next } on' "${root:?}/CHANGELOG.md"; }

check_release() {
  local name version
  version=$(version)
  [[ $1 == "v$version" ]] || die "the tag is $1, but CMakeLists.txt has version $version"
  [[ -f $root/tests/abi/released/$version.txt ]] || die "the ABI of $version is not frozen; run: ./run freeze-abi"
  [[ $(release_notes "$version") ]] || die "CHANGELOG.md has no section '## $version'"
  [[ -f $root/dist/tenon-core-$version.jar ]] || die "dist/ lacks version $version; run: ./run package"
  for name in "${@:2}"; do
    [[ ${!name:-} ]] || die "$name is not set; see docs/releasing.md"
  done
}

sign_checksums() (
  GNUPGHOME=$(mktemp -d)
  export GNUPGHOME
  trap 'gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"' EXIT
  cd "$root/dist" || exit
  sha256sum -- *.tar.gz *.zip *.jar >SHA256SUMS
  gpg --batch --quiet --import <<<"$MAVEN_GPG_KEY"
  gpg --batch --yes --pinentry-mode loopback --passphrase-fd 0 --armor --detach-sign SHA256SUMS \
    <<<"$MAVEN_GPG_PASSPHRASE"
)

# publish [--dry-run] TAG. A dry run does everything but the upload.
publish() {
  local jar dry="" secrets=(MAVEN_GPG_KEY MAVEN_GPG_PASSPHRASE)
  if [[ ${1:-} == --dry-run ]]; then
    dry=1
    shift
  else
    secrets+=(CENTRAL_USERNAME CENTRAL_PASSWORD)
  fi
  (($# == 1)) || misuse "'publish' takes [--dry-run] and a tag, but got: $*"
  check_release "$1" "${secrets[@]}"
  need java
  has gpg || need gnupg
  # Maven uploads only what it has just built, so that is held against what was tested.
  rm -rf "$root"/java/*/target
  maven_for_release --quiet --activate-profiles release,publish verify >&2
  for jar in "$root"/java/*/target/tenon-*[0-9].jar; do
    cmp -s "$jar" "$root/dist/${jar##*/}" || die "${jar##*/} does not come out as it is in dist/"
  done
  sign_checksums
  release_notes "$(version)" >"${build:?}/notes.md"
  if [[ $dry ]]; then
    say "signed the jars in java/*/target, and dist/SHA256SUMS; nothing was uploaded"
  else
    maven_for_release --settings "$root/java/central-settings.xml" --activate-profiles release,publish deploy >&2
  fi
}
