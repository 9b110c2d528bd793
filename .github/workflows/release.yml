# Builds what a release consists of, and keeps it as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build the library's wheel
        uses: PyO3/maturin-action@v1
        with:
          manylinux: "2_28"
          args: --release --locked --manifest-path crates/python/Cargo.toml --out wheels
      - name: Build the executable's wheel
        uses: PyO3/maturin-action@v1
        with:
          manylinux: "2_28"
          args: --release --locked --manifest-path crates/aontu/Cargo.toml --out wheels
      - name: Test the wheels
        run: |
          pip install pytest wheels/*.whl
          aontu --version
          pytest --import-mode=importlib crates/python/tests/test_guard.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: wheels

  addon:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
        working-directory: crates/node
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm install && npm run build && node --test test/guard.test.mjs
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.os }}
          path: crates/node/dist/*.node

  npm:
    needs: addon
    runs-on: ubuntu-24.04
    defaults:
      run:
        working-directory: crates/node
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: addon-*
          merge-multiple: true
          path: crates/node/dist
      - run: npm install && npm run build:js && npm pack
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: crates/node/*.tgz
