from contextlib import closing

import numpy as np

from moving_bg_ros import Detection
from moving_bg_ros.io.results.folder import ResultFolder
from moving_bg_ros.io.results.gallery import TrackGallery


def test_a_track_that_stands_for_a_minute_stays_one_and_is_saved_once_it_is_long_gone(tmp_path):
    folder, image, found = ResultFolder(tmp_path), np.zeros((48, 64), np.uint8), Detection((4, 4, 8, 8), 1, 1.0, (0, 0))
    with closing(TrackGallery(folder)) as gallery:
        for number in range(1, 6000):
            gallery.add(number, number / 30, image, (found,) if number in (1, 1801) else ())
        assert [(each["first_frame"], each["last_frame"]) for each in folder.read_tracks()] == [(1, 1801)]
        assert gallery.count == 1
