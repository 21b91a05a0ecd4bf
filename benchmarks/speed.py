"""The detector's time and memory, beside OpenCV's MOG2 and, if given, a peer.

python -m benchmarks.speed [VIDEO] [--peer COMMAND]

The peer is run as `COMMAND FILE WIDTH HEIGHT`. FILE holds raw BGR frames, one after another. For each frame, the
peer prints a line with the milliseconds that it took, without reading or display.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import shlex
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import cv2
import numpy as np

from moving_bg_ros import Detector
from moving_bg_ros.core.settings import PRESETS
from moving_bg_ros.evaluation.fly_over import fly_over
from moving_bg_ros.io.recordings.video import read_video
from training.simulator.filming import film
from training.simulator.scenes import SCENES

VGA, FULL_HD = (640, 480), (1920, 1080)
WARM_UP = 5
Clip = list[tuple[np.ndarray, float]]


def resized(clip: Clip, size: tuple[int, int]) -> Clip:
    return [(cv2.resize(image, size), stamp) for image, stamp in clip]


@contextlib.contextmanager
def on_one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


def milliseconds(process: Callable[[np.ndarray, float], object], clip: Clip) -> list[float]:
    times = []
    for image, stamp in clip:
        began = time.perf_counter()
        process(image, stamp)
        times.append(1e3 * (time.perf_counter() - began))
    return times[WARM_UP:]


def ours(clip: Clip, **settings: object) -> list[float]:
    return milliseconds(Detector(**settings).process, clip)


def mog2(clip: Clip) -> list[float]:
    subtractor = cv2.createBackgroundSubtractorMOG2()
    return milliseconds(lambda image, _: subtractor.apply(image), clip)


def peer(clip: Clip, command: str) -> list[float]:
    height, width = clip[0][0].shape[:2]
    with NamedTemporaryFile() as file:
        file.writelines(image.tobytes() for image, _ in clip)
        file.flush()
        printed = subprocess.check_output([*shlex.split(command), file.name, str(width), str(height)])
    return [float(line) for line in printed.split()][WARM_UP:]


def in_turns(rounds: int, **runs: Callable[[], list[float]]) -> dict[str, list[float]]:
    """Taking turns gives each the same share of whatever else the machine is doing."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _, (name, run) in itertools.product(range(rounds), runs.items()):
        times[name] += run()
    return times


def stage_line(clip: Clip) -> str:
    detector, frames = Detector(), []
    for image, stamp in clip:
        detector.process(image, stamp)
        frames.append(detector.stage_seconds)
    stages = max(frames, key=len)
    return ", ".join(f"{stage} {1e3 * np.mean([each.get(stage, 0) for each in frames]):.2f}" for stage in stages)


def against_the_peer(clip: Clip, size: tuple[int, int], command: str | None, rounds: int) -> None:
    presets = list(PRESETS) if size == VGA else ["default"]
    runs = {preset: lambda preset=preset: ours(clip, preset=preset) for preset in presets}
    rivals = {"MOG2": lambda: mog2(clip)} | ({"peer": lambda: peer(clip, command)} if command else {})
    times = in_turns(rounds, **runs, **rivals)
    mean = {name: float(np.mean(each)) for name, each in times.items()}
    print(f"\n{size[0]}x{size[1]}: " + ", ".join(f"{name} {mean[name]:.2f} ms" for name in rivals))
    for preset in presets:
        tail = np.percentile(times[preset], 99) / mean[preset]
        line = f"  {preset:15}{mean[preset]:6.2f} ms, 99th percentile {tail:.2f} times that"
        if command:
            line += f", {mean['peer'] / mean[preset]:.2f} times the peer's speed"
        print(line)
    slow = np.mean(ours(clip[::3]))
    print(f"  slowest frame {max(times['default']):.1f} ms; every third frame alone, {slow:.2f} ms")
    print(f"  stages, ms: {stage_line(clip)}", flush=True)


def two_threads(clip: Clip, rounds: int) -> None:
    times = in_turns(rounds, one=lambda: ours(clip), two=lambda: ours(clip, threads=2))
    one, two = (np.mean(each) for each in times.values())
    gain = one / two
    print(f"\nThreads at 1080p: {one:.2f} ms on one, {two:.2f} on two: {gain:.2f} times")


def growth_with_size(clip: Clip) -> None:
    print("\nSize: mean time, and the detector's peak memory")
    for size in (160, 120), (320, 240), (480, 360), VGA, (1241, 377), (1280, 720), FULL_HD, (3840, 2160), (7680, 4320):
        frames = resized(clip[: 15 if size[0] > 2000 else 40], size)
        mean = np.mean(ours(frames))
        tracemalloc.start()
        ours(frames)
        print(f"  {size[0]}x{size[1]}: {mean:.2f} ms, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB", flush=True)
        tracemalloc.stop()


def growth_with_objects() -> None:
    print("\nObjects: mean time, and the slowest frame's")
    for name, size, count in ("fly_over", VGA, 60), ("throng", VGA, 60), ("throng", FULL_HD, 40):
        shoot = SCENES[name](size)
        frames = film(shoot, count, 30)
        depths = [np.ascontiguousarray(frame.depth[::2, ::2], np.float32) for frame in frames]
        for given in "", "poses", "poses and depth":
            detector, times, counts = Detector(), [], []
            detector.calibration = shoot.camera.calibration()
            for frame, depth in zip(frames, depths, strict=True):
                extras = {"pose": frame.pose if given else None, "depth": depth if "depth" in given else None}
                began = time.perf_counter()
                counts.append(len(detector.process(frame.image, frame.stamp, **extras).detections))
                times.append(1e3 * (time.perf_counter() - began))
            mean, worst = np.mean(times[WARM_UP:]), max(times[WARM_UP:])
            print(f"  {size[0]}x{size[1]}, {np.median(counts):.0f} objects {given}: {mean:.2f} ms, {worst:.1f} ms")


def start_up() -> None:
    command, seconds = [sys.executable, "-c", "import moving_bg_ros as m; m.Detector().compile()"], []
    with TemporaryDirectory() as cache:
        for _ in range(2):
            began = time.perf_counter()
            subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            seconds.append(time.perf_counter() - began)
    cold, warm = seconds
    print(f"\nStart: {cold:.1f} s with no cache, {warm:.2f} s with one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", nargs="?", type=Path, help="default: a synthetic fly-over")
    parser.add_argument("--peer", metavar="COMMAND")
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--brief", action="store_true", help="leave out growth and start-up")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    source = read_video(arguments.video) if arguments.video else fly_over(arguments.frames, (1280, 720))
    clip = [(frame.image, frame.stamp) for frame in itertools.islice(source, arguments.frames)]
    for preset in PRESETS:
        Detector(preset).compile()
    print(f"Mean time of one frame, on one core, over {arguments.rounds} rounds of {len(clip)} frames.")
    with on_one_core():
        for size in VGA, (1280, 720), FULL_HD:
            against_the_peer(resized(clip, size), size, arguments.peer, arguments.rounds)
    two_threads(resized(clip, FULL_HD), arguments.rounds)
    if not arguments.brief:
        with on_one_core():
            growth_with_size(clip)
            growth_with_objects()
        start_up()


if __name__ == "__main__":
    main()
