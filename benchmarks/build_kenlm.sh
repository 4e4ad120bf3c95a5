#!/usr/bin/env bash
# Builds KenLM's lmplz and build_binary into DIRECTORY/bin, from its source package on PyPI.
# On Debian it needs: cmake libboost-{program-options,system,test,thread}-dev zlib1g-dev
set -euo pipefail
directory=${1:?usage: build_kenlm.sh DIRECTORY}
[ -x "$directory/bin/lmplz" ] && [ -x "$directory/bin/build_binary" ] && exit

build_directory=$(mktemp -d)
trap 'rm -rf "$build_directory"' EXIT
"${PYTHON:-python3}" -m pip download --quiet --no-deps --no-binary kenlm kenlm==0.3.0 --dest "$build_directory"
tar -xf "$build_directory"/kenlm-*.tar.gz -C "$build_directory" --strip-components 1
cmake -S "$build_directory" -B "$build_directory/build" -DCMAKE_CXX_FLAGS=-w \
    -DCMAKE_BUILD_TYPE="${CMAKE_BUILD_TYPE:-Release}" >/dev/null
cmake --build "$build_directory/build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target lmplz build_binary >/dev/null
mkdir -p "$directory/bin"
cp "$build_directory"/build/bin/{lmplz,build_binary} "$directory/bin"
