from moving_bg_ros import State
from moving_bg_ros.io.messages import FrameStats
from moving_bg_ros.ros.health import Health


def level_after(states, interval_s=0.1, then_s=0.0, dropped=0):
    """None stands for a malformed frame."""
    health, now_s = Health(started_s=0.0), 0.0
    for state in states:
        now_s += interval_s
        health.arrived(now_s)
        if state is None:
            health.skipped("h264")
        else:
            health.processed(state, "why", FrameStats(0.003), now_s)
    return health.level_and_message(now_s + then_s, interval_s, dropped)[0]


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
