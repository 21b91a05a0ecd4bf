"""From a video and its telemetry to the map's files."""

import base64
import functools
import json
import math
import os
import re
import threading
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from command import moving_bg
from klv_packets import local_set
from sample_recordings import SIZE, records, run_of

from moving_bg_ros import Detection
from moving_bg_ros.core.flight.angles import aviation_angles, from_aviation
from moving_bg_ros.evaluation.fly_over import fly_over
from moving_bg_ros.evaluation.report.plan import scale_bar_m
from moving_bg_ros.io.earth import Whereabouts
from moving_bg_ros.io.results.folder import ResultFolder
from moving_bg_ros.io.results.gallery import TrackGallery
from moving_bg_ros.io.results.map_files import write_map_files
from moving_bg_ros.io.results.paths import TrackPath
from training.simulator.telemetry import HOME

FPS, FOV = 15, math.degrees(2 * math.atan(0.5 / 0.9))
KML = {"": "http://www.opengis.net/kml/2.2"}


@functools.cache
def scene():
    return list(fly_over(60, SIZE))[::2]


def logged(frame):
    return *HOME.degrees(frame.pose[:3, 3])[0], frame.pose[2, 3], *aviation_angles(frame.pose[:3, :3])


def subtitle(frame, angles=True):
    text = "2026-05-04 10:00:{:06.3f}\n[focal_len: 31.50] [latitude: {:.6f}] [longitude: {:.6f}] [rel_alt: {:.1f}]"
    text += " [gb_yaw: {:.1f} gb_pitch: {:.1f} gb_roll: {:.1f}]" * angles
    return text.format(frame.stamp, *logged(frame))


def write_subtitles(path, text_of=subtitle):
    times = [f"00:00:{each.stamp:06.3f}".replace(".", ",") for each in scene()]
    path.write_text(
        "".join(f"{n + 1}\n{times[n]} --> 00:00:09,000\n{text_of(scene()[n])}\n\n" for n in range(0, 30, 3))
    )


def klv(frame):
    latitude, longitude, height, yaw, pitch, roll = logged(frame)
    place = {"latitude": latitude, "longitude": longitude, "altitude": height + 400, "ground": 400}
    return local_set(
        utc_s=1.7e9 + frame.stamp, **place, heading=0, azimuth=yaw % 360, elevation=pitch, twist=roll % 360, fov=FOV
    )


