"""The node on a long run, at ten times the rate it can process, and on a stream with malformed messages."""

import copy
import random
from statistics import median

import numpy as np

from tools.ros_harness import private_graph

from .node_bench import Bench, footage, memory_drift, parser_for

SLOW_SETTINGS = {"preset": "codebook", "working_pixels": 1280 * 720}
FLAWS = [("encoding", "h264"), ("encoding", ""), ("step", 7), ("width", 0), ("height", 481), ("height", 100_000)]


def soak(video, tf, depth, seconds):
    frames = footage(video, (1920, 1080), depth)
    with Bench(tf=tf) as bench:
        run = bench.play(frames, 30, seconds)
    print(
        f"soak, {seconds:.0f} s of 1080p at {run.hz:.1f} Hz: {run.sent - len(run.status_ms)} of {run.sent} frames "
        f"lost, {run.poses_used} with a pose, {run.depths_used} with depth; "
        f"{memory_drift(run, min(60, int(seconds / 2)))}"
    )


def overload(video, tf, depth, seconds=10):
    frames = footage(video, (1280, 720), depth)
    with Bench(tf=tf, **SLOW_SETTINGS) as bench:
        calm = bench.play(frames, 5, 3)
        busy_ms = median(bench.play(frames, 100, 2).processing_ms.values())
        before = int(bench.status["dropped"])
        flood = bench.play(frames, 10 * 1000 / busy_ms, seconds)
        counted = int(bench.status["dropped"]) - before
        after = bench.play(frames, 5, 2)
    transport_ms = median(age - calm.processing_ms[stamp] for stamp, age in calm.status_ms.items())
    work_ms, ages_ms = median(flood.processing_ms.values()), list(flood.status_ms.values())
    print(
        f"overload, {flood.hz:.0f} Hz of 1280x720 against {len(ages_ms) / seconds:.0f} Hz processed: a result's age is "
        f"{median(ages_ms):.0f} ms (median), {np.percentile(ages_ms, 99):.0f} ms (99%), {max(ages_ms):.0f} ms at most; "
        f"transport takes {transport_ms:.0f} ms, a frame {work_ms:.0f} ms, "
        f"and the slowest {max(flood.processing_ms.values()):.0f} ms"
    )
    print(f"overload: {flood.sent - len(ages_ms)} frames dropped, {counted} counted; {memory_drift(flood, 2)}")
    print(
        f"after overload: {after.sent - len(after.status_ms)} frames lost; the first one's age is "
        f"{next(iter(after.status_ms.values())):.0f} ms, against {median(calm.status_ms.values()):.0f} ms before"
    )


def malformed(video, tf, depth, seconds=5):
    rng, good, spoilt = random.Random(0), footage(video, (640, 480), depth), []

    def mixed():
        for shot in good:
            while rng.random() < 0.5:
                spoilt.append(copy.copy(shot.image))
                setattr(spoilt[-1], *rng.choice(FLAWS))
                yield shot._replace(image=spoilt[-1])
            yield shot

    with Bench(tf=tf) as bench:
        run = bench.play(mixed(), 60, seconds)
        after = bench.play(good, 30, 1)
        print(
            f"malformed: {len(spoilt)} sent, {bench.status['malformed']} counted; {len(run.status_ms)} of "
            f"{run.sent - len(spoilt)} good frames between them were processed, and {len(after.detections_ms)} of "
            f"{after.sent} after them gave detections"
        )


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--soak", type=float, default=30, metavar="SECONDS", help="600 for the full run (%(default)s)")
    arguments = parser.parse_args()
    with private_graph():
        inputs = arguments.video, arguments.tf, arguments.depth
        soak(*inputs, arguments.soak)
        overload(*inputs)
        malformed(*inputs)
