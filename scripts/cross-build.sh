#!/bin/sh
# Builds the static program for a phone, as build/ABI/memtraffic.
# $PYTHON is an interpreter with the ziglang package; the default is the one in .venv.
set -eu

case ${1-} in
arm64 | armv7) abi=$1 ;;
*)
    echo "usage: $0 arm64|armv7" >&2
    exit 2
    ;;
esac
root=$(cd "$(dirname "$0")/.." && pwd)
build=${MEMTRAFFIC_BUILD:-$root/build}/$abi

cmake -S "$root" -B "$build" -G Ninja --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Release -DMEMTRAFFIC_STATIC_PROGRAM=ON \
    -DCMAKE_TOOLCHAIN_FILE="$root/cmake/toolchains/zig.cmake" \
    -DMEMTRAFFIC_ABI="$abi" -DMEMTRAFFIC_ZIG_PYTHON="${PYTHON:-$root/.venv/bin/python}" >/dev/null
cmake --build "$build"
