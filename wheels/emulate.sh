#!/usr/bin/env bash
# Run the main job on other processors, after wheels/build.py. For Debian on x86-64, with the
# packages qemu-user-static and gcc-aarch64-linux-gnu. It needs no root, and changes no system file.
#   wheels/emulate.sh x86    the wheel on a processor without AVX, and on one without AVX-512
#   wheels/emulate.sh arm    cross-compile the sdist; run the job and the numerical tests with NEON
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH CRFC_ISA OPENBLAS_CORETYPE  # the last would make NumPy use AVX anyway
export OPENBLAS_NUM_THREADS=1

# emulated ENVIRONMENT PYTHON QEMU...: make its python a script that starts qemu, and that is also
# sys.executable, so that child processes are emulated too.
emulated() {
    rm -f "$1/bin/python"
    printf '#!/bin/sh\nexec %s -0 "%s" "%s" "$@"\n' "${*:3}" "$1/bin/python" "$2" > "$1/bin/python"
    chmod +x "$1/bin/python"
}

x86() {
    python3 -m venv env
    env/bin/pip install --quiet --only-binary=:all: "$here"/crfc-*-abi3-*x86_64.whl
    local python
    python=$(realpath env/bin/python)
    for case in Nehalem:baseline Haswell:avx2; do
        emulated "$work/env" "$python" qemu-x86_64-static -cpu "${case%:*},check=off"
        env/bin/python -I "$here/job.py" "${case#*:}"
    done
}

arm() {
    mkdir -p apt/lists/partial apt/archives/partial
    touch apt/status
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt"
        -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libstdc++6
    for package in apt/archives/*.deb; do dpkg --extract "$package" root; done
    local python version
    python=$(realpath root/usr/bin/python3)
    version=${python##*python}

    # The stable ABI's headers are the same on both processors.
    CRFC_ABI3=1 _PYTHON_HOST_PLATFORM=linux-aarch64 CC=aarch64-linux-gnu-gcc \
        LDSHARED="aarch64-linux-gnu-gcc -shared" \
        python3 -m pip wheel --quiet --no-deps --no-cache-dir "$here"/crfc-*.tar.gz
    local qemu=(qemu-aarch64-static -cpu cortex-a72 -L "$work/root")
    "${qemu[@]}" "$python" -m venv --without-pip env
    emulated "$work/env" "$python" "${qemu[@]}"
    python3 -m pip install --quiet --only-binary=:all: --python-version "$version" \
        --platform linux_aarch64 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        --target "env/lib/python$version/site-packages" crfc-*aarch64.whl pytest
    env/bin/python -I "$here/job.py" baseline
    env/bin/python -I -m pytest -q -p no:cacheprovider "$here"/../tests/test_{lattice,lbfgs,sgd,tagger}.py
}

case ${1:-} in
    x86 | arm) "$1" ;;
    *) echo "usage: $0 x86|arm" >&2 && exit 2 ;;
esac
