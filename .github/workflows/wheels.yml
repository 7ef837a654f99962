name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # One abi3 wheel serves every Python version. OpenCL is loaded at run time, so no SDK is needed.
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Train with the installed wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          python -I -c "
          import clboost, numpy
          x = numpy.arange(100.0).reshape(-1, 1)
          data = clboost.DMatrix(x, label=x[:, 0])
          assert abs(clboost.train({}, data, 50).predict(data) - x[:, 0]).max() < 2"
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist
