# Builds and tests every wheel. For a tag such as v0.1.0 it also publishes them, which needs
# this workflow and the environment "pypi" to be a trusted publisher of the project on PyPI.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: python -m pip install build && python -m build --sdist
      - name: The tag is the version
        if: github.ref_type == 'tag'
        run: test -f "dist/crfc-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: dist-source
          path: dist/*.tar.gz

  wheels:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, arch: x86_64 }
          - { os: ubuntu-24.04-arm, arch: aarch64 }
          - { os: macos-15-intel, arch: x86_64 }
          - { os: macos-15, arch: arm64 }
          - { os: windows-2025, arch: AMD64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - uses: actions/download-artifact@v5
        with:
          name: dist-source
      - run: python -m pip install "cibuildwheel==4.4.*"
      - name: Build from the sdist, and test
        shell: bash
        run: python -m cibuildwheel --archs ${{ matrix.arch }} crfc-*.tar.gz
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.os }}
          path: wheelhouse/*.whl

  publish:
    if: github.ref_type == 'tag'
    needs: wheels
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
