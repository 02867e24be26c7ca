# Not yet run on GitHub.
name: Linux, macOS and Windows

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    env:
      PYTHONUTF8: "1" # for the tests' own files
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os != 'Windows'
        run: .ci/run && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      # The same checks, but for the tests that start POSIX shell scripts and signal processes.
      - if: runner.os == 'Windows'
        run: |
          python -m pip install -e '.[dev]'
          ruff check .
          ruff format --check .
          mypy --platform linux
          lint-imports
          pm generate --check
          python -m pytest -n auto -m 'not slow' tests/base tests/clients/test_adapters.py \
            tests/memories tests/search tests/install/test_jsonc.py

      - name: Set up a new repository and save a rule
        run: |
          git init -q "$RUNNER_TEMP/trial"
          cd "$RUNNER_TEMP/trial"
          pm init
          pm add constraint "Never edit a merged migration" "Add a new one." --severity high
          pm doctor
      - name: A hook answers under bash
        working-directory: ${{ runner.temp }}/trial
        run: echo '{"session_id":"one"}' | pm hook session-start | grep -q migration
      - name: A hook answers under PowerShell
        working-directory: ${{ runner.temp }}/trial
        shell: pwsh
        run: |
          $reply = '{"session_id":"two"}' | pm hook session-start
          if (-not ($reply -match 'migration')) { exit 1 }
