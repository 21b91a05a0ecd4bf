"""`bag_player`: plays a bag to the detector's node, each frame when the one before is done.

`ros2 bag play` cannot wait for a subscriber: it starts before the node is found, and goes on when that falls behind.
"""

from __future__ import annotations

import argparse
import math
import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from ..io.errors import InputError
from ..io.recordings.bags.bag_file import Topic
from ..io.recordings.bags.storage import Storage
from ..io.tf_poses import TF_MESSAGE
from . import playlist, receipts
from .launching import no_camera_message, parse_rate
from .middleware import discovery_advice, large_image_advice, profile_environment
from .outputs import message_class
from .receipts import Receipt
from .throttled_log import ThrottledLog

_PICTURES_KEPT, _OTHERS_KEPT = 2, 100  # by a publisher, to send again what did not arrive
_LOST_AFTER_CHECKS = 50  # of the node's, which are 0.2 s apart; a lost message is sent again within 3 s
# Fast DDS may take its announcement period of 3 s to tell a new node of listeners that were there before it.
LISTENERS_FOUND_AFTER_CHECKS = 15
_CATCH_UP_S = 0.1  # Frames that are later than this are not hurried after, or the node's listeners would get a burst.
_STILL_WAITING_S = 120.0


class Player(Node):
    def __init__(self, bag: Storage, node_name: str) -> None:
        namespace, _, name = node_name.rpartition("/")
        super().__init__(receipts.player_name(name), namespace=namespace or "/", start_parameter_services=False)
        self._bag, self._node_name, self._log = bag, node_name, ThrottledLog(self.get_logger())
        self._receipt = Receipt()
        self._checks_heard = 0
        self._outlets: dict[str, Publisher] = {}
        self._expected: dict[str, int] = {}  # what the node's counts will be when it has taken all that was sent
        self._read: Counter[str] = Counter()  # messages from the bag, by topic
        self._broken: Counter[str] = Counter()
        self._last_ns, self._due_s = 0, -math.inf  # when the last frame was recorded, and when it was to be played
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._clock_outlet = self.create_publisher(Clock, "/clock", 1)
        self.create_subscription(String, f"{node_name}/{receipts.TOPIC}", self._on_receipt, receipts.QOS)

    def play(self, rate: float) -> None:
        """Raises InputError, after the frames that could be read."""
        names = self._connect()
        camera = next(topic for topic, name in names.items() if name == self._receipt.camera)
        self.get_logger().info(f"playing {', '.join(sorted(names.values()))} at rate {rate:g}")
        taken_before, damage = dict(self._receipt.taken), None
        try:
            for message in playlist.in_order(self._bag, camera, names.keys() - {camera}):
                name, data = names[message.topic], bytes(message.data)
                self._read[name] += 1
                if self._is_whole(name, data):
                    self._wait(lambda: self._receipt.camera and self._receipt.is_idle)
                    if message.topic == camera:
                        self._settle()
                        self._keep_time(message.time_ns, rate)
                    self._send(name, data)
        except InputError as error:
            damage = error
        self._settle()
        self._wait(lambda: self._receipt.is_idle)
        self._report(names[camera], taken_before)
        if damage:
            raise damage
        if (held := self._read[names[camera]]) < (listed := self._bag.counts[camera]):
            raise InputError(f"the bag is cut off: it lists {listed} frames, but holds {held}; copy it again")

    def _connect(self) -> dict[Topic, str]:
        """Offers all that the node might read. Returns what it does read, once each end has found the other."""
        self._wait(lambda: self._receipt.camera)
        offered = playlist.inputs(self._bag)
        for name, (_, kind) in offered.items():
            if name in self._receipt.reads or not name.startswith(f"{self._node_name}/"):  # not its recorded results
                with suppress(InvalidTopicNameException):
                    self._outlets[name] = self.create_publisher(message_class(kind), name, _qos(name, kind))
        self._wait(lambda: {"/clock", *self._outlets} <= set(self._receipt.found) and self._receipt.camera)
        reads, camera = self._receipt.reads, self._receipt.camera
        played = [name for name in self._outlets if reads.get(name) == offered[name][1]]
        if camera not in played:
            kind = " of the type that the node reads" * (camera in offered)
            raise InputError(no_camera_message(self._bag, f"the bag has no images on {camera}{kind}"))
        for name in self._outlets.keys() - set(played):
            self.destroy_publisher(self._outlets.pop(name))
        self._wait(lambda: all(map(self._is_matched, played)))
        self._wait(lambda: self._receipt.checks > LISTENERS_FOUND_AFTER_CHECKS)
        for name in played:
            if self.count_publishers(name) > 1 and offered[name][1] != TF_MESSAGE:
                self.get_logger().warning(
                    f"another node also publishes {name}, and the detector gets both; "
                    "stop it, or replay with another ROS_DOMAIN_ID"
                )
        return {offered[name]: name for name in played}

    def _is_matched(self, name: str) -> bool:
        """A publisher only counts its matches, which may be other nodes."""
        listeners = self.get_subscriptions_info_by_topic(name)
        names = [f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in listeners]
        return self._node_name in names and self._outlets[name].get_subscription_count() > 0

    def _is_whole(self, name: str, data: bytes) -> bool:
        """The node would never get one that is not, and the wait for its receipt would be long."""
        try:
            deserialize_message(data, self._outlets[name].msg_type)
        except (RuntimeError, ValueError, MemoryError):
            self._broken[name] += 1
            return False
        return True

    def _keep_time(self, recorded_ns: int, rate: float) -> None:
        step_s, self._last_ns = max(recorded_ns - self._last_ns, 0) * 1e-9 / rate, recorded_ns
        now_s = time.monotonic()
        self._due_s = now_s if math.isinf(self._due_s) else max(self._due_s + step_s, now_s - _CATCH_UP_S)
        time.sleep(max(self._due_s - now_s, 0))
        if "/clock" in self._receipt.reads:
            self._clock_outlet.publish(Clock(clock=Time(nanoseconds=recorded_ns).to_msg()))

    def _send(self, name: str, data: bytes) -> None:
        """No more are under way than either end's queue holds, and nothing follows a frame until that is taken."""
        room = min(self._receipt.depths.get(name, 1), self._outlets[name].qos_profile.depth)
        if self._expected.get(name, 0) - self._taken(name) >= room:
            self._settle()
        self._expected[name] = self._expected.get(name, self._taken(name)) + 1
        self._outlets[name].publish(data)
        if name == self._receipt.camera:
            self._settle()

    def _settle(self) -> None:
        """Time is counted on the node, so that nothing is given up for lost because the machine is slow."""

        def missing() -> list[str]:
            return [name for name, count in self._expected.items() if self._taken(name) < count]

        limit = self._checks_heard + _LOST_AFTER_CHECKS
        self._wait(lambda: not missing() or self._checks_heard > limit)
        for name in missing():
            self._log.warning(f"a message on {name} did not reach the detector; going on")
        self._expected.clear()

    def _report(self, camera: str, taken_before: dict[str, int]) -> None:
        taken = {name: min(self._taken(name) - taken_before.get(name, 0), count) for name, count in self._read.items()}
        self.get_logger().info(f"the detector got {taken.get(camera, 0)} of {self._read[camera]} frames")
        advice = large_image_advice(rclpy.get_rmw_implementation_identifier())
        for name, count in self._read.items():
            if broken := self._broken[name]:
                self.get_logger().warning(f"left out {broken} of {count} messages on {name}: the bag has them broken")
            if (lost := count - broken - taken[name]) > 0:
                self.get_logger().warning(
                    f"lost {lost} of {count} messages on {name} on the way; do not set `reliability`, and {advice}"
                )

    def _taken(self, name: str) -> int:
        return self._receipt.taken.get(name, 0)

    def _on_receipt(self, message: String) -> None:
        receipt = Receipt.parse(message)
        self._checks_heard += receipt.checks != self._receipt.checks
        self._receipt = receipt

    def _wait(self, condition: Callable[[], object]) -> None:
        warn_at_s = time.monotonic() + _STILL_WAITING_S
        while not condition():
            self._spinner.spin_once(0.1)
            if time.monotonic() > warn_at_s:
                warn_at_s += _STILL_WAITING_S
                advice = discovery_advice(rclpy.get_rmw_implementation_identifier())
                self.get_logger().warning(f"still waiting for {self._node_name}: it is busy or not active, or {advice}")


def _qos(name: str, kind: str) -> QoSProfile:
    """Reliable, and static transforms latched, whatever profiles the bag has or lacks."""
    is_latched = kind == TF_MESSAGE and name.endswith("_static")
    return QoSProfile(
        depth=_PICTURES_KEPT if kind in playlist.PICTURES else _OTHERS_KEPT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="bag_player", description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("node", help="the full name of a detector_node that was started with --replay")
    parser.add_argument("--rate", type=parse_rate, default=1.0, help="the most times the recorded speed")
    arguments = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    os.environ.update(profile_environment())
    try:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        player = Player(playlist.open_bag(arguments.bag), playlist.absolute(arguments.node))
        try:
            player.play(arguments.rate)
        finally:
            player.destroy_node()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        pass
    finally:
        rclpy.try_shutdown()
    return 0


def _interrupt(*_: object) -> None:
    """Once only: Ctrl-C reaches this process from the terminal, and again from launch."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    sys.exit(main())
