"""The node with tf and with another detector's boxes, against the truth and against the command line."""

import subprocess
import sys

import numpy as np
import pytest
from camera_forms import raw
from posed_films import FPS, flight
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from rig import LEVELS, Rig, message, xywh
from rosbags import rosbag2
from sample_recordings import IMAGE, INFO, BagMaker, records
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from moving_bg_ros.core.ground.obstacles import POINT_HEIGHT_M
from moving_bg_ros.io.messages import TRACK_ROW
from moving_bg_ros.io.tf_poses import TF_MESSAGE
from moving_bg_ros.io.world_messages import WORLD_TYPES
from moving_bg_ros.ros.camera_node import camera_info, tf_message
from moving_bg_ros.ros.outputs import message_class
from tools.ros_harness import values_of

FRAMES, GROUND_Z = 12, -3.0
LATCHED = QoSProfile(depth=2, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BASE_FROM_OPTICAL = np.array([(0, 0, 1, 0.2), (-1, 0, 0, 0), (0, -1, 0, 0.1), (0, 0, 0, 1)])
ODOM_FROM_GROUND = np.array([(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, GROUND_Z), (0, 0, 0, 1)])
STATIC = [tf_message(Header(frame_id="base"), "optical", BASE_FROM_OPTICAL)]
STATIC += [tf_message(Header(frame_id="odom"), "ground", ODOM_FROM_GROUND)]


def shots(start_s, base_from_given=BASE_FROM_OPTICAL):
    """Images with their transforms. Each test has a time of its own."""
    for number, frame in enumerate(flight()[1][:FRAMES]):
        image = message(raw("bgr8", frame.image))
        image.header.stamp = Time(nanoseconds=start_s * 10**9 + number * 10**9 // FPS).to_msg()
        odom_from_base = ODOM_FROM_GROUND @ frame.pose @ np.linalg.inv(base_from_given)
        yield image, tf_message(Header(stamp=image.header.stamp, frame_id="odom"), "base", odom_from_base)


@pytest.fixture(scope="module")
def posed_rig(graph, tmp_path_factory):
    remaps = ["image:=cam/image_raw", "/tf:=tf", "/tf_static:=tf_static"]
    namespace = f"/metres_{tmp_path_factory.getbasetemp().stat().st_ino}"
    with Rig(namespace, remaps=remaps, world_frame="odom", ground_frame="ground") as rig:
        static = rig.create_publisher(message_class(TF_MESSAGE), "tf_static", LATCHED)
        for each in STATIC:
            static.publish(each)
        rig.create_publisher(CameraInfo, "cam/camera_info", LATCHED).publish(camera_info(Header(), flight()[0]))
        rig.tf = rig.create_publisher(message_class(TF_MESSAGE), "tf", 100)
        rig.boxes = rig.create_publisher(Detection2DArray, "boxes", 10)
        for name, kind in (WORLD_TYPES | {"boxes": "vision_msgs/msg/Detection2DArray"}).items():
            rig.listen(message_class(kind), f"moving_bg/{name}")
        rig.connect().until_diagnosed(calibrated="true")
        yield rig


@pytest.fixture
def rig(posed_rig):
    posed_rig.reset()
    return posed_rig


def play(rig, shots):
    images, transforms = zip(*shots, strict=True)
    for each in filter(None, transforms):
        rig.tf.publish(each)
    rig.pause(0.2)
    return rig.send(images)


def last_on(rig, name, image):
    heard = rig.heard[f"moving_bg/{name}"]
    rig.until(lambda: heard and getattr(heard[-1], "markers", heard)[-1].header.stamp == image.header.stamp)
    return heard[-1]


def xyz(point):
    return point.x, point.y, point.z


def test_objects_are_where_the_truth_and_the_command_line_have_them(rig, tmp_path):
    sent, truth = list(shots(100)), flight()[1][FRAMES - 1]
    assert values_of(play(rig, sent)[-1])["pose_used"] == "true"
    objects, cloud, markers, tracks = (last_on(rig, name, sent[-1][0]) for name in (*WORLD_TYPES, "tracks"))
    assert objects.header.frame_id == cloud.header.frame_id == "odom" and len(objects.detections) >= 2
    places = np.array([xyz(each.results[0].pose.pose.position) for each in objects.detections])
    distances = np.linalg.norm(places[:, None] - (0, 0, GROUND_Z) - truth.places[truth.is_mover], axis=2)
    rows = np.frombuffer(tracks.data, TRACK_ROW)
    assert np.median(distances.min(axis=1)) < 1.5
    assert (
        np.nanmedian(abs(rows["world_velocity_x"] - truth.velocities[truth.is_mover][distances.argmin(axis=1), 0])) < 1
    )
    points = np.frombuffer(cloud.data, "<f4").reshape(-1, 3) - (0, 0, POINT_HEIGHT_M)
    assert [each.name for each in cloud.fields] == list("xyz") and np.allclose(points[:, 2], GROUND_Z)
    assert np.linalg.norm(points[:, None] - places, axis=2).min(axis=0).max() < 0.3
    arrows = [xyz(each.points[1])[0] for each in markers.markers if each.type == each.ARROW]
    assert arrows == pytest.approx(rows["world_velocity_x"][np.isfinite(rows["world_velocity_x"])], abs=1e-4)

    with BagMaker(tmp_path / "run") as bag:
        bag.raw(0, "/cam/camera_info", INFO, serialize_message(camera_info(Header(), flight()[0])))
        for each in STATIC:
            bag.raw(0, "/tf_static", TF_MESSAGE, serialize_message(each))
        for index, (image, transform) in enumerate(sent):
            bag.raw(index, "/cam/image_raw", IMAGE, serialize_message(image))
            bag.raw(index, "/tf", TF_MESSAGE, serialize_message(transform))
    options = ["--out", tmp_path / "out", "--bag", "--world-frame", "odom", "--ground-frame", "ground"]
    subprocess.run([sys.executable, "-m", "moving_bg_ros", "detect", tmp_path / "run", *options], check=True)
    assert [each["position"] for each in records(tmp_path / "out")[-1]["detections"]] == places.tolist()
    with rosbag2.Reader(tmp_path / "out/bag") as written:
        for (name, kind), heard in zip(WORLD_TYPES.items(), (objects, cloud, markers), strict=True):
            *_, (_, _, data) = written.messages(written.topics[f"/moving_bg/{name}"].connections)
            assert deserialize_message(data, message_class(kind)) == heard


@pytest.mark.parametrize("fault", ["optical", "before the image's stamp"])
def test_without_a_usable_pose_pixels_go_on_and_metres_stop(rig, fault):
    sent = list(shots(200, BASE_FROM_OPTICAL @ BASE_FROM_OPTICAL) if fault == "optical" else shots(300))
    sent = sent if fault == "optical" else [sent[0], *((image, None) for image, _ in sent[1:])]
    status = play(rig, sent)[-1]
    assert (status.status[0].message, LEVELS[status.status[0].level]) == ("ok", "WARN")
    assert fault in values_of(status)["pose_reason"] and last_on(rig, "detections", sent[-1][0]).detections
    assert [each.action for each in last_on(rig, "objects/markers", sent[-1][0]).markers] == [3], "only the wipe"
    carried = [image.header.stamp for image, _ in sent[: FPS // 2 + 1] if fault != "optical"]
    assert all(
        each.header.stamp in carried for name in ("objects", "obstacles") for each in rig.heard[f"moving_bg/{name}"]
    )
    rig.until_diagnosed(lambda: rig.send([sent[-1][0]]) and None, level="WARN", pose_reason=fault)


def their_boxes(header, boxes):
    detections = [Detection2D(header=header, results=[ObjectHypothesisWithPose()], id="theirs") for _ in boxes]
    for each, (left, top, width, height) in zip(detections, boxes, strict=True):
        each.results[0].hypothesis.class_id = "car"
        each.bbox.center.position.x, each.bbox.center.position.y = left + width / 2, top + height / 2
        each.bbox.size_x, each.bbox.size_y = float(width), float(height)
    return Detection2DArray(header=header, detections=detections)


@pytest.mark.parametrize(("start_s", "early"), [(400, False), (500, True)])
def test_their_boxes_get_a_chance_an_id_and_a_place(rig, start_s, early):
    sent, truth = list(shots(start_s)), flight()[1][8]
    image, boxes = sent[8][0], [*truth.boxes.values(), (100, 10, 30, 20)]
    if early:
        rig.boxes.publish(their_boxes(image.header, boxes))
    play(rig, sent)
    if not early:
        rig.boxes.publish(their_boxes(Header(stamp=Time(seconds=start_s - 5).to_msg()), boxes))
        rig.until_logged("must carry their image's stamp")
        rig.boxes.publish(their_boxes(image.header, boxes))
    *movers, field = answered = last_on(rig, "boxes", image).detections
    assert len(rig.heard["moving_bg/boxes"]) == 1 and [xywh(each) for each in answered] == boxes
    assert all([one.hypothesis.class_id for one in each.results] == ["car", "moving"] for each in answered)
    assert field.results[1].hypothesis.score < 0.5 < np.median([each.results[1].hypothesis.score for each in movers])
    (ours,) = (each for each in rig.heard["moving_bg/detections"] if each.header == image.header)
    assert field.id == "" and set() < {each.id for each in movers} - {""} <= {each.id for each in ours.detections}
    places = np.array([xyz(each.results[1].pose.pose.position) for each in movers]) - (0, 0, GROUND_Z)
    assert np.median(np.linalg.norm(places - truth.places[list(truth.boxes)], axis=1)) < 1.5
