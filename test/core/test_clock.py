import pytest

from moving_bg_ros.core.clock import Clock

STEADY = [1_700_000_000 + index / 20 for index in range(60)]


def ticks(stamps):
    clock = Clock()
    return [clock.tick(stamp) for stamp in stamps][1:]


@pytest.mark.parametrize("back_s", [0.001, 0.06, 0.4])
@pytest.mark.parametrize("for_frames", [1, 30])
def test_a_slight_step_back_is_a_usual_step(back_s, for_frames):
    stamps = [stamp - (back_s + 0.05) * (30 <= index < 30 + for_frames) for index, stamp in enumerate(STEADY)]
    assert {(tick.step_s, tick.measured, tick.broken_by) for tick in ticks(stamps)} == {(0.05, True, "")}


@pytest.mark.parametrize("length", [4, 10, 60])
def test_a_loop_is_a_break_every_time_however_short(length):
    broken = [index for index, tick in enumerate(ticks(STEADY[:length] * 3), 1) if tick.broken_by]
    assert broken == [length, 2 * length]


def test_so_is_a_rewind():
    assert ticks(STEADY + STEADY[40:41])[-1].broken_by
