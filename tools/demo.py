"""`make demo`: plays a video to the node, which is another process, and records its overlay."""

from __future__ import annotations

import argparse
import itertools
import os
import statistics
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from sensor_msgs.msg import Image, PointCloud2

from moving_bg_ros.evaluation.fly_over import WORLD_FRAME, fly_over
from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.images import ImageDecoder
from moving_bg_ros.io.messages import TRACK_ROW
from moving_bg_ros.io.recordings.video import read_video
from moving_bg_ros.io.video_writer import VideoWriter
from moving_bg_ros.ros.camera_node import AnyFrame, Camera, with_steps
from tools.ros_harness import START_TIMEOUT_S, Child, Client, private_graph, ros_arguments, values_of

_TOPICS = {"moving_bg/overlay": Image, "moving_bg/status": DiagnosticArray, "moving_bg/tracks": PointCloud2}
_FRAME_TIMEOUT_S = 10.0
_DISCOVERY_S = 1.0  # We have seen the node's publishers; this is for them to see us.


@dataclass
class Summary:
    sent: int = 0
    states: Counter[str] = field(default_factory=Counter)
    processing_ms: list[float] = field(default_factory=list)
    objects: Counter[int] = field(default_factory=Counter)  # detections, by id
    speeds_m_s: list[float] = field(default_factory=list)
    problem: str = ""

    def __str__(self) -> str:
        states = ", ".join(f"{count} {state}" for state, count in self.states.most_common())
        processed, median_ms = self.states.total(), statistics.median(self.processing_ms)
        speeds = ""
        if self.speeds_m_s:
            slow, usual, fast = np.percentile(self.speeds_m_s, (10, 50, 90))
            speeds = f"speeds:   {usual:.1f} m/s (median), most from {slow:.1f} to {fast:.1f} m/s\n"
        return (
            f"frames:   {self.sent} sent, {processed} processed, {self.sent - processed} dropped ({states})\n"
            f"objects:  {len(self.objects)} tracked, in {self.objects.total()} detections\n{speeds}"
            f"time:     {median_ms:.1f} ms a frame (median), {max(self.processing_ms):.1f} ms at most"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", nargs="?", default="", help="a video file; without one, a synthetic fly-over")
    parser.add_argument("--out", type=Path, default=Path("out/demo.mp4"), help="the annotated video (%(default)s)")
    arguments = parser.parse_args()
    video = str(Path(arguments.video).expanduser().resolve()) if arguments.video else ""
    if video == str(arguments.out.resolve()):
        parser.error(f"the demo would write over its input, {arguments.out}; copy that elsewhere first")
    try:
        summary = _run(video, arguments.out)
    except KeyboardInterrupt:
        return 130
    except (InputError, StopIteration) as error:
        sys.exit(f"cannot play {video}: {str(error) or 'it has no frames'}")
    except OSError as error:
        sys.exit(str(error))
    if summary.processing_ms:
        print(f"{summary}\nvideo:    {arguments.out}")
    if summary.problem:
        sys.exit(summary.problem)
    return 0


def _run(video: str, out: Path) -> Summary:
    frames: Iterator[AnyFrame] = read_video(video) if video else fly_over()
    first = next(frames)  # A file that cannot be played fails here, before the node starts.
    print("Starting the node. The first start compiles kernels, which takes some seconds.", flush=True)
    namespace = f"/demo_{os.getpid()}"
    remaps = [f"__ns:={namespace}", "image:=image_raw", "/tf:=tf"]
    with (
        private_graph(),
        Client("camera", namespace) as client,
        Child("-m", "moving_bg_ros.ros.node", *ros_arguments(remaps, world_frame="" if video else WORLD_FRAME)) as node,
    ):
        camera = Camera(client, with_poses=not video, tf_topic="tf")
        for topic, kind in _TOPICS.items():
            client.listen(kind, topic)
        if not client.wait(lambda: node.alive() and camera.images.get_subscription_count(), START_TIMEOUT_S):
            raise TimeoutError(f"the node did not start:\n{node.log}")
        client.pause(_DISCOVERY_S)
        out.parent.mkdir(parents=True, exist_ok=True)
        summary = Summary()
        try:
            _record(itertools.chain([first], frames), camera, client, out, summary)
        except InputError as error:
            summary.problem = f"{video}: {error}"
        except TimeoutError as error:
            summary.problem = f"{error}. The node's log:\n{node.log}"
        return summary


def _record(frames: Iterable[AnyFrame], camera: Camera, client: Client, out: Path, summary: Summary) -> None:
    """The camera waits for each frame's overlay, so the video is whole however slow this machine is."""
    overlays, statuses, tracks = (client.heard[topic] for topic in _TOPICS)
    decoder, start, played_s = ImageDecoder(), client.get_clock().now(), 0.0
    with VideoWriter(out) as writer:
        for frame, step_s in with_steps(frames):
            played_s += step_s
            camera.publish(frame, start + Duration(seconds=played_s))
            summary.sent += 1
            if not client.wait(lambda: overlays and statuses, _FRAME_TIMEOUT_S):
                raise TimeoutError(f"frame {summary.sent} got no answer")
            writer.write(decoder.decode(overlays.popleft()), played_s)
            status = statuses.popleft()
            summary.states[status.status[0].message] += 1
            summary.processing_ms.append(float(values_of(status)["processing_ms"]))
            while tracks:
                rows = np.frombuffer(tracks.popleft().data, TRACK_ROW)
                speeds = np.hypot(rows["world_velocity_x"], rows["world_velocity_y"])
                summary.objects.update(rows["id"].tolist())
                summary.speeds_m_s += speeds[np.isfinite(speeds)].tolist()


if __name__ == "__main__":
    sys.exit(main())
