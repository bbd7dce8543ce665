name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    # With a cold cache, most of this goes to compiling and linting against Kubernetes.
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: actions/setup-go@v5
      with:
        # go.mod names the oldest release that works; this takes the newest patch.
        go-version: 1.26.x
        cache-dependency-path: |
          go.sum
          tools/go.sum
    - run: .ci/run
