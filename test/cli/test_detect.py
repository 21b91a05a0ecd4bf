import csv
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import cv2
import mcap.reader
import numpy as np
import pytest
import sample_recordings as samples
import yaml
from command import moving_bg, snapshot
from mcap_ros2.decoder import DecoderFactory
from sample_recordings import BagMaker, api_results, assert_same_as_api, bag_stamps, images, records, run_of

from moving_bg_ros import Calibration, Settings
from moving_bg_ros.io.recordings.video import read_video
from moving_bg_ros.io.settings_file import read_settings


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def video(tmp_path):
    return samples.write_video(tmp_path / "clip.mkv")


def saved_settings(out):
    return Settings.resolve(**read_settings(out / "settings.yaml"))


def test_a_video_gives_the_apis_results(video, out, capsys):
    assert moving_bg("detect", video, "--out", out, "--overlay") == 0
    stamps = [index / 20 for index in range(len(images()))]
    results = api_results(images(), stamps)
    assert_same_as_api(out, results)
    assert [record["stamp"] for record in records(out)] == pytest.approx(stamps)
    assert (run_of(out)["complete"], run_of(out)["format_version"]) == (True, 2)
    rows = [
        [n, d.id, d.xywh[0] + 1, d.xywh[1] + 1, *d.xywh[2:]] for n, r in enumerate(results, 1) for d in r.detections
    ]
    assert np.loadtxt(out / "detections.txt", delimiter=",", ndmin=2)[:, :6].tolist() == rows
    assert [frame.stamp for frame in read_video(out / "overlay.mp4")] == pytest.approx(stamps)
    printed = capsys.readouterr()
    assert "16 frames" in printed.out
    assert printed.err == ""


def test_an_image_folder_gives_the_apis_results(tmp_path, out):
    assert moving_bg("detect", samples.write_images(tmp_path / "frames"), "--out", out) == 0
    assert_same_as_api(out, api_results(images(), [None] * len(images())))
    assert "NaN" not in (out / "frames.jsonl").read_text()


def test_start_and_duration(video, out):
    assert moving_bg("detect", video, "--out", out, "--start", 0.1, "--duration", 0.6) == 0
    assert_same_as_api(out, api_results(images()[2:14], [index / 20 for index in range(2, 14)]))


def test_a_part_keeps_the_recordings_own_numbers_and_seconds(video, out):
    assert moving_bg("detect", video, "--out", out, "--start", 0.1, "--clips") == 0
    written = records(out)
    assert [(each["frame"], each["recording_frame"], each["time_s"]) for each in written[:2]] == [
        (1, 3, 0.1),
        (2, 4, 0.15),
    ]
    seen = [each for each in written if each["detections"]]
    (event,) = csv.DictReader((out / "events.csv").read_text().splitlines())
    assert (float(event["start_s"]), int(event["last_recording_frame"])) == (
        seen[0]["time_s"],
        seen[-1]["recording_frame"],
    )
    assert samples.shown(read_video(out / event["clip"])) == list(range(2, 16))
    with zipfile.ZipFile(out / "cvat.zip") as archive:
        assert archive.read("gt/labels.txt").split() == [b"moving"]
        rows = np.loadtxt(archive.open("gt/gt.txt"), delimiter=",", ndmin=2).tolist()
    assert rows == [
        [each["recording_frame"], d["id"], *d["xywh"], 1, 1, 1] for each in seen for d in each["detections"]
    ]


def test_each_track_has_a_crop_of_the_frames_own_pixels(video, out):
    assert moving_bg("detect", video, "--out", out) == 0
    tracks = [json.loads(line) for line in (out / "tracks.jsonl").read_text().splitlines()]
    assert len(tracks) == len(list((out / "crops").iterdir())) > 0
    for track in tracks:
        index = track["picture_frame"] - 1
        ((left, top, width, height),) = (d["xywh"] for d in records(out)[index]["detections"] if d["id"] == track["id"])
        crop = cv2.imread(str(out / f"crops/{track['first_frame']:06}_{track['id']}.png"))
        assert np.array_equal(crop, images()[index][top : top + height, left : left + width])


@pytest.mark.parametrize("earlier", [{"version": "0.0.9"}, {"format_version": 1}])
def test_another_versions_results_are_not_taken_as_done(video, out, capsys, earlier):
    command = "detect", video, "--out", out, "--duration", 0.1
    assert moving_bg(*command) == 0
    run = run_of(out)
    assert run.pop("version") == ElementTree.parse(Path(__file__).parents[2] / "package.xml").findtext("version")
    (out / "run.json").write_text(json.dumps(run | earlier))
    assert moving_bg(*command) == 2
    assert "another version" in capsys.readouterr().err


