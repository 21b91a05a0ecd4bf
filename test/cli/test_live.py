"""URLs, pipes and devices. Every server here is the test's own, on loopback."""

import base64
import csv
import itertools
import os
import signal
import socket
import subprocess
import threading
import time
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import pytest
import sample_recordings as samples
from command import PATIENCE_S, moving_bg, snapshot, start, wait_for
from hypothesis import given
from hypothesis import strategies as st
from sample_recordings import images, records, run_of

from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.selection import Selection
from moving_bg_ros.io.recordings.sources import Url, source_of
from moving_bg_ros.io.recordings.video import read_video
from moving_bg_ros.io.results.folder import ResultFolder, Run

PASSWORD = "hunter2"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@contextmanager
def camera(frames=None, then_silent=False):
    """An MJPEG camera behind a password, at 50 frames a second. Gives its URL."""
    over, jpegs = threading.Event(), [cv2.imencode(".jpg", each)[1].tobytes() for each in images() + images()[-2:0:-1]]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for jpeg in itertools.islice(itertools.cycle(jpegs), frames if allowed else 0):
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")
                    if over.wait(0.02):
                        break
            if allowed and then_silent:
                over.wait()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}/{PASSWORD}/video?loginpas={PASSWORD}"
        finally:
            over.set()
            server.shutdown()


def test_ctrl_c_completes_a_live_run_and_the_password_is_nowhere(tmp_path, capsys):
    with camera() as url, start("detect", url, "--out", tmp_path, "--clips") as process:
        wait_for(tmp_path / "masks/000010.png", process)
        process.send_signal(signal.SIGINT)
        said = "".join(process.communicate(timeout=PATIENCE_S))
    assert (process.returncode, run_of(tmp_path)["complete"]) == (0, True), said
    assert moving_bg("report", tmp_path) == 0
    assert f"http://127.0.0.1:{url.split(':')[3].split('/')[0]}: " in said
    assert PASSWORD not in said + str(snapshot(tmp_path))


def test_a_stalled_source_ends_with_a_message_and_its_results_are_not_replaced_unasked(tmp_path, capsys):
    with camera(30, then_silent=True) as url:
        assert moving_bg("detect", url, "--out", tmp_path, "--timeout", 2) == 1
        assert "stalled" in capsys.readouterr().err
        assert records(tmp_path) and "stalled" in run_of(tmp_path)["cause"]
        assert moving_bg("detect", url, "--out", tmp_path, "--timeout", 2) == 2


@pytest.mark.parametrize("options", [(), ("--fps", "50")])
def test_a_slow_reader_gets_recent_frames(options):
    with camera() as url:
        stream = open_recording(Url(url), Selection(fps=50 if options else None))
        frames = stream.frames()
        first = next(frames)
        time.sleep(1.5)
        later = list(itertools.islice(frames, 6))
        frames.close()
    assert later[-1].offset.number - first.offset.number > 20
    assert (first.stamp is None) == (not options)
    assert "dropped" in stream.warnings[0]


def test_failures_do_not_show_the_password(tmp_path, capfd):
    with camera() as url, socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        refusing = f"rtsp://me:{PASSWORD}@127.0.0.1:{unheard.getsockname()[1]}/a"
        assert [moving_bg("detect", each, "--out", tmp_path) for each in (url.replace("me:", "you:"), refusing)] == [
            1,
            1,
        ]
        assert moving_bg("detect", url, refusing, "--out", tmp_path) == 2
        with pytest.raises(SystemExit):
            moving_bg("detect", "a.mp4", "--out", tmp_path, url)
    said = capfd.readouterr().err
    assert "401" in said and "refused" in said and PASSWORD not in said


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me@home.example:p@ss@cam:554/a", "rtsp://cam:554"),
        ("http://cam:81/video?loginuse=me&loginpas=hunter2", "http://cam:81"),
        ("srt://[::1]:9000?streamid=hunter2", "srt://[::1]:9000"),
        (" RTMP://cam/live/hunter2", "rtmp://cam"),
        ("udp://@:5600", "udp://:5600"),
        ("rtsp://me:12/34@cam/a", "rtsp://***"),
        ("http://cam:81/video?pwd=hun@ter2", "http://***"),
        ("rtsp://me:hunter2", "rtsp://***"),
        ("async:http://cam/hunter2", "the URL"),
        ("me:hunter2@cam/a", "the URL"),
    ],
)
def test_how_a_url_is_shown(address, shown):
    assert str(source_of(address)) == repr(source_of(address)) == shown


