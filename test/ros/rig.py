"""The real node in another process, and a camera and a listener for it in this one."""

import array
import functools

import numpy as np
from camera_forms import raw
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from moving_bg_ros import Detector
from moving_bg_ros.evaluation.fly_over import fly_over
from moving_bg_ros.io.messages import RESULT_TYPES, seconds
from moving_bg_ros.ros.outputs import message_class
from tools.ros_harness import START_TIMEOUT_S, Child, Client, ros_arguments, values_of

PATIENCE_S = 30
LEVELS = {getattr(DiagnosticStatus, name): name for name in ("OK", "WARN", "ERROR")}


@functools.cache
def frames():
    return [each.image for each in fly_over(frames=16, size=(320, 240))]


def header(index):
    return Header(stamp=Time(nanoseconds=10**18 + index * 33_333_333).to_msg(), frame_id="optical")


def message(form, index=0):
    """A ROS message from one of camera_forms'."""
    kind = CompressedImage if hasattr(form, "format") else Image
    return kind(header=header(index), **vars(form) | {"data": array.array("B", form.data)})


def stream(form=lambda bgr: raw("bgr8", bgr), first=0):
    return [message(form(frame), index) for index, frame in enumerate(frames(), first)]


def expected(messages, images=None, calibration=None, **settings):
    """What the Python API makes of these frames."""
    detector = Detector(**settings)
    detector.calibration = calibration
    stamps = [seconds(each.header.stamp.sec, each.header.stamp.nanosec) for each in messages]
    return [detector.process(image, stamp) for image, stamp in zip(images or frames(), stamps, strict=True)]


def pixels(image):
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, -1).squeeze()


def xywh(detection):
    box = detection.bbox
    return box.center.position.x - box.size_x / 2, box.center.position.y - box.size_y / 2, box.size_x, box.size_y


def count(status, key):
    return int(values_of(status)[key])


class Rig(Client):
    def __init__(self, namespace, *arguments, remaps=("image:=cam/image_raw",), **parameters):
        super().__init__("rig", namespace)
        given = ros_arguments([f"__ns:={namespace}", *remaps], **parameters)
        self.node = Child("-m", "moving_bg_ros.ros.node", *given, *arguments)
        self.camera = None
        for name, kind in RESULT_TYPES.items():
            self.listen(message_class(kind), f"moving_bg/{name}")

    def __exit__(self, *_):
        print(self.node.log)  # pytest shows it if the test failed
        self.node.__exit__()
        super().__exit__()

    def until(self, condition, timeout_s=PATIENCE_S):
        assert self.wait(lambda: self.node.alive() and condition(), timeout_s), self.node.log

    def until_logged(self, text):
        self.until(lambda: text in self.node.log, START_TIMEOUT_S)

    def connect(self, kind=Image, topic="cam/image_raw", qos=50):
        """Start a camera in place of the last one, and wait until both directions work."""
        if self.camera is not None:
            self.destroy_publisher(self.camera)
        self.camera = self.create_publisher(kind, topic, qos)
        self.until(self.camera.get_subscription_count, START_TIMEOUT_S)
        self.pause(0.5)  # Each end of a match learns of it by itself.
        return self

    def reset(self):
        assert self.call(Trigger, "moving_bg/reset").success
        self.pause(0.05)
        for messages in self.heard.values():
            messages.clear()

    def send(self, messages):
        """Publish each when the one before is done, so that none is dropped. Returns their statuses."""
        statuses = self.heard["moving_bg/status"]
        before = len(statuses)
        for count, each in enumerate(messages, before + 1):
            self.camera.publish(each)
            self.until(lambda count=count: len(statuses) >= count)
        return list(statuses)[before:]

    def states(self, messages):
        return [each.status[0].message for each in self.send(messages)]

    def check(self, messages, results):
        """Send frames, and compare all that the node says with the API's results."""
        masks, found, tracks = (self.heard[f"moving_bg/{name}"] for name in ("mask", "detections", "tracks"))
        self.pause(0.05)
        for each in (masks, found, tracks):
            each.clear()
        statuses = self.send(messages)
        assert [each.status[0].message for each in statuses] == [each.state for each in results]
        assert [each.header for each in statuses] == [each.header for each in messages]
        seen = [(sent.header, result) for sent, result in zip(messages, results, strict=True) if result.state.can_see]
        assert any(result.detections for _, result in seen)
        self.until(lambda: min(map(len, (masks, found, tracks))) >= len(seen))
        for (sent, result), mask, detections, table in zip(seen, masks, found, tracks, strict=True):
            assert mask.header == detections.header == table.header == sent
            assert mask.encoding == "mono8" and np.array_equal(pixels(mask), result.mask)
            assert [(xywh(each), each.id, each.results[0].hypothesis.score) for each in detections.detections] == [
                (each.xywh, str(each.id), each.score) for each in result.detections
            ]
        return statuses

    def set(self, name, value):
        asked = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "moving_bg/set_parameters", parameters=asked).results[0]

    def get(self, name):
        return parameter_value_to_python(self.call(GetParameters, "moving_bg/get_parameters", names=[name]).values[0])

    def until_diagnosed(self, meanwhile=lambda: None, **wanted):
        """Wait for a report on /diagnostics about our node whose level, message or values hold these texts."""
        subscription, reports = self.listen(DiagnosticArray, "/diagnostics"), self.heard["/diagnostics"]
        reports.clear()

        def matches(report):
            status = report.status[0]
            said = values_of(report) | {"level": LEVELS[status.level], "message": status.message}
            ours = status.name.startswith(f"{self.get_namespace()[1:]}/")
            return ours and all(text in said.get(key, "") for key, text in wanted.items())

        self.until(lambda: meanwhile() or any(map(matches, reports)))
        self.destroy_subscription(subscription)
