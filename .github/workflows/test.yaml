name: Test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make exported
      - run: make test test-wheel
      - run: make lint test-torch
        if: matrix.python == '3.11'
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # A small build, with no CUDA.
