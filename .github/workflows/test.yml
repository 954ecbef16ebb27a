# Runs make test on the three systems that heapsnap is released for. The tests
# that need a runtime skip here; .ci/run installs the runtimes and runs those too.
#
# actionlint checks this file, but it has not yet run on GitHub.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - name: Install make
        if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: make test
