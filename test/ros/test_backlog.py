from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.ros.backlog import DEPTH, Backlog


def after_a_stall(work_s, frames):
    """A 30 Hz stream, of which the last `frames` arrive in a bunch."""
    backlog = Backlog()
    for index in range(30):
        backlog.put("earlier", index / 30)
        backlog.take()
        backlog.worked(work_s)
    for index in range(frames):
        backlog.put(index, 1 + frames / 30)
    return backlog


@given(st.integers(1, DEPTH))
def test_a_detector_that_can_catch_up_loses_nothing_to_a_stall(frames):
    backlog = after_a_stall(0.005, frames)
    assert [backlog.take() for _ in range(frames)] == list(range(frames))
    assert backlog.dropped == 0


@given(st.integers(1, 50))
def test_one_that_cannot_gets_the_newest_frame(frames):
    backlog = after_a_stall(0.05, frames)
    assert (backlog.take(), backlog.dropped) == (frames - 1, frames - 1)


@given(st.integers(1, 40))
def test_a_slow_start_and_slow_key_frames_are_no_overload(frames):
    backlog = Backlog()
    for work_s in [0.15, *[0.04] * 4, *[0.004, 0.004, 0.04] * 12][:frames]:
        backlog.worked(work_s)
    for index in range(DEPTH):
        backlog.put(index, index / 30)
    assert backlog.dropped == 0


def test_the_backlog_is_bounded_before_anything_is_known():
    backlog = Backlog()
    for index in range(100):
        backlog.put(index, index)
    assert backlog.take() == backlog.dropped == 100 - DEPTH


def test_closing_ends_the_wait():
    backlog = Backlog()
    backlog.close()
    assert backlog.take() is None
