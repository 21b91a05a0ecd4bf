import csv
import os
import time
from contextlib import closing

import numpy as np
import pytest

from moving_bg_ros import Detection
from moving_bg_ros.io.recordings.recording import Offset
from moving_bg_ros.io.recordings.video import read_video
from moving_bg_ros.io.results import clips
from moving_bg_ros.io.results.events import QUIET_S, EventLog
from moving_bg_ros.io.results.folder import ResultFolder, Run
from moving_bg_ros.io.results.syncing import DiskSync


def barred(index):
    image = np.zeros((16, 160, 3), np.uint8)
    image[:, 4 * index : 4 * index + 4] = 255
    return image


def logged(folder, ids_by_index):
    """40 frames, two a second, from 100 s on. Each one's white bar tells its index."""
    with closing(EventLog(ResultFolder(folder), clips.Clips(QUIET_S))) as log:
        for index in range(40):
            found = tuple(Detection((0, 0, 4, 4), each, 1.0, (0, 0)) for each in ids_by_index.get(index, ()))
            log.add(index + 1, Offset(index + 201, 100 + index / 2), barred(index), found)
    return list(csv.DictReader((folder / "events.csv").read_text().splitlines()))


@pytest.mark.parametrize("plain_bytes", [0, 2**20])
def test_a_short_gap_is_bridged_and_each_clip_has_its_own_margins(tmp_path, monkeypatch, plain_bytes):
    monkeypatch.setattr(clips, "_PLAIN_BYTES", plain_bytes)
    events = logged(tmp_path, {1: [1], 5: [1, 2], 11: [3], 38: [4]})
    assert list(events[0].values()) == [
        "1",
        "100.500",
        "102.500",
        "2.000",
        "2",
        "6",
        "202",
        "206",
        "2",
        "1 2",
        "clips/event_0001.mp4",
    ]
    assert [each["start_s"] for each in events] == ["100.500", "105.500", "119.000"]
    shown = [[frame.image[0, :, 0].argmax() // 4 for frame in read_video(tmp_path / each["clip"])] for each in events]
    assert shown == [list(range(10)), list(range(7, 16)), list(range(34, 40))]


def test_a_quiet_recording_has_a_heading_and_no_clip(tmp_path):
    assert logged(tmp_path, {}) == []
    assert [each.read_text()[:13] for each in tmp_path.iterdir()] == ["event,start_s"]


def test_a_running_event_has_its_line_and_all_is_forced_on_to_the_disk(tmp_path, monkeypatch):
    synced, folder = set(), ResultFolder(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    with closing(EventLog(folder, clips.Clips(QUIET_S))) as log:
        for index in range(12):
            log.add(index + 1, Offset(index + 1, index / 10), barred(index), (Detection((0, 0, 4, 4), 7, 1.0, (0, 0)),))
        assert [(each["end_s"], each["track_ids"]) for each in folder.read_events()] == [("1.100", "7")]
        folder.masks_folder.mkdir()
        folder.mask_file(1).touch()
        wanted, deadline = {each.stat().st_ino for each in (tmp_path, *tmp_path.rglob("*"))}, time.monotonic() + 30
        with closing(DiskSync(folder, Run(frames=1, events=1))):
            while synced != wanted and time.monotonic() < deadline:
                time.sleep(0.01)
    assert synced == wanted
