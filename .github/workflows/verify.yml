name: Verify kernels

on:
  pull_request:
    paths: &kernel-changes
      - kernels/**
      - specs/**
      - arch/**
      - verifier/**
      - pyproject.toml
      - tox.ini
      - .github/workflows/verify.yml
  push:
    branches: [main]
    paths: *kernel-changes

permissions:
  contents: read

concurrency:
  group: verify-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # A pull request is checked out as a merge, whose first parent is the base.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tensix-verify
          key: tensix-verify-${{ github.sha }}
          restore-keys: tensix-verify-
      - run: pip install tox

      - name: Prove the kernels
        run: tox -e verify
      - name: Compare each kernel with the base
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: .tox/verify/bin/tensix-verify diff --base HEAD^ kernels --out reports/diff

      - name: Show the summaries
        if: ${{ !cancelled() && hashFiles('reports/*/summary.md') != '' }}
        run: cat reports/*/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v5
        with:
          name: tensix-verify-reports
          path: reports/
      - name: Mark the source lines
        if: ${{ !cancelled() && hashFiles('reports/verify/report.sarif') != '' }}
        continue-on-error: true # Code scanning is not enabled in every repository. The steps above are the gate.
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: reports/verify/report.sarif
          category: tensix-verify
