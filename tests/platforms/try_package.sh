#!/bin/sh
# Uses the packages as a user would, on the machine that this runs on: try_package.sh DIST PLATFORM
# It needs a JDK, and a C compiler: cc, or on Windows cl. TESTS may name the platform's tenon_tests.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
dist=$(cd "$1" && pwd)
platform=$2
export OPT_OUT_TRACKING=true DJL_OFFLINE=true

work=$(mktemp -d)
trap 'cd / && rm -rf "$work"' EXIT
cd "$work"
# With relative paths alone, a Windows JVM understands this shell.
cp -R "$dist" dist
cp -R "$root/samples/data" "$root/samples/java" "$root/samples/c/hello.c" .
cp "$root/tests/platforms/FitAndCheck.java" java

case $platform in
  windows-*)
    separator=';'
    unzip -q dist/tenon-*[0-9]-"$platform".zip
    mv tenon-* prefix
    cl -nologo -std:c11 -Iprefix/include hello.c prefix/lib/tenon.lib -Feprefix/bin/hello.exe
    ;;
  *)
    separator=:
    tar -xzf dist/tenon-*[0-9]-"$platform".tar.gz
    mv tenon-* prefix
    cc -Iprefix/include hello.c -Lprefix/lib -Wl,-rpath,"$work/prefix/lib" -ltenon -o prefix/bin/hello
    ;;
esac
prefix/bin/hello >hello.txt
grep '8\., 10\., 12\.' hello.txt
prefix/bin/tenon selftest

jars="dist/*${separator}dist/dependencies/*"
javac -encoding UTF-8 -cp "$jars" -d classes java/*.java
java -cp "$jars${separator}classes" FitAndCheck
java -cp "$jars${separator}classes" TrainLeNet --data data --device cpu --epochs 4 >lenet.txt
grep 'test accuracy: 0\.9' lenet.txt

if [ -n "${TESTS:-}" ]; then
  cp "$TESTS" prefix/bin
  # The tests of the environment start a program that stayed on the machine that built them.
  LD_LIBRARY_PATH=$work/prefix/lib DYLD_LIBRARY_PATH=$work/prefix/lib \
    "prefix/bin/${TESTS##*/}" '~[environment]~[rationed]'
fi
echo "$platform works"
