"""The node's start-up time, its overhead at 640x480, and its losses and memory at 1080p."""

import argparse
import itertools
import os
import tempfile
from statistics import median
from unittest.mock import patch

from sensor_msgs.msg import Image

from tools.ros_harness import private_graph

from .node_bench import Bench, footage


def ready_s():
    with Bench() as bench:
        return bench.ready_s


def start_up():
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        cold_s = ready_s()
        warm_s = median(ready_s() for _ in range(3))
    print(f"node ready: {warm_s:.2f} s with a warm cache (target 2), {cold_s:.1f} s with none (target 25)")


def overhead(video, seconds):
    frames = itertools.cycle(footage(video, (640, 480)))
    with Bench("benchmarks.node_idle") as bench:
        idle_ms = median(bench.play(frames, 30, seconds).detections_ms.values())
    with Bench() as bench:
        run = bench.play(frames, 30, seconds)
    beyond_ms = median(ms - run.processing_ms[stamp] for stamp, ms in run.detections_ms.items())
    print(
        f"node at 640x480, {median(run.objects):.0f} objects: "
        f"frame to detections {median(run.detections_ms.values()):.2f} ms, "
        f"detector {median(run.processing_ms.values()):.2f} ms, idle node {idle_ms:.2f} ms, "
        f"overhead {beyond_ms - idle_ms:.2f} ms (target 1); "
        f"a Python consumer then needs {median(run.unpacking_ms):.2f} ms to unpack them"
    )


def full_hd(video, seconds):
    frames = itertools.cycle(footage(video, (1920, 1080)))
    with Bench() as bench:
        bench.create_subscription(Image, "moving_bg/mask", lambda mask: None, 10)
        run = bench.play(frames, 30, seconds)
        print(
            f"node at 1080p, {run.hz:.1f} Hz, mask subscribed: {run.sent - len(run.status_ms)} of {run.sent} frames "
            f"lost (target 0), frame to detections {median(run.detections_ms.values()):.1f} ms"
        )
        print(
            f"node memory at 1080p: {bench.memory_mb('VmHWM'):.0f} MB resident at most (target 350), "
            f"of which {bench.memory_mb('RssShmem'):.0f} MB are Fast DDS's shared memory"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", nargs="?", help="without one, the synthetic fly-over")
    parser.add_argument("--seconds", type=float, default=10, help="length of each run (%(default)s)")
    arguments = parser.parse_args()
    with private_graph():
        start_up()
        overhead(arguments.video, arguments.seconds)
        full_hd(arguments.video, arguments.seconds)
