name: check

on: [push, pull_request]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # The version that wrote the goldens. To upgrade, change it and run: fileslab update --review
  DUCKDB_VERSION: "@DUCKDB@"

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "@PYTHON@"
      - run: python -m pip install --quiet .github/runner/fileslab-*.whl "duckdb==$DUCKDB_VERSION"
      - run: python -m fileslab check --no-skip

  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "@PYTHON@"
      - run: python -m pip install --quiet .github/runner/fileslab-*.whl "duckdb==$DUCKDB_VERSION"
      - run: python -m fileslab audit
