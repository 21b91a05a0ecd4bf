"""What the launch file makes of its arguments, and of a bag."""

import subprocess
import sys

import pytest
from sample_recordings import COMPRESSED, IMAGE, INFO, BagMaker, images, write_bag

from moving_bg_ros import SettingError
from moving_bg_ros.core.settings import SPECS
from moving_bg_ros.io.errors import InputError
from moving_bg_ros.ros.launching import ARGUMENTS, Replay, is_a_robots_model, misspelt, node_arguments

DEFAULTS = {name: default for name, (default, _) in ARGUMENTS.items()}
EVERY_NODES = [("/clock", ["rosgraph_msgs/msg/Clock"]), ("/parameter_events", ["rcl_interfaces/msg/ParameterEvent"])]


def test_every_setting_is_an_argument_and_only_those_given_are_passed_on():
    assert SPECS.keys() <= ARGUMENTS.keys()
    assert node_arguments(DEFAULTS) == []
    assert node_arguments(DEFAULTS | {"min_area": "1e-4", "bag": "b"}) == ["--set=min_area=1e-4", "--replay"]
    with pytest.raises(SettingError, match="sensitivity must be from"):
        node_arguments(DEFAULTS | {"sensitivity": "9"})


def test_other_files_arguments_are_told_from_typing_mistakes():
    (warning,) = misspelt(["sensitivty", "sensitivity", "map", "use_rviz", "ros_namespace", "use_namespace", "world"])
    assert "did you mean sensitivity?" in warning
    assert list(filter(is_a_robots_model, ["", "burger", "robot.urdf"])) == ["burger", "robot.urdf"]


@pytest.fixture(params=["MCAP", "SQLITE3"])
def drive(request, tmp_path):
    with BagMaker(tmp_path / "drive", request.param) as bag:
        bag.png(0, images()[0])
        bag.info(0)
        bag.image(0, images()[0], "/moving_bg/overlay")
        bag.raw(0, "/cmd_vel", "geometry_msgs/msg/Twist", bytes(52))
        bag.raw(0, "/clock", "rosgraph_msgs/msg/Clock", bytes(12))
    return tmp_path / "drive"


def test_only_what_the_node_reads_is_played(drive):
    reads = [("/cam/image_raw/compressed", [COMPRESSED]), ("/cam/camera_info", [INFO]), *EVERY_NODES]
    for path in (drive, *drive.iterdir()):
        assert Replay(path).camera("") == ("/cam/image_raw/compressed", "compressed")
        command = Replay(path).command(reads, clock=True)
        assert command[command.index("--topics") + 1 :] == ["/cam/camera_info", "/cam/image_raw/compressed"]


def test_nothing_is_played_if_the_bag_lacks_the_nodes_images(drive):
    with pytest.raises(InputError, match="(?s)no images on /cam/image_raw .*/cam/image_raw/compressed"):
        Replay(drive).command([("/cam/image_raw", [IMAGE]), *EVERY_NODES], clock=True)


def test_several_cameras_are_listed(tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        bag.image(0, images()[0], "/left/image_raw")
        bag.png(0, images()[0], "/right/jpeg")
    with pytest.raises(InputError, match="(?s)image:=.*/left/image_raw.*/right/jpeg"):
        Replay(tmp_path / "run").camera("")
    assert Replay(tmp_path / "run").camera("raw") == ("/left/image_raw", "raw")


def test_a_robot_lists_a_bags_topics_without_anything_from_pip(tmp_path):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['av', 'backports', 'lz4', 'mcap', 'rosbags']));"
        "from pathlib import Path; from moving_bg_ros.ros.launching import Replay;"
        "print(Replay(Path(sys.argv[1])).camera('')[0])"
    )
    file = next(write_bag(tmp_path / "run", [0], compression="STORAGE").glob("*.mcap"))
    assert subprocess.check_output([sys.executable, "-c", code, file], text=True).strip() == "/cam/image_raw"
