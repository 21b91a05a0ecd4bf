from contextlib import closing, suppress

import numpy as np
import pytest
from mcap.exceptions import EndOfFile
from mcap.reader import NonSeekingReader

from moving_bg_ros import Result, State
from moving_bg_ros.io.messages import FrameStats
from moving_bg_ros.io.recordings.recording import RecordedFrame
from moving_bg_ros.io.results.bag_writer import BagWriter


def masks_in(path):
    count = 0
    with path.open("rb") as file, suppress(EndOfFile):
        for _ in NonSeekingReader(file).iter_messages(topics=["/moving_bg/mask"], log_time_order=False):
            count += 1
    return count


@pytest.mark.parametrize("fps", [1, 10])
def test_a_bag_that_is_never_closed_lacks_only_its_last_half_second(tmp_path, fps):
    blank = np.zeros((16, 16), np.uint8)
    with closing(BagWriter(tmp_path / "bag")) as writer:
        for count in range(1, 20):
            writer.write(RecordedFrame(blank, None, count * 10**9 // fps), Result(State.OK, blank), FrameStats(0))
            assert masks_in(tmp_path / "bag/bag.mcap") >= count - fps // 2
