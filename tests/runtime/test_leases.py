from datetime import timedelta

import pytest

from tools_app.models import lease

pytestmark = pytest.mark.postgres


@pytest.fixture
def rows(workspace):
    workspace.recorders.create(name="Shop")
    return workspace.recorders.all()


def test_a_lease_is_claimed_once_until_it_is_released(rows):
    assert lease.claim(rows, name="First") == rows.get().lease_until
    assert lease.claim(rows, name="Second") is None
    assert (rows.get().name, rows.get().is_held, lease.lapsed(rows).count()) == ("First", True, 0)

    lease.release(rows)

    assert (rows.get().is_held, rows.get().has_lapsed, lease.renew(rows)) == (False, False, False)
    assert lease.claim(rows)


@pytest.mark.parametrize("lapse", [lease.hand_over, lambda rows: lease.renew(rows, timedelta(seconds=-1))])
def test_a_lapsed_lease_is_found_and_can_be_taken_over(rows, lapse):
    lease.claim(rows)
    lapse(rows)

    assert (rows.get().has_lapsed, lease.lapsed(rows).count()) == (True, 1)
    assert lease.claim(rows)
