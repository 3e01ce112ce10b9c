#!/bin/sh
# Installs Bazel from conda-forge into the user's cache, for tests/consumers. Without micromamba those tests skip.
set -eu
version=7.7.1
folder=${XDG_CACHE_HOME:-$HOME/.cache}/memtraffic/bazel-$version

[ -x "$folder/bin/bazel" ] && exit
if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing, so the Bazel build will not be tested" >&2
    exit
fi
micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "bazel=$version"
