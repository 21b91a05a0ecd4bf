import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from moving_bg_ros import Settings
from moving_bg_ros.core.settings import PRESETS

ROOT = Path(__file__).parents[1]


def test_the_parameter_lists_are_those_of_the_code():
    for path, text in runpy.run_path(str(ROOT / "tools/parameter_reference.py"))["contents"]().items():
        assert path.read_text(encoding="utf-8") == text, "run `make reference`"


@pytest.mark.parametrize("preset", PRESETS)
def test_the_shipped_yaml_undoes_no_preset(preset):
    shipped = yaml.safe_load((ROOT / "config/moving_bg.yaml").read_text())["/**"]["ros__parameters"]
    assert Settings.resolve(preset=preset, **shipped) == Settings.resolve(preset=preset)


@pytest.mark.parametrize(("command", "asks_for_opencv"), [("egg_info", True), ("install", False), ("develop", False)])
def test_pip_is_asked_for_libraries_but_a_ros_build_is_not(command, asks_for_opencv, tmp_path):
    shutil.copytree(ROOT / "requirements", tmp_path / "requirements")
    for name in ("setup.py", "package.xml"):
        shutil.copy(ROOT / name, tmp_path)
    code = (
        "import setuptools, sys; from distutils.core import run_setup;"
        "print(run_setup('setup.py', sys.argv[1:], stop_after='init').install_requires)"
    )
    asked = subprocess.run(
        [sys.executable, "-c", code, command], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert ("opencv" in asked.stdout) == asks_for_opencv
    assert ("numpy" in asked.stdout) == asks_for_opencv
