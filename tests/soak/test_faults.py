import pytest

from tests.soak.fleet import FAULTS, Fleet
from tests.soak.run import WrongTotalsError, soak

pytestmark = [pytest.mark.usefixtures("kafka_tools"), pytest.mark.timeout(900)]


def test_everything_is_counted_once_through_each_kind_of_fault():
    report = soak(seed=7, events=300_000, faults=len(FAULTS))
    assert report["late"] > 0
    assert report["rejected"] > 0


def test_the_run_fails_without_the_offset_in_the_checkpoint():
    # With rare commits, a few kills are sure to fall between a checkpoint and its commit.
    rig = "no-offset-check rare-commits"
    with pytest.raises(WrongTotalsError, match="windows"):
        soak(7, 60_000, faults=4, kinds=[Fleet.sigkill], rig=rig, patience=10)
