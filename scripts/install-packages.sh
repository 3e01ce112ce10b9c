#!/bin/sh
# Installs the Debian or Ubuntu packages that a make target lacks. Elsewhere it names them.
set -eu

# Each entry is PACKAGE, or PACKAGE:COMMAND if having that command from anywhere is enough.
build="build-essential:c++ cmake:cmake"
demo="$build valgrind:valgrind"
python="$build ninja-build:ninja python3:python3 python3-venv"
check="$demo $python libcmocka-dev linux-perf:perf tmux:tmux pkg-config:pkg-config"
test="$check clang-14 clang-format-14 clang-tidy-14 libclang-rt-14-dev git:git groff-base:groff
      qemu-system-arm qemu-user device-tree-compiler kmod cpio adb:adb iproute2:ip
      chromium:chromium nodejs:node golang-go:go default-jdk-headless:javac strace:strace
      xvfb:Xvfb vulkan-tools:vkcube mesa-vulkan-drivers glmark2-es2-x11:glmark2-es2 glmark2-x11:glmark2
      likwid:likwid-bench libgl1-mesa-dri libegl-mesa0 libgles2"
if [ "$(uname -m)" = aarch64 ]; then
    test="$test binutils-x86-64-linux-gnu"
else
    test="$test gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
fi

case "${1:-}" in
demo) wanted=$demo ;;
python) wanted=$python ;;
check) wanted=$check ;;
test) wanted=$test ;;
*) echo "usage: $0 demo|python|check|test" >&2; exit 2 ;;
esac

is_present() {
    case $1 in
    python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
    *:*) command -v "${1#*:}" >/dev/null ;;
    *) [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ] ;;
    esac
}

missing=
for entry in $wanted; do
    is_present "$entry" || missing="$missing ${entry%:*}"
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages:$missing" >&2
    # Packages with no command cannot be looked for here, so only the demo can be sure that it would fail.
    [ "$1" != demo ]
    exit
fi
if grep -qs '^ID=ubuntu' /etc/os-release; then
    missing=$(echo "$missing" | sed "s/linux-perf/linux-tools-generic/")
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
echo "Installing:$missing"
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
