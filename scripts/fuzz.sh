#!/bin/sh
# Runs each libFuzzer target for FUZZ_SECONDS. Copy a find into tests/fuzz/seeds/NAME/ to make it a test.
set -eu
cd "$(dirname "$0")/.."

ls tests/fuzz/seeds | xargs -P "${1:-1}" -I NAME sh -c '
    work=build/fuzz/work/$1
    mkdir -p "$work/corpus"
    if build/fuzz/tests/fuzz/fuzz_$1 -max_total_time="${FUZZ_SECONDS:-180}" -timeout=10 -artifact_prefix="$work/" \
        "$work/corpus" "tests/fuzz/seeds/$1" >"$work/log" 2>&1; then
        echo "$1: $(tail -n 1 "$work/log")"
    else
        echo "$1: FAILED, see $work/log"
        exit 1
    fi' sh NAME
