#!/bin/sh
# Installs llama.cpp from conda-forge into the user's cache, for the tests that measure it. Without micromamba they skip.
set -eu
version=9222
folder=${XDG_CACHE_HOME:-$HOME/.cache}/memtraffic/llama.cpp-$version

[ -x "$folder/bin/llama-bench" ] && exit
if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing, so llama.cpp will not be measured" >&2
    exit
fi
micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "llama.cpp=$version=cpu*"
