"""The node on a drone in a namespace, with MAVROS's topics, a depth camera and a network of its own."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from camera_forms import raw
from depth_forms import compressed, of_level_ground, plain
from geometry_msgs.msg import Pose, PoseStamped, TwistStamped
from nav_msgs.msg import Odometry
from posed_films import FPS, flight
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from rig import LEVELS, Rig, message, xywh
from rosbags import rosbag2
from sample_recordings import BagMaker, run_of
from sensor_msgs.msg import CameraInfo, CompressedImage, NavSatFix, PointCloud2
from std_msgs.msg import Header
from test_node_metres import BASE_FROM_OPTICAL, LATCHED, last_on, their_boxes, xyz
from vision_msgs.msg import Detection2DArray, Detection3DArray

from moving_bg_ros import Detection, Result, State
from moving_bg_ros.cli.main import main
from moving_bg_ros.io.earth import Earth
from moving_bg_ros.io.messages import track_row
from moving_bg_ros.io.tf_poses import TF_MESSAGE
from moving_bg_ros.ros.camera_node import camera_info, tf_message
from moving_bg_ros.ros.outputs import MESSAGES, message_class
from moving_bg_ros.ros.subscription import type_name
from tools.ros_harness import Child, Client, ros_arguments, values_of

HOME, UTM = Earth(47.4, 8.5), np.array([690_123.21, 5_334_567.87, 0])
MOUNTING = tf_message(Header(frame_id="base_link"), "optical", BASE_FROM_OPTICAL)
TOPICS = {"image": "cam/image_raw", "pose": "mavros/pose", "fix": "mavros/global", "depth": "cam/depth"}


def shots(start_s, count=12, origin=0, pose_kind=PoseStamped, depth_form=lambda mm: plain(mm, "16UC1")):
    """For each frame, its messages by topic. Depth is stamped a little earlier, and a little later, by turns."""
    for number, frame in enumerate(flight()[1][:count]):
        stamp_ns, world_from_body = (
            start_s * 10**9 + number * 10**9 // FPS,
            frame.pose @ np.linalg.inv(BASE_FROM_OPTICAL),
        )
        ((latitude, longitude),) = HOME.degrees([world_from_body[:3, 3]])
        world_from_body[:3, 3] += origin
        image, depth = message(raw("bgr8", frame.image)), message(depth_form(of_level_ground(flight()[0], frame.pose)))
        image.header.stamp = stamp = Time(nanoseconds=stamp_ns).to_msg()
        depth.header.stamp = Time(nanoseconds=stamp_ns + (-1) ** number * 4 * 10**6).to_msg()
        header = Header(stamp=stamp, frame_id="map")
        turn = tf_message(header, "base_link", world_from_body).transforms[0].transform.rotation
        pose = Pose(position=MESSAGES.xyz("Point", world_from_body[:3, 3]), orientation=turn)
        if pose_kind is Odometry:
            pose = Odometry(header=header, child_frame_id="base_link", pose=type(Odometry().pose)(pose=pose))
        fix = NavSatFix(header=Header(stamp=stamp, frame_id="base_link"), latitude=latitude, longitude=longitude)
        yield {
            "fix": fix,
            "pose": pose if pose_kind is Odometry else PoseStamped(header=header, pose=pose),
            "image": image,
            "depth": depth,
        }


@pytest.fixture(scope="module")
def drone(graph):
    remaps = [f"{name}:={topic}" for name, topic in TOPICS.items()]
    with Rig(f"/drone{os.getpid()}", remaps=remaps, boxes_size="640x640") as rig:
        rig.create_publisher(message_class(TF_MESSAGE), "tf_static", LATCHED).publish(MOUNTING)
        rig.create_publisher(CameraInfo, "cam/camera_info", LATCHED).publish(camera_info(Header(), flight()[0]))
        for name, kind in (("objects", Detection3DArray), ("obstacles", PointCloud2), ("boxes", Detection2DArray)):
            rig.listen(kind, f"moving_bg/{name}")
        rig.senders = {"image": rig.connect().camera}
        rig.until_diagnosed(calibrated="true")
        yield rig


@pytest.fixture
def rig(drone):
    drone.reset()
    return drone


def sender(rig, name, kind):
    """Best-effort, as MAVROS is. It replaces one of another type."""
    if name not in rig.senders or rig.senders[name].msg_type is not kind:
        if name in rig.senders:
            rig.destroy_publisher(rig.senders[name])
        qos = qos_profile_sensor_data if name in ("pose", "fix") else 20
        rig.senders[name] = rig.create_publisher(kind, TOPICS.get(name, name), qos)
        rig.until(rig.senders[name].get_subscription_count)
        rig.pause(0.3)
    return rig.senders[name]


def play(rig, shots):
    """Depth comes after its image."""
    statuses = rig.heard["moving_bg/status"]
    for name, each in shots[0].items():
        sender(rig, name, type(each))
    for count, shot in enumerate(shots, len(statuses) + 1):
        for name, each in shot.items():
            rig.senders[name].publish(each)
            rig.pause(0.01)
        rig.until(lambda count=count: len(statuses) >= count)
    return [values_of(each) for each in statuses]


def rows_of(cloud, far_out=False):
    assert cloud.point_step == track_row(far_out, has_fix=True).itemsize
    return np.frombuffer(cloud.data, track_row(far_out, has_fix=True))


@pytest.mark.parametrize(
    ("start_s", "pose_kind", "depth_form"),
    [
        (100, PoseStamped, lambda mm: plain(mm / np.float32(1000), "32FC1")),
        (200, Odometry, lambda mm: compressed(mm, "png")),
    ],
    ids=["PoseStamped and Image", "Odometry and compressedDepth"],
)
def test_tracks_are_on_the_earth_as_the_command_line_has_them(rig, tmp_path, start_s, pose_kind, depth_form):
    sent = list(shots(start_s, pose_kind=pose_kind, depth_form=depth_form))
    live = play(rig, sent)
    assert all(each["pose_used"] == each["depth_used"] == "true" for each in live[5:])
    rows, truth = rows_of(last_on(rig, "tracks", sent[-1]["image"])), flight()[1][len(sent) - 1]
    places = HOME.points(np.c_[rows["latitude"], rows["longitude"]])
    assert places == pytest.approx(np.c_[rows["position_x"], rows["position_y"]], abs=0.01) and len(places) >= 2
    assert np.median(np.linalg.norm(places[:, None] - truth.places[truth.is_mover, :2], axis=2).min(axis=1)) < 1.5
    assert last_on(rig, "objects", sent[-1]["image"]).header.frame_id == "map"

    with BagMaker(tmp_path / "run") as bag:
        bag.raw(0, "/tf_static", TF_MESSAGE, serialize_message(MOUNTING))
        bag.raw(0, "/r1/cam/camera_info", type_name(CameraInfo), serialize_message(camera_info(Header(), flight()[0])))
        for index, shot in enumerate(sent):
            for name, each in shot.items():
                suffix = "/compressedDepth" * isinstance(each, CompressedImage)
                bag.raw(
                    index + (name == "depth"),
                    f"/r1/{TOPICS[name]}{suffix}",
                    type_name(type(each)),
                    serialize_message(each),
                )
    options = [f"--{name}-topic=/r1/{TOPICS[name]}" for name in ("pose", "fix", "depth")]
    assert main(["detect", str(tmp_path / "run"), "--out", str(tmp_path / "out"), "--bag", "--no-masks", *options]) == 0
    assert run_of(tmp_path / "out")["warnings"] == []
    with rosbag2.Reader(tmp_path / "out/bag") as written:
        for name, kind in (("objects", Detection3DArray), ("obstacles", PointCloud2), ("tracks", PointCloud2)):
            *_, (_, _, data) = written.messages(written.topics[f"/moving_bg/{name}"].connections)
            assert name == "tracks" or deserialize_message(data, kind) == last_on(rig, name, sent[-1]["image"])
    for name in ("latitude", "longitude"):
        assert rows_of(deserialize_message(data, PointCloud2))[name] == pytest.approx(rows[name], abs=1e-7, rel=0)


def test_poses_at_a_third_of_the_cameras_rate_place_every_frame_before_the_next_one_comes(rig):
    sent = list(shots(300, count=24))
    for shot in (each for number, each in enumerate(sent) if number % 3):
        del shot["pose"]
    assert all(each["pose_used"] == "true" for each in play(rig, sent)[4:])
    found, truth = last_on(rig, "objects", sent[-1]["image"]).detections, flight()[1][23]
    places = np.array([xyz(each.results[0].pose.pose.position) for each in found])
    assert np.median(np.linalg.norm(places[:, None] - truth.places[truth.is_mover], axis=2).min(axis=1)) < 1.5


@pytest.mark.parametrize(("start_s", "words"), [(400, "before the image"), (500, "must be aligned")])
def test_without_usable_depth_all_else_goes_on(rig, start_s, words):
    sent = list(shots(start_s, count=8))
    for shot in sent[1:]:
        shot["depth"].header.frame_id = "depth_optical"
        if words == "before the image":
            del shot["depth"]
    status = play(rig, sent)[-1]
    assert (status["depth_used"], status["pose_used"]) == ("false", "true") and words in status["depth_reason"]
    assert LEVELS[rig.heard["moving_bg/status"][-1].status[0].level] == "WARN"
    assert last_on(rig, "objects", sent[-1]["image"]).detections


def test_a_world_as_large_as_utm_costs_no_centimetre(rig):
    seen = []
    for start_s, origin in ((600, 0 * UTM), (700, UTM)):
        rig.reset()
        play(rig, sent := list(shots(start_s, count=8, origin=origin)))
        cloud, rows = (
            last_on(rig, "obstacles", sent[-1]["image"]),
            rows_of(last_on(rig, "tracks", sent[-1]["image"]), bool(origin.any())),
        )
        points, pose = np.frombuffer(cloud.data, "<f4").reshape(-1, 3), flight()[1][7].pose
        points = points @ pose[:3, :3].T + pose[:3, 3] if cloud.header.frame_id == "optical" else points
        seen.append(np.r_[points[:, :2], np.c_[rows["position_x"], rows["position_y"]] - origin[:2]])
    assert len(seen[0]) > 10 and seen[1] == pytest.approx(seen[0], abs=0.01)


def test_a_degraded_view_of_nothing_gives_no_cloud(rig):
    sent = list(shots(800, count=8))
    for number, shot in enumerate(sent):
        blurred = cv2.GaussianBlur(np.roll(flight()[1][0].image, number, axis=1), None, 4)
        shot["image"].data, shot["pose"].pose = message(raw("bgr8", blurred)).data, sent[0]["pose"].pose
        del shot["depth"]
    assert (
        play(rig, sent)[-1]["pose_used"] == "true" and rig.heard["moving_bg/status"][-1].status[0].message == "degraded"
    )
    assert not last_on(rig, "objects", sent[-1]["image"]).detections and not rig.heard["moving_bg/obstacles"]


def test_letterboxed_boxes_are_judged_and_those_of_another_type_are_named(rig):
    other = rig.create_publisher(Detection3DArray, "boxes", 1)
    rig.until_logged("carries vision_msgs/msg/Detection3DArray, not vision_msgs/msg/Detection2DArray")
    rig.destroy_publisher(other)
    sent, boxes = list(shots(900, count=9)), [*flight()[1][8].boxes.values(), (100, 10, 30, 20)]
    theirs = (2 * np.array(boxes, float) + (0, 80, 0, 0)).tolist()
    sender(rig, "boxes", Detection2DArray).publish(their_boxes(sent[8]["image"].header, theirs))
    play(rig, sent)
    *movers, field = answered = last_on(rig, "boxes", sent[8]["image"]).detections
    assert [list(xywh(each)) for each in answered] == theirs
    assert field.results[1].hypothesis.score < 0.5 < np.median([each.results[1].hypothesis.score for each in movers])


def test_the_example_turns_a_gimbal_to_the_oldest_track_and_stops_it_when_blind(graph):
    example, namespace = Path(__file__).parents[2] / "examples/point_gimbal.py", f"/gimbal{os.getpid()}"
    found = Detection((10, 200, 20, 20), 1, 1.0, (0, 0), 0.1), Detection((250, 10, 20, 20), 2, 1.0, (0, 0), 3.0)
    cloud = MESSAGES.tracks(Header(), Result(State.OK, np.zeros((240, 320), np.uint8), found, calibration=flight()[0]))
    with Client("gimbal", namespace) as client, Child(str(example), *ros_arguments([f"__ns:={namespace}"])) as child:
        tracks, rates = client.create_publisher(PointCloud2, "moving_bg/tracks", 1), client.heard["gimbal/rates"]
        client.listen(TwistStamped, "gimbal/rates")
        assert client.wait(lambda: tracks.publish(cloud) or (child.alive() and rates and rates[-1].twist.angular.z), 30)
        assert rates[-1].twist.angular.z < 0 and rates[-1].twist.angular.y < 0, "to the right, and up"
        assert client.wait(lambda: rates[-1].twist == TwistStamped().twist, 30)
