"""Runs one trial for each seed from $COLLECT_SOAK_SEED on, for $COLLECT_SOAK_SECONDS."""

import contextlib
import itertools
import os
import signal
import time
import traceback

import pytest

from harness import Lab
from trial import Trial

FIRST_SEED = int(os.environ.get("COLLECT_SOAK_SEED", 0))
SECONDS = float(os.environ.get("COLLECT_SOAK_SECONDS", 60))
HANG_SECONDS = 120
MAX_FAILURES = 10


@contextlib.contextmanager
def no_hang():
    def give_up(*_):
        raise TimeoutError(f"the trial has not ended after {HANG_SECONDS} s")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(HANG_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


# Each trial has a time limit of its own, and a lab of its own: the fixture only asks for root.
@pytest.mark.timeout(0)
@pytest.mark.usefixtures("lab")
def test_soak(programs, capsys):
    def say(text):
        with capsys.disabled():
            print(text, flush=True)

    deadline = time.monotonic() + SECONDS
    failed, recorded, lost = [], 0, 0
    for seed in itertools.count(FIRST_SEED):
        with Lab(programs) as lab:
            trial = Trial(lab, seed)
            try:
                with no_hang():
                    counts = trial.run()
                recorded, lost = recorded + counts[0], lost + counts[1]
            except Exception:
                failed.append(seed)
                say(f"\nSeed {seed} failed.\n{trial.story()}\n{traceback.format_exc()}\n"
                    f"Replay it with: COLLECT_SOAK_SEED={seed} COLLECT_SOAK_SECONDS=0 "
                    f"ctest --test-dir {programs.collect.parents[1]} -V -R soak")
        if time.monotonic() >= deadline or len(failed) == MAX_FAILURES:
            break
    say(f"\nSeeds {FIRST_SEED} to {seed}: {recorded:,} samples recorded, and {lost:,} lost.")
    assert failed == []
