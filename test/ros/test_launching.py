"""What the launch file makes of its arguments, and of a bag."""

import subprocess
import sys

import pytest
from sample_recordings import IMAGE, BagMaker, images, write_bag

from moving_bg_ros import SettingError
from moving_bg_ros.core.settings import SPECS
from moving_bg_ros.io.errors import InputError
from moving_bg_ros.ros.launching import (
    ARGUMENTS,
    camera_of,
    meant_for_others,
    misspelt,
    node_arguments,
    parse_rate,
    recorded_topics,
)
from moving_bg_ros.ros.playlist import in_order, open_bag

DEFAULTS = {name: default for name, (default, _) in ARGUMENTS.items()}


def test_every_setting_is_an_argument_and_only_those_given_are_passed_on():
    assert SPECS.keys() <= ARGUMENTS.keys()
    assert node_arguments(DEFAULTS) == []
    assert node_arguments(DEFAULTS | {"min_area": "1e-4"}) == ["--set=min_area=1e-4"]
    replayed = node_arguments(DEFAULTS | {"use_sim_time": "false", "bag": "b"})
    assert replayed == ["--set=use_sim_time=false", "--set=reliability=reliable", "--replay"]
    with pytest.raises(SettingError, match="sensitivity must be from"):
        node_arguments(DEFAULTS | {"sensitivity": "9"})


def test_other_files_arguments_are_told_from_typing_mistakes():
    (warning,) = misspelt(["sensitivty", "sensitivity", "map", "use_rviz", "ros_namespace", "use_namespace", "world"])
    assert "did you mean sensitivity?" in warning
    theirs = {"depth": "True", "pose": "1.5 0 0", "model": "burger"}
    assert meant_for_others(DEFAULTS | theirs | {"image": "/cam/image_raw", "fix": "gps/fix"}) == list(theirs)
    assert meant_for_others(DEFAULTS) == []


@pytest.mark.parametrize("text", ["0", "-1", "fast", "nan"])
def test_a_rate_must_be_a_positive_number(text):
    assert parse_rate("5e-1") == 0.5
    with pytest.raises(SettingError, match="rate must be"):
        parse_rate(text)


@pytest.fixture(params=["MCAP", "SQLITE3"])
def drive(request, tmp_path):
    with BagMaker(tmp_path / "drive", request.param) as bag:
        bag.png(0, images()[0])
        bag.png(0, images()[0], "/r1/depth/compressedDepth")
        bag.info(0)
        bag.image(0, images()[0], "/moving_bg/overlay")
    return tmp_path / "drive"


def test_a_bags_only_camera_is_taken(drive):
    for path in (drive, *drive.iterdir()):
        assert camera_of(open_bag(path), DEFAULTS) == ("/cam/image_raw/compressed", "compressed")


def test_a_named_topic_is_found_as_the_command_line_finds_it_or_refused(drive):
    given = DEFAULTS | {"namespace": "r1", "depth": "depth"}
    assert recorded_topics(open_bag(drive), given) == {"depth": "/r1/depth/compressedDepth"}
    with pytest.raises(InputError, match="no PoseStamped or Odometry on /odom"):
        recorded_topics(open_bag(drive), given | {"pose": "/odom"})


def test_several_cameras_are_listed(tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        bag.image(0, images()[0], "/left/image_raw")
        bag.png(0, images()[0], "/right/jpeg")
    bag = open_bag(tmp_path / "run")
    with pytest.raises(InputError, match="(?s)image:=.*/left/image_raw.*/right/jpeg"):
        camera_of(bag, DEFAULTS)
    assert camera_of(bag, DEFAULTS | {"image_transport": "raw"}) == ("/left/image_raw", "raw")
    assert camera_of(bag, DEFAULTS | {"depth": "/left/image_raw"}) == ("/right/jpeg", "compressed")


def without_pip(path, what):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['av', 'backports', 'lz4', 'mcap', 'rosbags']));"
        "from pathlib import Path; from moving_bg_ros.ros import launching, playlist;"
        f"bag = playlist.open_bag(Path(sys.argv[1])); print({what})"
    )
    return subprocess.check_output([sys.executable, "-c", code, path], text=True).strip()


def test_a_robot_lists_a_bags_topics_without_anything_from_pip(tmp_path):
    file = next(write_bag(tmp_path / "run", [0], compression="STORAGE").glob("*.mcap"))
    assert without_pip(file, "*playlist.inputs(bag)") == "/cam/image_raw"


@pytest.mark.parametrize("form", ["MCAP STORAGE", "MCAP FILE", "SQLITE3 FILE", "SQLITE3 MESSAGE"])
def test_a_robot_reads_a_compressed_bag_through_rosbag2(tmp_path, form):
    pytest.importorskip("rosbag2_py", reason="needs a ROS install's rosbag2")
    path = write_bag(tmp_path / "run", range(3), **dict(zip(("storage", "compression"), form.split(), strict=True)))
    ours = [sum(bytes(each.data)) for each in in_order(open_bag(path), ("/cam/image_raw", IMAGE), [])]
    theirs = without_pip(path, "[sum(each.data) for each in playlist.in_order(bag, *bag.counts, [])]")
    assert theirs == str(ours) and len(ours) == 3
