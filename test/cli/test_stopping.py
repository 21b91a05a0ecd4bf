"""However a run ends, what it wrote can be read, and says that it is incomplete."""

import os
import pty
import resource
import signal

import cv2
import pytest
import sample_recordings as samples
from command import PATIENCE_S, moving_bg, start, wait_for
from sample_recordings import images, records, run_of

from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.selection import Selection
from moving_bg_ros.io.recordings.video import read_video


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """More frames than any machine gets through before a test stops it."""
    few, many = samples.write_images(tmp_path_factory.mktemp("few")), tmp_path_factory.mktemp("many")
    for index in range(6000):
        os.link(few / f"frame{abs(index % 30 - 15) + 1}.png", many / f"{index}.png")
    return many


def assert_readable_and_incomplete(out, cause):
    run, written = run_of(out), records(out)
    assert not run["complete"]
    assert cause in run["cause"]
    assert 0 < run["frames"] == len(written) == len(os.listdir(out / "masks"))
    assert all(cv2.imread(str(path)) is not None for path in (out / "masks").iterdir())
    assert len((out / "detections.txt").read_text().splitlines()) == sum(len(each["detections"]) for each in written)
    return len(written)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal(endless, tmp_path, number):
    with start("detect", endless, "--out", tmp_path, "--overlay", "--bag") as process:
        wait_for(tmp_path / "masks/000010.png", process)
        process.send_signal(number)
        errors = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 130
    assert "marked incomplete" in errors
    assert "Traceback" not in errors
    count = assert_readable_and_incomplete(tmp_path, "interrupted")
    assert len(list(read_video(tmp_path / "overlay.mp4"))) == count
    assert list(open_recording(tmp_path / "bag", Selection()).frames())


def test_ctrl_c_reaches_every_process_of_a_batch(endless, tmp_path):
    (tmp_path / "twin").symlink_to(endless)
    out = tmp_path / "out"
    with start("detect", endless, tmp_path / "twin", "--out", out, "--jobs", 2, start_new_session=True) as process:
        for name in (endless.name, "twin"):
            wait_for(out / name / "masks/000010.png", process)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert_readable_and_incomplete(out / "twin", "interrupted")


def test_ctrl_c_stops_the_work_on_a_cluster(endless, tmp_path):
    distributed = pytest.importorskip("distributed")
    out, options = tmp_path / "out", {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        start("detect", endless, "--out", out, "--scheduler", cluster.scheduler_address) as process,
    ):
        wait_for(out / "masks/000010.png", process)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_S) == 130
        assert_readable_and_incomplete(out, "interrupted")


def test_a_terminal_gets_a_bar_a_second_run_is_kept_out_and_a_killed_run_is_incomplete(endless, tmp_path, capsys):
    screen, terminal = pty.openpty()
    with start("detect", endless, "--out", tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"frames/s" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGSTOP)
        second = moving_bg("detect", endless, "--out", tmp_path)
        process.kill()
    os.close(screen)
    assert b"/6000" in shown
    assert b"left" in shown
    assert second == 2
    assert "another run" in capsys.readouterr().err
    assert not run_of(tmp_path)["complete"]
    assert moving_bg("report", tmp_path) == 0


def test_a_file_that_cannot_grow(endless, tmp_path):
    """The system refuses a write part of the way through, as on a full disk."""
    with start("detect", endless, "--out", tmp_path) as process:
        wait_for(tmp_path / "masks/000001.png", process)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (200_000, 200_000))
        errors = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 1
    assert "File too large" in errors
    assert "Traceback" not in errors
    assert_readable_and_incomplete(tmp_path, "File too large")


def test_a_damaged_video_and_the_rerun_once_it_is_mended(tmp_path, capsys):
    video, out = samples.cut(samples.write_video(tmp_path / "clip.mkv")), tmp_path / "out"
    assert moving_bg("detect", video, "--out", out) == 1
    assert "cut off" in capsys.readouterr().err
    assert assert_readable_and_incomplete(out, "cut off") < len(images())
    assert moving_bg("detect", samples.write_video(video), "--out", out) == 0
    assert len(records(out)) == len(images())
