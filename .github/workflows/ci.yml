name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # .ci/run installs packages of Debian 12, as root. The tests run strace, and make network namespaces.
    container:
      image: debian:12
      options: --init --privileged
    env:
      # The sample of real recordings is not in the repository, so the tests that need it skip.
      SPIKEWAKE_STRICT: "0"
    steps:
      - name: Install git, without which the checkout would be no repository
        run: |
          apt-get update -qq
          apt-get install -qq --no-install-recommends ca-certificates git python3-venv
          git config --system --add safe.directory '*'
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
          post-cleanup: none
      - name: Install PyTorch's CPU build, since the usual one would fill the disk with CUDA
        run: |
          python3 -m venv .venv-test
          .venv-test/bin/pip install --quiet uv
          .venv-test/bin/uv pip install --quiet --python .venv-test --torch-backend cpu torch==2.13.0
      - run: bash .ci/run
