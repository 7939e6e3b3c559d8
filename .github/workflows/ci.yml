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
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          # The last is the default. The SDK is also tried on the others.
          python-version: |
            3.10
            3.15
            3.14
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: .ci/run
