"""Parameters as ROS's own tools write and send them."""

import shutil
import subprocess

import pytest
from rcl_interfaces.srv import ListParameters

from moving_bg_ros.io.settings_file import read_settings


def test_a_number_that_yaml_leaves_as_text_is_taken_at_the_start_and_later(start):
    rig = start(min_area="1e-4", autostart=False)
    assert rig.get("min_area") == 1e-4
    assert rig.set("min_area", "2e-05").successful and rig.get("min_area") == 2e-5
    assert "must be from" in rig.set("min_area", "1e4").reason


def test_every_parameter_takes_the_value_that_it_has(start):
    rig = start(autostart=False)
    names = rig.call(ListParameters, "moving_bg/list_parameters").result.names
    assert {"autostart", "world_frame", "use_sim_time", "min_area"} <= set(names)
    assert [name for name in names if not rig.set(name, rig.get(name)).successful] == []


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs a ROS install's ros2 param")
def test_what_ros2_param_dumps_is_loaded_by_it_and_by_the_command_line(start, tmp_path):
    rig, file = start(autostart=False, preset="dobm_gmm", min_area=3e-5), tmp_path / "dump.yaml"

    def param(verb, *arguments):
        command = ["ros2", "param", verb, "--no-daemon", "--spin-time=3", f"{rig.get_namespace()}/moving_bg"]
        return subprocess.check_output([*command, *arguments], stderr=subprocess.STDOUT, text=True)

    assert rig.get("min_area") == 3e-5
    file.write_text(param("dump"))
    assert "successful" in param("set", "min_area", "1e-4") and rig.set("preset", "default").successful
    said = param("load", file)
    assert "min_area successful" in said and "failed" not in said
    assert param("dump") == file.read_text()
    assert read_settings(file)["min_area"] == 3e-5