def write_flight(path, side="", frames=30):
    """`side` is the codec of a stream beside the video."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", rate=FPS, options={"crf": "15", "preset": "ultrafast"})
        video.codec_context.width, video.codec_context.height = SIZE
        other = side and (container.add_data_stream(side) if side == "klv" else container.add_mux_stream(side))
        for number, frame in enumerate(scene()[:frames]):
            if side and number % 3 == 0:
                packet = av.Packet(klv(frame) if side == "klv" else subtitle(frame).encode())
                packet.stream, packet.time_base, packet.pts, packet.dts = other, Fraction(1, FPS), number, number
                packet.duration = 3
                container.mux(packet)
            picture = av.VideoFrame.from_ndarray(frame.image, format="bgr24")
            picture.pts = number
            container.mux(video.encode(picture))
        container.mux(video.encode(None))
    return path


def assert_on_the_map(out, share=0.95, within_m=1.5):
    errors, count = [], 0
    for record in records(out):
        frame, count = scene()[record["recording_frame"] - 1], count + len(record["detections"])
        rays = frame.calibration.bearings(frame.boxes[:, :2] + frame.boxes[:, 2:] / 2) @ frame.pose[:3, :3].T
        true = (frame.pose[:3, 3] - rays * frame.pose[2, 3] / rays[:, 2:])[:, :2]
        for found in (each for each in record["detections"] if each["latitude"] is not None):
            errors.append(np.linalg.norm(true - HOME.points([found["latitude"], found["longitude"]]), axis=1).min())
    assert len(errors) >= share * count > 20 * share and np.median(errors) < within_m


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_video_with_its_subtitles_is_all_that_it_takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = write_flight(tmp_path / "<b>&\x01 1.MP4")
    write_subtitles(video.with_suffix(".SRT"))
    assert moving_bg("detect", video.name) == 0
    out = tmp_path / "moving-bg-results" / video.stem
    assert_on_the_map(out)
    assert all(each["covariance"][0][0] > 1.5**2 for each in records(out)[-1]["detections"])  # the GPS's own error

    features = json.loads((out / "tracks.geojson").read_text())["features"]
    longest = max(features, key=lambda each: each["properties"]["distance_m"])
    about, line = longest["properties"], HOME.points(np.array(longest["geometry"]["coordinates"])[:, ::-1])
    assert min(abs(about["speed_m_s"] - each) for each in (7.5, 10, 10.5, 13.5)) < 1  # the lanes' speeds
    assert about["distance_m"] == pytest.approx(np.linalg.norm(line[-1] - line[0]), rel=0.15)
    assert (out / about["picture"]).is_file() and len(about["times_s"]) == len(line)
    assert about["start_time"].startswith("2026-05-04T10:00:00.")
    document = ElementTree.parse(out / "tracks.kml").find("Document", KML)
    assert document.findtext("name", namespaces=KML) == "What moves in <b>&\ufffd 1.MP4"
    assert len(document.findall("Placemark/LineString", KML)) == len(features)
    plan = re.search(r'<h2>Map</h2>.*?base64,([^"]*)', (out / "report.html").read_text(), re.DOTALL)[1]
    assert re.search(rb"<!-- \d+ m -->", base64.b64decode(plan))

    write_subtitles(video.with_suffix(".SRT"), lambda frame: subtitle(frame, angles=False))
    assert moving_bg("detect", video.name) == 2  # Other telemetry gives other results.
    monkeypatch.setattr("moving_bg_ros.cli.job.RecordingJob.report", lambda *_: None)
    assert moving_bg("detect", video.name, "--overwrite", "--no-masks") == 0
    assert "give --heading" in records(out)[5]["pose_reason"] and records(out)[5]["camera_latitude"]
    assert_on_the_map(out, share=0.2, within_m=4)
    assert moving_bg("detect", video.name, "--overwrite", "--telemetry", "none", "--duration", 0.5) == 0
    assert not (out / "tracks.kml").exists() and not run_of(out)["warnings"]


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("moving_bg_ros.cli.job.RecordingJob.report", lambda *_: None)


@pytest.mark.parametrize(("name", "side"), [("a.mkv", "subrip"), ("a.ts", "klv")])
def test_telemetry_inside_the_video(tmp_path, out, no_report, name, side):
    assert moving_bg("detect", write_flight(tmp_path / name, side), "--out", out, "--no-masks", "--start", 0.5) == 0
    assert_on_the_map(out)


def test_klv_in_a_stream_and_the_map_of_a_run_that_was_killed(tmp_path, out):
    data, pipe = write_flight(tmp_path / "a.ts", "klv").read_bytes(), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True).start()
    assert moving_bg("detect", pipe, "--out", out, "--no-masks") == 0
    assert_on_the_map(out)
    written = (out / "tracks.kml").read_text()
    assert "<begin>2023-11-14T22:13:20." in written
    for name in ("tracks.kml", "tracks.geojson"):
        (out / name).unlink()
    (out / "run.json").write_text(json.dumps(run_of(out) | {"complete": False}))
    assert moving_bg("report", out) == 0 and (out / "tracks.kml").read_text() == written


def test_a_csv_of_the_aircrafts_angles_on_a_clock_of_its_own(tmp_path, out, no_report, capsys):
    rows = [(1.7e9 + each.stamp, *logged(each)[:3], *aviation_angles(each.pose[:3, :3] @ np.linalg.inv(
        np.linalg.inv(from_aviation()) @ from_aviation((0, -90, 0))))) for each in scene()[::3]]  # fmt: skip
    np.savetxt(tmp_path / "log.csv", rows, "%.7f", ",", header="time,lat,lon,height,yaw,pitch,roll", comments="")
    video = write_flight(tmp_path / "a.mp4")
    command = "detect", video, "--out", out, "--no-masks", "--telemetry", tmp_path / "log.csv"
    assert moving_bg(*command) == 1 and "--mount-pitch" in capsys.readouterr().err
    command += "--mount-pitch", -90
    assert moving_bg(*command) == 1 and "--video-start" in capsys.readouterr().err and not out.exists()
    assert moving_bg(*command, "--video-start", "2023-11-14T22:13:20Z", "--fov", FOV) == 0
    assert_on_the_map(out)
    assert moving_bg(*command, "--video-start", 0, "--overwrite", "--duration", 0.5) == 0
    assert "no position at this time" in records(out)[-1]["pose_reason"]


def test_a_file_without_a_position_says_so_and_stops_the_run_only_if_it_was_asked_for(tmp_path, out, capsys):
    video = write_flight(tmp_path / "a.mp4", frames=2)
    write_subtitles(tmp_path / "a.srt", lambda _: "[iso : 100] [shutter : 1/240.0]")
    assert moving_bg("detect", video, "--out", out, "--telemetry", tmp_path / "a.srt") == 1
    assert "a.srt holds no position" in capsys.readouterr().err
    assert moving_bg("detect", video, "--out", out, "--heading", 0) == 0
    first, second = run_of(out)["warnings"]
    assert first.startswith("a.srt holds no position") and second.startswith("--heading was not used")


def test_a_long_tracks_line_is_thinned_and_a_correction_of_the_pose_is_no_distance(tmp_path):
    folder, image = ResultFolder(tmp_path), np.zeros((48, 64), np.uint8)
    with closing(TrackGallery(folder)) as gallery:
        for number in range(1, 2402):
            found = Detection((4, 4, 8, 8), 1, 1.0, (0, 0), 0, (number, 30.0 * (number > 99), 0), (2.0, 0, 0))
            once = (Detection((4, 4, 8, 8), 2, 1.0, (0, 0), 0, (0, 0, 0)),) if number == 1 else ()
            gallery.add(number, number / 2, image, (found, *once), Whereabouts(HOME))
    long, short = folder.read_tracks()
    assert (long["distance_m"], long["speed_m_s"], short["speed_m_s"]) == (2400, 2, None)
    assert 500 <= len(long["path"]) <= 1000 and (long["path"][0][0], long["path"][-1][0]) == (0.5, 1200.5)
    write_map_files(folder, "a.mp4")
    assert json.loads(folder.geojson_file.read_text())["features"][1]["geometry"]["coordinates"] == [[8.5, 47.4]] * 2


def test_a_correction_of_the_pose_shifts_the_recent_part_of_a_line_with_it():
    def line(seconds):
        """A walker goes east. A second before the end, the world is found to lie 10 m further north."""
        times_s = np.arange(0, seconds + 0.01, 0.1).tolist()
        visits = [
            (t, Detection((4, 4, 8, 8), 1, 1.0, (0, 0), 0, (t, 0, 0), (1.0, 0, 0)),
             Whereabouts(replace(HOME, point=(0, -10.0 * (t > seconds - 1), 0))))
            for t in times_s
        ]  # fmt: skip
        path = TrackPath(*visits[0])
        for visit in visits[1:]:
            path.add(*visit)
        return HOME.points(np.array(path.summary()["path"])[:, 1:])

    assert line(2.2)[:, 1] == pytest.approx(10, abs=0.2)
    east, north = line(40).T
    assert east == pytest.approx(np.arange(81) / 2, abs=0.02) and np.diff(north).max() < 0.5
    assert (north[0], north[-1]) == pytest.approx((0, 10), abs=0.02)


def test_a_feature_has_a_number_of_its_own_where_ids_repeat(tmp_path):
    folder, found = ResultFolder(tmp_path), Detection((4, 4, 8, 8), 7, 1.0, (0, 0), 0, (0, 0, 0))
    with closing(TrackGallery(folder)) as gallery:
        for number in (1, 2):
            gallery.add(number, number, np.zeros((48, 64), np.uint8), (found,), Whereabouts(HOME))
            gallery.finish_all()
    write_map_files(folder, "a.mp4")
    features = json.loads(folder.geojson_file.read_text())["features"]
    assert [(each["id"], each["properties"]["id"]) for each in features] == [(1, 7), (2, 7)]


def test_the_scale_bar_is_round():
    assert [scale_bar_m(each) for each in (13, 40, 90, 2500)] == [2, 10, 20, 500]
