name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Allow the user namespaces that sandboxes and the tests' own network need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  # The tests that start a real CLI need a network namespace, so macOS runs the rest of the main path.
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: scripts/run demo --json
      - run: scripts/test -k "not postgresql" tests/model tests/config tests/backlog tests/providers tests/fleet/test_ticket_path.py
