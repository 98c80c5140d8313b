name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  debian:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: tests and linters
            command: .ci/run
          - name: sanitizers
            command: .ci/run sanitizers
          - name: clang
            command: tools/scripts/setup ci && cmake --preset clang && cmake --build --preset clang
    env:
      # Other people's recordings are not in the repository, and Debian has no samply, Perfetto or
      # DuckDB. Any skip for another reason fails.
      COLLECT_TEST_RECORDINGS: ""
      COLLECT_TEST_EXPECTED_SKIPS: |
        COLLECT_TEST_RECORDINGS names no folder
        needs samply
        takes from conda-forge
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Debian 12's sanitizers cannot cope with more address randomization than 28 bits.
      - name: Give the kernel the settings that the tests expect
        run: sudo sysctl kernel.perf_event_paranoid=2 vm.mmap_rnd_bits=28
      # The guest test needs Debian's kernel package. The rest needs the runner's own kernel, with
      # its process ids and cgroups, and no system call filter.
      - name: Run in Debian
        env:
          COMMAND: ${{ matrix.command }}
        run: |
          sudo chown -R root: .
          docker run --rm --privileged --pid=host --cgroupns=host --ulimit nofile=1024:524288 \
            --env COLLECT_TEST_RECORDINGS --env COLLECT_TEST_EXPECTED_SKIPS \
            --volume "$PWD:/collect" --workdir /collect debian:12 bash -c "$COMMAND"
      - name: Hand the checkout back to the runner
        if: always()
        run: sudo chown -R "$(id -u):$(id -g)" .
