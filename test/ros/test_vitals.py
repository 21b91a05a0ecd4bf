from moving_bg_ros import State
from moving_bg_ros.io.messages import Delivery
from moving_bg_ros.ros.health import Vitals


def level_after(states, interval_s=0.1, then_s=0.0, dropped=0):
    """None stands for a malformed frame."""
    vitals, now_s = Vitals(started_s=0.0), 0.0
    for state in states:
        now_s += interval_s
        vitals.arrived(now_s)
        if state is None:
            vitals.skipped("h264")
        else:
            vitals.processed(state, "why", Delivery(0.003), now_s)
    return vitals.verdict(now_s + then_s, interval_s, dropped)[0]


def test_silence_becomes_an_error_but_a_slow_camera_is_none():
    assert [level_after([], then_s=seconds) for seconds in (1, 3)] == ["WARN", "ERROR"]
    assert [level_after([State.OK], then_s=seconds) for seconds in (1, 3)] == ["OK", "ERROR"]
    assert level_after([State.OK] * 3, interval_s=5, then_s=4) == "OK"


def test_only_lasting_blindness_is_an_error():
    assert level_after([State.OK, State.LOST]) == "WARN"
    assert level_after([State.LOST] * 30) == "ERROR"
    assert level_after([State.LOST, State.WARMING_UP] * 15) == "ERROR"
    assert level_after([State.OK] + [None] * 30) == "ERROR"
    assert level_after([State.LOST] * 30 + [State.OK]) == "OK"


def test_drops_and_a_poor_view_are_warnings():
    assert level_after([State.OK], dropped=1) == level_after([State.DEGRADED]) == "WARN"
