"""Parameters, the lifecycle and signals."""

import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from rig import expected, stream

from moving_bg_ros import Settings
from moving_bg_ros.core.settings import PRESETS, SPECS
from tools.ros_harness import START_TIMEOUT_S

SHIPPED = Path(__file__).parents[2] / "config/moving_bg.yaml"


def test_every_setting_is_declared_with_its_description_and_range(rig):
    described = rig.call(DescribeParameters, "moving_bg/describe_parameters", names=list(SPECS)).descriptors
    for descriptor, spec in zip(described, SPECS.values(), strict=True):
        ranges = [
            (each.from_value, each.to_value) for each in (*descriptor.integer_range, *descriptor.floating_point_range)
        ]
        assert (descriptor.description, ranges) == (spec.help, [spec.limits] if spec.limits else [])
        assert rig.get(spec.name) == getattr(Settings.resolve(), spec.name)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("sensitivity", 7.0, "sensitivity"),
        ("sensitivity", 7, "from 0.0 to 1.0"),
        ("sensitivity", "high", "must be a number"),
        ("sensitivity", None, "must be a number"),
        ("preset", "best", "must be one of"),
        ("ignore_mask", "/no/such.png", "/no/such.png"),
        ("sensitivty", 0.5, "did you mean 'sensitivity'"),
        ("image_transport", "compressed", "read-only"),
    ],
)
def test_a_bad_value_is_rejected_with_its_reason_and_the_old_one_stays(rig, name, value, reason):
    before = rig.get(name)
    result = rig.set(name, value)
    assert not result.successful and reason in result.reason
    assert rig.get(name) == before


def test_the_preset_applies_first_at_the_start_and_while_running(start, tmp_path):
    rig = start("--params-file", str(SHIPPED), "-p", "frozen_after_s:=2", preset="codebook", sensitivty=0.9).connect()
    assert "did you mean 'sensitivity'" in rig.node.log and "preset=codebook" in rig.node.log
    assert {name: rig.get(name) for name in PRESETS["codebook"]} == PRESETS["codebook"]
    rig.check(stream(), expected(stream(), preset="codebook"))

    left_half = np.zeros((240, 320), np.uint8)
    left_half[:, :160] = 255
    cv2.imwrite(str(tmp_path / "bonnet.png"), left_half)
    chosen = {"ignore_mask": str(tmp_path / "bonnet.png"), "frozen_after_s": 3, "preset": "default"}
    assert all(rig.set(name, value).successful for name, value in chosen.items())
    assert repr(rig.get("frozen_after_s")) == "3.0"
    assert rig.get("model") == Settings.resolve().model
    rig.check(stream(), expected(stream(), **chosen))

    assert rig.node.stop(signal.SIGINT) == 0
    assert "Traceback" not in rig.node.log


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [(["-p", "threads:=0"], "threads must be from 1"), (["--params-file", "missing.yaml"], "missing.yaml")],
)
def test_a_bad_start_ends_the_node_with_its_reason(start, arguments, reason):
    node = start(*arguments).node
    assert node.process.wait(START_TIMEOUT_S) == 1
    assert reason in node.log and "Traceback" not in node.log


def test_a_lifecycle_manager_can_drive_it(start):
    rig = start(autostart=False)

    def change(name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
        return rig.call(ChangeState, "moving_bg/change_state", transition=transition).success

    def state():
        return rig.call(GetState, "moving_bg/get_state").current_state.label

    assert state() == "unconfigured"
    assert not change("ACTIVATE")
    for _ in range(2):
        assert change("CONFIGURE") and change("ACTIVATE")
        rig.connect().check(stream(), expected(stream()))
        assert change("DEACTIVATE")
        rig.until(lambda: not rig.camera.get_subscription_count())
        assert change("CLEANUP")
    assert change("UNCONFIGURED_SHUTDOWN") and state() == "finalized"

    assert rig.node.stop(signal.SIGTERM) == 0
    assert "Traceback" not in rig.node.log


def test_ctrl_c_ends_a_first_start_cleanly(start, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    rig = start()
    assert rig.wait(lambda: any(tmp_path.rglob("*.nbi")), START_TIMEOUT_S)
    assert rig.node.stop(signal.SIGINT) == 0
    assert "Traceback" not in rig.node.log


def test_what_the_launch_file_sets_wins_over_a_file_however_that_is_keyed(start, tmp_path):
    section = ":\n  ros__parameters: {sensitivity: 0.2, min_area: 0.25, use_sim_time: false}\n"
    (tmp_path / "mine.yaml").write_text("".join(key + section for key in ("/**/moving_bg", "/**", "/*/moving_bg")))
    rig = start("--params-file", f"{tmp_path}/mine.yaml", "--", "--set=sensitivity=9e-1", "--set=use_sim_time=True")
    assert [rig.get(name) for name in ("sensitivity", "min_area", "use_sim_time")] == [0.9, 0.25, True]
