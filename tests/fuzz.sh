#!/usr/bin/env bash
# tests/fuzz.sh [FIRST COUNT]: fuzz.py, on a build with bounds checks and GCC's sanitisers.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$PWD/build/sanitised

sanitise="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
CRFC_CHECKED=1 CFLAGS="$sanitise -fno-wrapv" LDFLAGS=$sanitise \
    python setup.py --quiet build --build-lib "$build/lib" --build-temp "$build/temp"

export ASAN_OPTIONS=detect_leaks=0:max_allocation_size_mb=1024:hard_rss_limit_mb=3072
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
export LD_PRELOAD PYTHONMALLOC=malloc PYTHONPATH=$build/lib
exec python tests/fuzz.py "${1:-0}" "${2:-200000}"
