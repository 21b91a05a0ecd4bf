"""The rate of `moving-bg detect` beside that of each of its stages alone, on a video and on a bag of its frames.

python -m benchmarks.command_line [VIDEO]
"""

from __future__ import annotations

import argparse
import itertools
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from moving_bg_ros import Detector
from moving_bg_ros.cli.output_files import OutputFiles
from moving_bg_ros.cli.processing import process_frames
from moving_bg_ros.evaluation.fly_over import fly_over
from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.recording import NS_PER_S
from moving_bg_ros.io.recordings.selection import Selection
from moving_bg_ros.io.recordings.video import read_video
from moving_bg_ros.io.results.folder import ResultFolder, Run
from moving_bg_ros.io.video_writer import VideoWriter

STAGES = ("decode", "detect", "write")


def synthetic_video(path: Path, size: tuple[int, int], frames: int) -> Path:
    with VideoWriter(path) as video:
        for frame in fly_over(frames=frames, size=size):
            video.write(frame.image, frame.stamp)
    return path


def bag_of(video: Path, path: Path, frames: int) -> Path:
    """Raw bgr8 in mcap, as `ros2 bag record` stores a camera by default."""
    store, kind = get_typestore(Stores.ROS2_JAZZY), "sensor_msgs/msg/Image"
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as bag:
        connection = bag.add_connection("/camera/image_raw", kind, typestore=store)
        for frame in itertools.islice(read_video(video), frames):
            height, width = frame.image.shape[:2]
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(frame.time_ns, NS_PER_S))
            header = store.types["std_msgs/msg/Header"](stamp, "camera")
            message = store.types[kind](header, height, width, "bgr8", 0, 3 * width, frame.image.ravel())
            bag.write(connection, frame.time_ns, store.serialize_cdr(message, kind))
    return path


def stage_rates(source: Path, scratch: Path, masks: bool) -> dict[str, float]:
    """Frames a second of each stage, with no other running beside it."""
    recording, began = open_recording(source, Selection()), time.perf_counter()
    count = sum(1 for _ in recording.frames())
    seconds = {"decode": time.perf_counter() - began, "detect": 0.0, "write": 0.0}
    detector = Detector()
    detector.compile()
    frames = recording.frames()
    with closing(OutputFiles(ResultFolder(scratch), Run(), masks=masks)) as outputs:
        while batch := list(itertools.islice(frames, 25)):  # so that a stage finds its own data in the caches
            processed_frames = list(process_frames(detector, batch))
            seconds["detect"] += sum(processed.processing_s for processed in processed_frames)
            began = time.perf_counter()
            for processed in processed_frames:
                outputs.write(processed)
            seconds["write"] += time.perf_counter() - began
    return {stage: count / seconds[stage] for stage in STAGES}


def command_rate(source: Path, out: Path, masks: bool) -> dict[str, float]:
    """From opening the first frame to closing the last file, and the rest of the process's life as start-up."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "moving_bg_ros", "detect", str(source), "--out", str(out)]
    command += [] if masks else ["--no-masks"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    whole_s, run = time.perf_counter() - began, ResultFolder(out).read_run()
    return {"command": run.frames / run.seconds, "start_up_s": whole_s - run.seconds}


def measure(name: str, source: Path, repeats: int, masks: bool) -> None:
    rounds = []
    for _ in range(repeats):
        with TemporaryDirectory() as scratch:
            rounds.append(
                stage_rates(source, Path(scratch), masks) | command_rate(source, Path(scratch, "command"), masks)
            )
    figures = {key: median(each[key] for each in rounds) for key in rounds[0]}
    share = figures["command"] / min(figures[stage] for stage in STAGES)
    rates = "".join(f"{figures[key]:9.0f}" for key in (*STAGES, "command"))
    print(f"{name:30}{rates}{share:12.0%}{figures['start_up_s']:9.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", nargs="?", type=Path, help="default: a synthetic fly-over at 640x480 and 1920x1080")
    parser.add_argument("--frames", type=int, default=300, help="in the bag, and in a synthetic video")
    parser.add_argument("--no-masks", action="store_true", help="only the runs with that option; by default both")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"Frames a second, median of {arguments.repeats}.")
    print(f"{'':30}{''.join(f'{key:>9}' for key in (*STAGES, 'command'))}{'of slowest':>12}{'start-up':>11}")
    for size in [None] if arguments.video else [(640, 480), (1920, 1080)]:
        with TemporaryDirectory() as scratch:
            video = arguments.video or synthetic_video(Path(scratch, "video.mp4"), size, arguments.frames)
            height, width = next(read_video(video)).image.shape[:2]
            sources = {"video": video, "bag": bag_of(video, Path(scratch, "bag"), arguments.frames)}
            for (kind, source), masks in itertools.product(
                sources.items(), [False] if arguments.no_masks else [True, False]
            ):
                measure(f"{width}x{height} {kind}{'' if masks else ' --no-masks'}", source, arguments.repeats, masks)


if __name__ == "__main__":
    main()
