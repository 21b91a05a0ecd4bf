"""The node's start-up time, its overhead at 640x480, and its losses and memory at 1080p."""

import os
import tempfile
from statistics import median
from unittest.mock import patch

import numpy as np
from sensor_msgs.msg import Image

from tools.ros_harness import private_graph

from .node_bench import Bench, footage, memory_drift, parser_for


def ready_s():
    with Bench() as bench:
        return bench.ready_s


def start_up():
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        with Bench() as cold:
            cold_s, cold_mb = cold.ready_s, cold.memory_mb("VmHWM")
        warm_s = median(ready_s() for _ in range(3))
    print(f"node ready: {warm_s:.2f} s with a warm cache, {cold_s:.1f} s with none, then at {cold_mb:.0f} MB")


def overhead(video, seconds, tf, depth):
    frames = footage(video, (640, 480), depth)
    with Bench("benchmarks.node_idle", tf) as bench:
        idle_ms = median(bench.play(frames, 30, seconds).detections_ms.values())
    with Bench(tf=tf) as bench:
        run = bench.play(frames, 30, seconds)
    beyond_ms = median(ms - run.processing_ms[stamp] for stamp, ms in run.detections_ms.items())
    print(
        f"node at 640x480, {median(run.objects):.0f} objects: "
        f"frame to detections {median(run.detections_ms.values()):.2f} ms, "
        f"detector {median(run.processing_ms.values()):.2f} ms, idle node {idle_ms:.2f} ms, "
        f"overhead {beyond_ms - idle_ms:.2f} ms; "
        f"a Python consumer then needs {median(run.unpacking_ms):.2f} ms to unpack them"
    )
    print(
        f"the detector's 99th percentile: {np.percentile(list(run.processing_ms.values()), 99):.2f} ms; "
        f"a pose was used in {run.poses_used} of {run.sent} frames"
    )


def full_hd(video, seconds, tf, depth):
    frames = footage(video, (1920, 1080), depth)
    with Bench(tf=tf) as bench:
        bench.create_subscription(Image, "moving_bg/mask", lambda mask: None, 10)
        run = bench.play(frames, 30, seconds)
        print(
            f"node at 1080p, {run.hz:.1f} Hz, mask subscribed: {run.sent - len(run.status_ms)} of {run.sent} frames "
            f"lost, frame to detections {median(run.detections_ms.values()):.1f} ms; "
            f"{run.poses_used} with a pose, {run.depths_used} with depth"
        )
        print(
            f"node memory at 1080p: {bench.memory_mb('VmHWM'):.0f} MB resident at most, "
            f"of which {bench.memory_mb('RssShmem'):.0f} MB are Fast DDS's shared memory; "
            f"{memory_drift(run, int(seconds / 2))}"
        )


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="length of each run (%(default)s)")
    parser.add_argument("--skip-start-up", action="store_true", help="leave out the start-up times, and their compile")
    arguments = parser.parse_args()
    with private_graph():
        if not arguments.skip_start_up:
            start_up()
        for measure in (overhead, full_hd):
            measure(arguments.video, arguments.seconds, arguments.tf, arguments.depth)