@given(*[st.text("X1:/?#@&= \n")] * 2, st.sampled_from("/?#"))
def test_nothing_of_a_password_path_or_query_is_shown(password, rest, mark):
    assert str(source_of(f"rtsp://me:{password}@cam:554{mark}{rest}")) in ("rtsp://cam:554", "rtsp://***")


def test_a_secret_that_an_earlier_release_stored_is_not_repeated(tmp_path):
    ResultFolder(tmp_path).write_run(Run(f"rtmp://***@cam:1935/live/{PASSWORD}", {"stream": True}))
    assert ResultFolder(tmp_path).read_run().input == "rtmp://cam:1935"


def test_a_killed_live_run_keeps_its_event_clip_overlay_and_tracks(tmp_path):
    there_and_back = images() + images()[-2:0:-1]
    clip, out = samples.write_video(tmp_path / "a.nut", there_and_back * 2), tmp_path / "out"
    command = "detect", "-", "--out", out, "--clips", "--overlay", "--timeout", 999
    with start(*command, stdin=subprocess.PIPE, text=False) as process:
        process.stdin.write(clip.read_bytes())
        process.stdin.flush()
        wait_for(out / "masks/000055.png", process)
        process.kill()
    done, a_second = records(out), 20
    (event,) = csv.DictReader((out / "events.csv").read_text().splitlines())
    assert int(event["last_frame"]) >= len(done) - a_second
    assert all(len(list(read_video(out / name))) >= len(done) - a_second for name in (event["clip"], "overlay.mp4"))
    earlier = [found["id"] for record in done[:-a_second] for found in record["detections"]]
    assert {track["id"] for track in ResultFolder(out).read_tracks()} >= set(earlier) > set()
    with zipfile.ZipFile(out / "cvat.zip") as archive:
        assert archive.read("gt/gt.txt").count(b"\n") >= len(earlier)
    assert moving_bg("report", out) == 0


def test_a_file_on_standard_input_loses_no_frame(tmp_path):
    clip = samples.write_video(tmp_path / "a.ts", milliseconds=range(0, 16_000, 1000), codec="libx264")
    with start("detect", "-", "--out", tmp_path / "out", stdin=subprocess.PIPE, text=False) as process:
        said = process.communicate(clip.read_bytes(), PATIENCE_S)
    assert process.returncode == 0, said
    assert [each["time_s"] for each in records(tmp_path / "out")] == list(range(16))


def test_a_named_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    data = samples.write_video(tmp_path / "a.mkv").read_bytes()
    threading.Thread(target=pipe.write_bytes, args=[data], daemon=True).start()
    assert moving_bg("detect", pipe, "--out", tmp_path / "out") == 0
    samples.assert_same_as_api(tmp_path / "out", samples.api_results(images(), [index / 20 for index in range(16)]))


def test_a_source_that_is_late_itself_and_then_catches_up_loses_no_frame(tmp_path):
    clip = samples.write_video(
        tmp_path / "a.ts", [each[:96, :96] for each in images() * 5], range(0, 2000, 25), "libx264"
    ).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")

    most = len(clip) * 3 // 4

    def send():
        with pipe.open("wb") as file:
            file.write(clip[:most])
            file.flush()
            time.sleep(3)
            file.write(clip[most:])

    threading.Thread(target=send, daemon=True).start()
    numbers = [time.sleep(0.005) or frame.offset.number for frame in open_recording(pipe, Selection()).frames()]
    assert numbers == list(range(1, 81))


def test_a_silent_pipe_does_not_hold_up_sigterm(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    command = "detect", tmp_path / "pipe", "--out", tmp_path / "out", "--timeout", 999
    with start(*command) as process, (tmp_path / "pipe").open("wb"):  # which waits for the command to open its end
        process.terminate()
        assert process.wait(30) == 130


def test_a_pipe_that_nobody_writes_to_and_a_device_that_is_no_camera(tmp_path, capsys):
    os.mkfifo(tmp_path / "pipe")
    assert moving_bg("detect", tmp_path / "pipe", "--out", tmp_path / "out", "--timeout", 0.2) == 1
    assert "no picture came" in capsys.readouterr().err
    (tmp_path / "pipe").write_bytes(b"")  # lets the waiting thread go
    assert moving_bg("detect", os.devnull, "--out", tmp_path / "out") == 1
    assert "cannot open it as video (Inappropriate ioctl" in capsys.readouterr().err
