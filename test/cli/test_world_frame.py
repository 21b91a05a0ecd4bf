"""`--world-frame`, on bags with tf."""

import json

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg
from sample_recordings import BagMaker, records, run_of, scene, stamp_ns

from moving_bg_ros.cli.main import main
from moving_bg_ros.io.earth import Earth
from moving_bg_ros.io.settings_file import read_tf_frames
from moving_bg_ros.io.tf_poses import TF_MESSAGE
from moving_bg_ros.io.transforms import quaternion_of

FIX = "sensor_msgs/msg/NavSat"


def add_transform(bag, recorded, index, topic, parent, child, matrix):
    def new(name, *values, **fields):
        return bag.store.types[name.replace("/", "/msg/")](*values, **fields)

    stamp = new("builtin_interfaces/Time", *divmod(stamp_ns(index), 10**9))
    header = new("std_msgs/Header", stamp=stamp, frame_id=parent, **({"seq": 0} if bag.ros1 else {}))
    parts = new("geometry_msgs/Vector3", *matrix[:3, 3]), new("geometry_msgs/Quaternion", *quaternion_of(matrix))
    link = new("geometry_msgs/TransformStamped", header, child, new("geometry_msgs/Transform", *parts))
    serialize = bag.store.serialize_ros1 if bag.ros1 else bag.store.serialize_cdr
    bag.raw(recorded, topic, TF_MESSAGE, serialize(new("tf2_msgs/TFMessage", [link]), TF_MESSAGE))


def flight(path, namespace="", storage="MCAP", earth=None):
    """The poses come at a third of the camera's rate, and a frame late."""
    with BagMaker(path, storage) as bag:
        bag.store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_MESSAGE))
        bag.info(0, focal=scene()[0].calibration.fx)
        if namespace is not None:
            add_transform(bag, 0, 0, f"{namespace}/tf_static", "base", "optical", np.eye(4))
        for index, frame in enumerate(scene()):
            bag.image(index, frame.image)
            if namespace is not None and index % 3 == 0:
                add_transform(bag, index + 1, index, f"{namespace}/tf", "map" if earth else "odom", "base", frame.pose)
            if earth and index % 3 == 0:
                ((latitude, longitude),), status = (
                    earth.degrees(frame.pose[:3, 3]),
                    bag.store.types[f"{FIX}Status"](0, 1),
                )
                place = {"latitude": latitude, "longitude": longitude, "altitude": 0.0}
                unknown = {"position_covariance": np.zeros(9), "position_covariance_type": 0}
                bag.add(index, "/fix", f"{FIX}Fix", status=status, **place, **unknown)
    return path


def detect(bag, *options):
    out = bag.parent / "out"
    return main(["detect", str(bag), "--out", str(out), *map(str, options)]), out


@pytest.mark.parametrize(
    ("name", "namespace", "storage"), [("b", "", "MCAP"), ("b", "/cam", "SQLITE3"), ("b.bag", "", "")]
)
def test_late_and_slow_transforms_place_every_frame_of_a_part(tmp_path, name, namespace, storage):
    code, out = detect(flight(tmp_path / name, namespace, storage), "--world-frame", "odom", "--start", 0.2)
    seeing = [record for record in records(out) if record["state"] == "ok"]
    assert code == 0 and len(seeing) > 5 and all(record["pose_used"] for record in seeing)
    assert abs(np.median([each["position"][1] for each in seeing[-1]["detections"]])) < 7, "they are on the road"
    assert read_tf_frames(out / "settings.yaml") == {"world_frame": "odom"} and run_of(out)["warnings"] == []


def test_a_bag_with_a_fix_gets_a_map(tmp_path):
    earth = Earth(-33.9, 151.2)
    code, out = detect(flight(tmp_path / "b", earth=earth), "--world-frame", "map", "--fix-topic", "/fix")
    last, features = records(out)[-1], json.loads((out / "tracks.geojson").read_text())["features"]
    degrees = [(each["latitude"], each["longitude"]) for each in last["detections"]]
    assert code == 0 and len(features) >= len(degrees) > 0 and "<h2>Map" in (out / "report.html").read_text()
    assert earth.points(degrees) == pytest.approx(
        np.array([each["position"][:2] for each in last["detections"]]), abs=0.1
    )
    assert features[0]["properties"]["start_time"].endswith("Z") and last["camera_latitude"] == pytest.approx(-33.9)


def test_a_wrong_frame_in_a_settings_file_costs_only_the_places(tmp_path):
    (tmp_path / "robot.yaml").write_text("moving_bg:\n  ros__parameters:\n    world_frame: map\n")
    code, out = detect(flight(tmp_path / "b"), "--settings", tmp_path / "robot.yaml")
    (warning,), found = run_of(out)["warnings"], records(out)[-1]["detections"]
    assert code == 0 and "16 of the frames" in warning and "no frame 'map'; it has base, odom, optical" in warning
    assert found and all(each["position"] is each["world_velocity"] is None and each["age_s"] > 0 for each in found)


@pytest.mark.parametrize(
    ("option", "code", "words"), [("--world-frame", 1, "/tf_static"), ("--ground-frame", 2, "world_frame")]
)
def test_frames_that_cannot_work_are_refused(tmp_path, capsys, option, code, words):
    assert detect(flight(tmp_path / "b", None), option, "odom")[0] == code
    assert words in "".join(capsys.readouterr())
