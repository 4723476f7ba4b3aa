"""The order of a gated object's update and a write that waited for its value."""

import pytest

from tests.engine.rules.test_gates import site, sized, started
from tests.support.fake_cloud import fates, thing


def files(release):
    return site(f"a{release}", sized("rule", note=f'"r{release}"'), thing("loose", "other", note=f'"o{release}"'))


@pytest.mark.parametrize(("refusing", "order"), [("r2", ["other", "rule"]), ("r1", ["rule", "other"])])
def test_the_write_gets_past_a_setting_that_refuses_it_before_or_after_the_update(refusing, order):
    stack = started(files(1))
    stack.cloud.refuse = lambda *call: call == ("update", "other") and stack.cloud.named("rule")["note"] == refusing
    stack.converge(files(2))
    assert fates(stack) == [f"update {name}" for name in ("site", *order)]


def test_a_write_that_is_always_refused_holds_up_no_gated_object():
    stack = started(files(1))
    stack.cloud.refuse = lambda *call: call == ("update", "other")
    assert stack.apply(stack.plan(files(2))).errored
    assert fates(stack) == ["update site", "update rule"]