def test_the_bag_we_write_is_read_by_the_mcap_projects_reader(tmp_path, out):
    with BagMaker(tmp_path / "run") as bag:
        for index, image in enumerate(images()):
            bag.image(index, image[..., ::-1], encoding="rgb8")
            bag.info(index)
    assert moving_bg("detect", tmp_path / "run", "--out", out, "--bag") == 0
    results = api_results(images(), bag_stamps(), Calibration(320, 240, 300, 300, 160, 120))
    assert_same_as_api(out, results)
    assert yaml.safe_load((out / "bag/metadata.yaml").read_text())["rosbag2_bagfile_information"]["version"] == 8
    heard = {}
    with (out / "bag/bag.mcap").open("rb") as file:
        reader = mcap.reader.make_reader(file, decoder_factories=[DecoderFactory()])
        for _, channel, record, message in reader.iter_decoded_messages():
            stamp_ns = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
            assert (message.header.frame_id, record.log_time) == ("optical", stamp_ns + samples.LATENCY_NS)
            heard.setdefault(stamp_ns, {})[channel.topic.removeprefix("/moving_bg/")] = message
    for index, result in enumerate(results):
        topics = heard[samples.stamp_ns(index)]
        assert topics.pop("status").status[0].message == result.state
        assert set(topics) == ({"mask", "detections", "tracks"} if result.state.can_see else set())
        if topics:
            assert bytes(topics["mask"].data) == result.mask.tobytes()
            boxes = [(d.id, d.bbox.center.position.x, d.bbox.size_y) for d in topics["detections"].detections]
            assert boxes == [(str(d.id), d.centre[0], d.xywh[3]) for d in result.detections]


def test_an_unreadable_frame_is_counted_and_changes_no_other(tmp_path, out, capsys):
    bad = (0, 9)
    with BagMaker(tmp_path / "run") as bag:
        for index, image in enumerate(images()):
            bag.image(index, image, **({"data": np.zeros(5, np.uint8)} if index in bad else {}))
    assert moving_bg("detect", tmp_path / "run", "--out", out) == 0
    written = records(out)
    assert all(written[index]["state"] == "lost" and "unreadable" in written[index]["reason"] for index in bad)
    good = [index for index in range(len(images())) if index not in bad]
    results = api_results([images()[index] for index in good], [bag_stamps()[index] for index in good])
    assert [[tuple(d["xywh"]) for d in written[index]["detections"]] for index in good] == [
        [d.xywh for d in result.detections] for result in results
    ]
    assert run_of(out)["unreadable"] == 2
    assert capsys.readouterr().err.count("warning") == 1


def test_a_change_of_encoding_restarts_the_detector(tmp_path, out):
    with BagMaker(tmp_path / "run") as bag:
        for index, image in enumerate(images()):
            bag.image(index, image, encoding="bgr8" if index < 6 else "8UC3")
    assert moving_bg("detect", tmp_path / "run", "--out", out) == 0
    halves = slice(6), slice(6, None)
    assert_same_as_api(out, [each for half in halves for each in api_results(images()[half], bag_stamps()[half])])


def test_a_stream_that_cannot_be_decoded_is_refused_with_the_way_round(tmp_path, out, capsys):
    with BagMaker(tmp_path / "run") as bag:
        bag.image(0, images()[0], encoding="h264")
    assert moving_bg("detect", tmp_path / "run", "--out", out) == 1
    assert "republish" in capsys.readouterr().err
    assert not out.exists()


