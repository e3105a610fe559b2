name: Release gate

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: python -m pip install .

      - name: Audit against the latest release's baseline
        run: |
          baseline=$(printf '%s\n' baselines/*.json | sort --version-sort | tail -n 1)
          rparity audit --baseline "$baseline" --out audit

      - name: Show what moved
        if: ${{ !cancelled() && hashFiles('audit/changes.md') != '' }}
        run: cat audit/changes.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: audit
          path: audit
