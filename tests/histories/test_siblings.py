from collections import Counter

import pytest

from tests.histories.siblings import SiblingHistory


def test_sibling_histories():
    tally = Counter()
    for seed in [*range(0, 200, 5), 420]:
        if (history := SiblingHistory(seed, tally).play()).breaches:
            pytest.fail(f"{history.report()}\nTo play it again: python -m tests.histories {seed} 1", pytrace=False)
    reached = ["members accepted", "steps with a note of kind held", "steps with a note of kind ordered"]
    assert [fact for fact in reached if not tally[f"siblings: {fact}"]] == []


def test_a_disk_that_a_sibling_swaps_beside_a_replacement_is_still_the_siblings():
    history = SiblingHistory(13870, Counter()).play()
    assert not history.breaches, history.report()
