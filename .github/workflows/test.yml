name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Allow the user namespaces that the sandbox and drafts need
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test

  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test-portable

  windows:
    runs-on: windows-2025
    timeout-minutes: 45
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: choco install ripgrep --no-progress --yes
      - run: pipx install uv
      - run: uv venv --python python
      - run: uv pip install --constraints constraints.txt --editable . --requirements pyproject.toml --group dev
      - run: .venv/Scripts/python -m tests.windows
        shell: bash # Git's, so that the tests find it and its tools before WSL's
