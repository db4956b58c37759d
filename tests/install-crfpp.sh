#!/usr/bin/env bash
# Install CRF++, which the tests and benchmarks compare crfc with, and print the value to give
# CRFC_CRFPP_PYTHON. Its package, crfpy, is built only for Python 3.13 and older, so it gets an
# environment of its own:
#   export CRFC_CRFPP_PYTHON=$(tests/install-crfpp.sh FOLDER)
set -euo pipefail
folder=${1:?usage: $0 FOLDER}

create_environment() {
    local python
    for python in $(type -ap python3.13 python3.12 python3.11); do
        "$python" -m venv --without-pip "$folder" 2> /dev/null && return
    done
    if ! type -p micromamba > /dev/null; then
        echo "$0: CRF++ needs Python 3.11 to 3.13, or micromamba to install one" >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge python=3.13
}

create_environment >&2
python=$(cd "$folder" && pwd)/bin/python
python3 -m pip --python "$python" install --quiet --only-binary=:all: crfpy==0.0.0.3 >&2
"$python" -I -c "import crfpy"
echo "$python"
