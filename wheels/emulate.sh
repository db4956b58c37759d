#!/usr/bin/env bash
# After wheels/build.py, run the main job on a processor without AVX, and on one without AVX-512.
# For Linux on x86-64, with Debian's package qemu-user-static.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH CRFC_ISA OPENBLAS_CORETYPE  # the last would make NumPy use AVX anyway
export OPENBLAS_NUM_THREADS=1

python3 -m venv env
env/bin/pip install --quiet --only-binary=:all: "$here"/crfc-*-cp315-cp315-*x86_64.whl
python=$(realpath env/bin/python)
for case in Nehalem:baseline Haswell:avx2; do
    # This script is also sys.executable, so child processes are emulated too.
    rm env/bin/python
    printf '#!/bin/sh\nexec qemu-x86_64-static -cpu %s,check=off -0 "%s" "%s" "$@"\n' \
        "${case%:*}" "$work/env/bin/python" "$python" > env/bin/python
    chmod +x env/bin/python
    env/bin/python -I "$here/job.py" "${case#*:}"
done