def test_options_apply_over_the_file_and_the_saved_file_repeats_the_run(tmp_path, video, out, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("bonnet.png", np.pad(np.zeros((230, 320), np.uint8), ((0, 10), (0, 0)), constant_values=255))
    (tmp_path / "robot.yaml").write_text("/**:\n  ros__parameters:\n    sensitivity: 0.7\n    threads: 4\n")
    options = ("--settings", "robot.yaml", "--threads", 2, "--ignore_mask", "bonnet.png")
    assert moving_bg("detect", video, "--out", out, *options) == 0
    assert saved_settings(out) == Settings.resolve(sensitivity=0.7, threads=2, ignore_mask=tmp_path / "bonnet.png")
    assert cv2.getNumThreads() == 2
    monkeypatch.chdir(out)
    assert moving_bg("detect", video, "--out", tmp_path / "again", "--settings", "settings.yaml") == 0
    assert records(tmp_path / "again") == records(out)


def test_a_saved_file_does_not_undo_another_preset(tmp_path, video, out):
    assert moving_bg("detect", video, "--out", out, "--preset", "dobm_gmm", "--sensitivity", 0.7) == 0
    options = ("--settings", out / "settings.yaml", "--preset", "default", "--overwrite")
    assert moving_bg("detect", video, "--out", out, *options) == 0
    assert saved_settings(out) == Settings.resolve(sensitivity=0.7)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (("--sensitivity", "7"), 2, "sensitivity must be from"),
        (("--preset", "best"), 2, "one of"),
        (("--settings", "absent.yaml"), 2, "absent.yaml"),
        (("--ignore-mask", "absent.png"), 2, "absent.png"),
        (("--camera-info", "absent.yaml"), 1, "absent.yaml"),
        (("--start", "99"), 1, "no frames"),
    ],
)
def test_a_wrong_command_writes_nothing(video, out, capsys, options, code, message):
    assert moving_bg("detect", video, "--out", out, *options) == code
    assert message in capsys.readouterr().err
    assert not out.exists()


@pytest.mark.parametrize("option", [("--topic", "/cam"), ("--camera-info", "/cam/camera_info"), ("--fps", "10")])
def test_an_option_that_does_not_apply_is_named(video, out, capsys, option):
    assert moving_bg("detect", video, "--out", out, "--duration", 0.1, *option) == 0
    assert f"{option[0]} was not used" in capsys.readouterr().err


def test_a_calibration_file_gives_a_video_its_lens_and_an_edit_to_it_is_noticed(tmp_path, video, out, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "{width: 320, height: 240, k: [200, 0, 160, 0, 200, 120, 0, 0, 1], d: [-0.2, 0, 0, 0, 0]}"
    (tmp_path / "cam.yaml").write_text(text)
    assert moving_bg("detect", video, "--out", out, "--camera-info", "cam.yaml") == 0
    calibration = Calibration(320, 240, 200, 200, 160, 120, (-0.2, 0, 0, 0, 0))
    assert_same_as_api(out, api_results(images(), [index / 20 for index in range(16)], calibration))
    (tmp_path / "cam.yaml").write_text(text.replace("-0.2", "-0.25"))
    assert moving_bg("detect", video, "--out", out, "--camera-info", "cam.yaml") == 2


def test_results_are_replaced_only_when_asked_and_only_our_own_files(tmp_path, video, out, capsys):
    assert moving_bg("detect", video, "--out", out, "--bag", "--overlay") == 0
    (out / "masks" / "mine.png").write_text("keep")
    (tmp_path / "broken.mp4").write_text("broken")
    before = snapshot(out)
    assert moving_bg("detect", video, "--out", out, "--bag", "--overlay") == 0
    assert moving_bg("detect", video, "--out", out, "--duration", 0.2) == 2
    assert moving_bg("detect", tmp_path / "broken.mp4", "--out", out, "--overwrite") == 1
    for own in ("overlay.mp4", "masks", "crops", "bag", "bag/bag.mcap", "bag/metadata.yaml"):
        assert moving_bg("detect", out / own, "--out", out, "--overwrite") == 2
    os.utime(video, (0, 0))
    assert moving_bg("detect", video, "--out", out, "--bag", "--overlay") == 2
    assert snapshot(out) == before
    assert "--overwrite" in capsys.readouterr().err
    assert moving_bg("detect", video, "--out", out, "--bag", "--duration", 0.2, "--overwrite") == 0
    assert sorted(os.listdir(out / "masks")) == ["000001.png", "000002.png", "000003.png", "000004.png", "mine.png"]
    assert not (out / "overlay.mp4").exists()


def test_another_tools_masks_are_not_overwritten(video, out):
    before = snapshot(samples.write_images(out / "masks", images()[:1], "{:06}.png"))
    assert moving_bg("detect", video, "--out", out) == 2
    assert snapshot(out) == before


def test_detecting_in_a_video_loads_no_library_that_it_does_not_need(video, out):
    script = "import sys; from moving_bg_ros.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "detect", video, "--out", out]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "av" in loaded
    assert not {"matplotlib", "rosbags", "rich", "distributed", "rclpy"} & set(loaded)
