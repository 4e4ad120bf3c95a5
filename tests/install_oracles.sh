#!/usr/bin/env bash
# Installs python-crfsuite, gensim and KenLM's module, which tests and benchmarks compare with.
# gensim and KenLM have no wheels for this Python, and the C in their source packages is too old for
# it, so Cython translates them again. KenLM needs CMake.
set -euo pipefail
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

build() {
    local name=$1 version=$2
    "$python" -m pip show --quiet "$name" 2>/dev/null && return
    "$python" -m pip download --quiet --no-deps --no-binary "$name" "$name==$version" --dest "$work"
    tar -xf "$work/$name-$version.tar.gz" -C "$work"
    local source=$work/$name-$version
    if [ "$name" = kenlm ]; then
        "$python" -m cython --cplus -3 -I "$source/python" "$source/python/kenlm.pyx"
    else
        find "$source/gensim" '(' -name '*.c' -o -name '*.cpp' ')' -delete
        # The package lacks the Cython of its edit distances, which nothing here calls.
        echo "FastSS = editdist = None" >"$source/gensim/similarities/fastss.pyx"
    fi
    CPPFLAGS=-g0 "$python" -m pip wheel --quiet --no-deps "$source" --wheel-dir "$work"
}

"$python" -m pip install --quiet "python-crfsuite>=0.9.12"
build gensim 4.4.0 &
build kenlm 0.3.0
wait $!
shopt -s nullglob
for wheel in "$work"/*.whl; do "$python" -m pip install --quiet "$wheel"; done
