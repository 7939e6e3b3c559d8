name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default. The SDK is also tried on the first.
          python-version: |
            3.10
            3.11
          cache: pip
          cache-dependency-path: constraints.txt
      - run: .ci/run
