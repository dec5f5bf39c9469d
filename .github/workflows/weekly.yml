name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 150
    env:
      SENTX_DATA: ${{ github.workspace }}/runs/data
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", torch: pinned, target: test-slow }
          - { python: "3.13", torch: newest, target: test }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface
          key: pretrained-models-2
      - name: Lift the one pin, so that every library is the newest
        if: matrix.torch == 'newest'
        run: echo > constraints.txt
      - run: make install TORCH=cpu
      - name: Fetch the real data, so that the tests that need it are not skipped
        run: .venv/bin/sentx mirror "$SENTX_DATA"
      - run: make ${{ matrix.target }} TORCH=cpu
