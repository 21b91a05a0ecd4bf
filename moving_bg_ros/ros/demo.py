"""`make demo`: a camera and the detector as two processes, and the node's overlay recorded to a video."""

from __future__ import annotations

import argparse
import os
import statistics
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image, PointCloud2
from std_srvs.srv import Trigger

from ..evaluation.fly_over import WORLD_FRAME
from ..io.images import ImageDecoder
from ..io.messages import TRACK_ROW, seconds
from ..io.video_writer import VideoWriter
from .sandbox import START_TIMEOUT_S, Child, Client, private_graph, ros_arguments, values_of

_TOPICS = {"moving_bg/overlay": Image, "moving_bg/status": DiagnosticArray, "moving_bg/tracks": PointCloud2}
_FRAME_TIMEOUT_S = 10.0
_DISCOVERY_S = 1.0  # We have seen the node's publishers; this is for them to see us.


@dataclass
class Tally:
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
        tally = _run(video, arguments.out)
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        sys.exit(str(error))
    if tally.processing_ms:
        print(f"{tally}\nvideo:    {arguments.out}")
    if tally.problem:
        sys.exit(tally.problem)
    return 0


def _run(video: str, out: Path) -> Tally:
    print("Starting the camera and the node. The first start compiles kernels, which takes some seconds.", flush=True)
    namespace = f"/demo_{os.getpid()}"
    remaps = [f"__ns:={namespace}", "image:=image_raw", "/tf:=tf"]
    with (
        private_graph(),
        Client("recorder", namespace) as client,
        Child("-m", "moving_bg_ros.ros.camera_node", *ros_arguments(remaps, video=video, triggered=True)) as camera,
        Child("-m", "moving_bg_ros.ros.node", *ros_arguments(remaps, world_frame="" if video else WORLD_FRAME)) as node,
    ):
        for topic, kind in _TOPICS.items():
            client.listen(kind, topic)

        def connected() -> bool:
            ends = (client.count_publishers("image_raw"), client.count_subscribers("image_raw"))
            return camera.alive() and node.alive() and all(ends)

        if not client.wait(connected, START_TIMEOUT_S):
            raise TimeoutError(f"the node did not start:\n{node.log}")
        client.pause(_DISCOVERY_S)
        out.parent.mkdir(parents=True, exist_ok=True)
        return _record(client, node, out)


def _record(client: Client, node: Child, out: Path) -> Tally:
    """The camera waits for each frame's overlay, so the video is whole however slow this machine is."""
    tally, decoder = Tally(), ImageDecoder()
    overlays, statuses, tracks = (client.heard[topic] for topic in _TOPICS)
    with VideoWriter(out) as writer:
        while (shot := client.call(Trigger, "camera/trigger", _FRAME_TIMEOUT_S)).success:
            tally.sent += 1
            if not client.wait(lambda: overlays and statuses, _FRAME_TIMEOUT_S):
                tally.problem = f"frame {tally.sent} got no answer. The node's log:\n{node.log}"
                return tally
            overlay, status = overlays.popleft(), statuses.popleft()
            writer.write(decoder.decode(overlay), seconds(overlay.header.stamp.sec, overlay.header.stamp.nanosec))
            tally.states[status.status[0].message] += 1
            tally.processing_ms.append(float(values_of(status)["processing_ms"]))
            while tracks:
                rows = np.frombuffer(tracks.popleft().data, TRACK_ROW)
                speeds = np.hypot(rows["world_velocity_x"], rows["world_velocity_y"])
                tally.objects.update(rows["id"].tolist())
                tally.speeds_m_s += speeds[np.isfinite(speeds)].tolist()
    tally.problem = shot.message
    return tally


if __name__ == "__main__":
    sys.exit(main())
