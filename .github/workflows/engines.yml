name: Engines

# The adapters wrap private functions of the engines, so a release of theirs can break us.
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  adapters:
    strategy:
      fail-fast: false
      matrix:
        peers: [python-newest, python-vllm python-sglang, python-vllm-oldest]
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      # The engines and torch take about 7 GB.
      - run: sudo rm -rf /usr/share/dotnet /usr/local/lib/android
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: dtolnay/rust-toolchain@stable
      - run: cargo xtask peers ${{ matrix.peers }}
