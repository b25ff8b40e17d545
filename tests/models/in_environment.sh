#!/bin/sh
# usage: in_environment.sh PYTHON [ARGUMENTS]
if [ ! -x "$1" ]; then
  echo "skipped: the tests of models need $1, which ./run test installs"
  exit 77
fi
exec "$@"
