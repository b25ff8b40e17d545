# Builds the packages once, tries those very files on each platform, and on a tag publishes them.
# docs/releasing.md says what the repository's owner has to set up.
name: Release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  OPT_OUT_TRACKING: "true"

defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12
      # The tests make network and mount namespaces, and ThreadSanitizer turns randomisation off.
      options: --privileged
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The test of compatibility builds each release from its commit.
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: git config --global --add safe.directory "$PWD"
      - name: Build the packages, and run each release's programs on them
        run: ./run test-compatibility --all
      - name: Build the native tests for each platform
        run: |
          for folder in build/platforms/* build/windows; do
            cmake --build "$folder" --target tenon_tests
          done
      # An artifact keeps no permissions, and a tar file does.
      - run: >
          tar -cf packages.tar dist build/package/libraries
          build/platforms/*/bin/tenon_tests build/windows/bin/tenon_tests.exe
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: packages.tar

  on-machines:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: linux-amd64, tests: platforms/linux-amd64/bin/tenon_tests }
          - { runner: ubuntu-24.04-arm, platform: linux-aarch64, tests: platforms/linux-aarch64/bin/tenon_tests }
          - { runner: macos-15, platform: mac-aarch64, tests: platforms/mac-aarch64/bin/tenon_tests }
          - { runner: windows-2025, platform: windows-amd64, tests: windows/bin/tenon_tests.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - run: tar -xf packages.tar
      - if: runner.os != 'Windows'
        run: TESTS=$PWD/build/${{ matrix.tests }} tests/platforms/try_package.sh dist ${{ matrix.platform }}
      - if: runner.os == 'Windows'
        name: Try the package, with MSVC as the caller
        shell: cmd
        run: |
          for /f "usebackq delims=" %%i in (`vswhere -latest -property installationPath`) do set "STUDIO=%%i"
          call "%STUDIO%\VC\Auxiliary\Build\vcvars64.bat"
          "%ProgramFiles%\Git\bin\bash.exe" -c "TESTS=$PWD/build/${{ matrix.tests }} tests/platforms/try_package.sh dist ${{ matrix.platform }}"

  in-containers:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        include:
          - image: redhat/ubi8
            platform: linux-amd64
            install: dnf install -y gcc gzip tar java-11-openjdk-devel
          - image: alpine:3.21
            platform: linux-musl-amd64
            install: apk add gcc musl-dev openjdk17-jdk
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: tar -xf packages.tar
      - run: >
          docker run --rm --volume "$PWD:/tenon:ro" --workdir /tenon
          --env TESTS=/tenon/build/platforms/${{ matrix.platform }}/bin/tenon_tests ${{ matrix.image }}
          sh -c '${{ matrix.install }} && tests/platforms/try_package.sh dist ${{ matrix.platform }}'

  from-source-on-macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: brew install cmake ninja maven python
      # The system's own bash, which is 3.2.
      - run: /bin/bash ./run demo
      - run: /bin/bash ./run test

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [checks, on-machines, in-containers]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The same JDK as built the jars, so that they come out the same.
    container: debian:12
    environment: release
    permissions:
      contents: write
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates gh git
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: tar -xf packages.tar
      - name: Sign, and publish to Maven Central
        run: ./run publish "$GITHUB_REF_NAME"
        env:
          CENTRAL_USERNAME: ${{ secrets.CENTRAL_USERNAME }}
          CENTRAL_PASSWORD: ${{ secrets.CENTRAL_PASSWORD }}
          MAVEN_GPG_KEY: ${{ secrets.MAVEN_GPG_KEY }}
          MAVEN_GPG_PASSPHRASE: ${{ secrets.MAVEN_GPG_PASSPHRASE }}
      - name: Attach the archives to a GitHub release
        run: >
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes-file build/notes.md
          dist/*.tar.gz dist/*.zip dist/*.jar dist/SHA256SUMS dist/SHA256SUMS.asc
        env:
          GH_TOKEN: ${{ github.token }}
