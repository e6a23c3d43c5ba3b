# .ci/run executes these jobs with tools/run_workflow.py, which rejects syntax that it can't execute.
name: check

on: [push, pull_request]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  unix:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            extras: clickhouse,formats,sites,test
            options: --no-skip
          # The other extras have never run on macOS. The scripts that need them are skipped.
          - os: macos-latest
            extras: test
            options: ""
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      FILESLAB_EXTRAS: ${{ matrix.extras }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: ./check.sh ${{ matrix.options }}
        env:
          PIP_CONSTRAINT: .github/constraints.txt
      - run: ./check.sh test -ra

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: python -m pip install --quiet -c .github/constraints.txt -e ".[test]"
      - run: python -m fileslab check --timeout 300
      - run: python -m pytest -n auto -ra -m windows

  duckdb-1-5:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: python -m pip install --quiet -e ".[test-old]"
      # The other packages do not depend on the version of DuckDB.
      - run: >-
          python -m pytest -n auto -ra tests/audit tests/check tests/engine tests/execution
          tests/generation tests/golden tests/grading tests/inference tests/perturbation tests/releases
          tests/sql --ignore tests/grading/test_grader.py

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: python -m pip install --quiet -c .github/constraints.txt -e ".[clickhouse,formats,lint]"
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy --strict src
      - run: lint-imports
      - run: fileslab audit --no-skip
