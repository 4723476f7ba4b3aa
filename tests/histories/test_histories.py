"""Random histories of edits and faults, each held to the promise that the rules are never worse than Terraform.

STANDFAST_HISTORIES sets how many run, and STANDFAST_FIRST_HISTORY the first seed.
"""

import os
from collections import Counter

import pytest

from tests.histories.history import FAULTS, History
from tests.histories.judge import Excuse
from tests.histories.rounds import SHARE, RoundsHistory

FIRST = int(os.environ.get("STANDFAST_FIRST_HISTORY", "0"))
END = FIRST + int(os.environ.get("STANDFAST_HISTORIES", "500"))
BATCH = 250


@pytest.mark.parametrize("first", range(FIRST, END, BATCH))
def test_histories(first):
    tally, seeds = Counter(), range(first, min(first + BATCH, END))
    for seed in seeds:
        history = History(seed, tally).play()
        if history.breaches:
            pytest.fail(f"{history.report()}\nTo play it again: python -m tests.histories {seed} 1", pytrace=False)
    if len(seeds) == BATCH:
        assert tally["applies that failed with no fault"] < tally["steps"] / 25, tally
    if seeds == range(BATCH):
        # Histories that reach no rule, or meet no fault, prove little.
        reached = [f"fault: {kind}" for kind in FAULTS if kind]
        reached += ["steps that moved an object", "steps that imported an object", Excuse.LEAVER, Excuse.STOP_READINGS]
        reached += ["steps that kept what they might have replaced", "steps that restored a vanished object"]
        assert [fact for fact in reached if not tally[fact]] == []


def test_histories_of_rounds():
    tally = Counter()
    for seed in range(FIRST + -FIRST % SHARE, END, 2 * SHARE):
        if (history := RoundsHistory(seed, tally).play()).breaches:
            pytest.fail(f"{history.report()}\nTo play it again: python -m tests.histories {seed} 1", pytrace=False)
    if FIRST == 0 and END >= 2 * BATCH:
        reasons = ["instance_count_unknown", "provider_config_unknown", "absent_prereq", "deferred_prereq"]
        reached = [*(f"postponed, {reason}" for reason in reasons), "kill", "interrupt", "stops for a new plan"]
        assert [fact for fact in reached if not tally[f"rounds: {fact}"]] == []


@pytest.mark.parametrize("seed", [1363, 2550, 2589, 16175])
def test_later_seeds_that_reach_rare_shifts(seed):
    history = History(seed, Counter()).play()
    assert not history.breaches, history.report()
