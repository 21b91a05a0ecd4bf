from contextlib import closing

import numpy as np

from moving_bg_ros import Result, State
from moving_bg_ros.io.messages import FrameStats
from moving_bg_ros.io.recordings.bags.storage import open_storage
from moving_bg_ros.io.recordings.recording import RecordedFrame
from moving_bg_ros.io.results.bag_writer import BagWriter


def test_a_bag_that_is_never_closed_lacks_only_its_last_half_second(tmp_path):
    blank = np.zeros((16, 16), np.uint8)
    with closing(BagWriter(tmp_path / "bag")) as writer:
        for tenths in range(20):
            writer.write(RecordedFrame(blank, None, tenths * 10**8), Result(State.OK, blank), FrameStats(0))
        counts = open_storage(tmp_path / "bag").counts
    assert counts["/moving_bg/mask", "sensor_msgs/msg/Image"] >= 15
