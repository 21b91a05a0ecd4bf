import math

import pytest

from moving_bg_ros.ros.patience import Patience


@pytest.mark.parametrize(
    ("lags_s", "waited"),
    [
        ([0, 0.03, 0.03], [False, True, True]),
        ([0.2, 0.2], [False, False]),
        ([math.inf, math.inf, 0, math.inf], [True, False, False, True]),
    ],
    ids=["just behind", "slow or late", "silent"],
)
def test_a_frame_waits_only_for_what_may_come_in_time(lags_s, waited, monkeypatch):
    patience, outcomes = Patience(), []
    for lag_s in lags_s:
        waits = []
        monkeypatch.setattr("time.monotonic", lambda waits=waits: len(waits))
        monkeypatch.setattr(patience.changed, "wait", waits.append)
        patience.wait(lambda lag_s=lag_s: lag_s, longest_lag_s=0.05, deadline_s=1)
        outcomes.append(bool(waits))
    assert outcomes == waited
