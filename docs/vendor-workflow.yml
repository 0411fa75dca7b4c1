# Holds each pull request's kernels to those of its base, with no manifest and no hardware.
# Set the repository variable TENSIX_VERIFY to what pip should install: the address of a wheel, or git+ADDRESS@TAG.
name: Compare kernels with the base

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
    paths: ["**/tt_llk_*/**", "common/**", "**/tt-llk/common/**", "tt_metal/hw/ckernels/**", "tt_metal/third_party/tt_llk"]

permissions:
  contents: read

concurrency:
  group: kernels-${{ github.ref }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2 # A pull request is checked out as a merge, whose first parent is the base.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tensix-verify/trees
          key: tensix-verify-trees
      - name: Fetch tt-llk with its history, where it is a submodule
        if: ${{ hashFiles('.gitmodules') != '' }}
        run: |
          if grep -q tt_metal/third_party/tt_llk .gitmodules; then
            git submodule update --init tt_metal/third_party/tt_llk
          fi
      - run: pip install "${PACKAGE:?set the repository variable TENSIX_VERIFY}"
        env:
          PACKAGE: ${{ vars.TENSIX_VERIFY }}

      - name: Compare
        continue-on-error: ${{ contains(github.event.pull_request.labels.*.name, 'changes-results') }}
        run: tensix-verify diff --base HEAD^ --chip wormhole --chip blackhole --out "$RUNNER_TEMP/report"

      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/report/summary.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: tensix-verify-report
          path: ${{ runner.temp }}/report
