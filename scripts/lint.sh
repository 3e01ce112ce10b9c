#!/bin/sh
# Formatting and static checks of all the code. It needs a build with the tests in build/.
set -eu
cd "$(dirname "$0")/.."

c_files=$(find include src tests bench examples -name '*.[ch]' -o -name '*.cpp')
# shellcheck disable=SC2086
clang-format-14 --dry-run --Werror $c_files
.venv/bin/ruff check -q .
.venv/bin/ruff format -q --check .
.venv/bin/mypy
.venv/bin/mypy --platform win32 --cache-dir build/mypy-win32

# Kernel modules need a kernel's headers, which only the guest's build has.
echo "$c_files" | grep -v '\.h$' | xargs grep -L '<linux/module.h>' |
    xargs -P "${1:-1}" -n 8 clang-tidy-14 -p build --quiet 2>build/clang-tidy.log ||
    { grep -v 'warnings generated' build/clang-tidy.log >&2; exit 1; }
