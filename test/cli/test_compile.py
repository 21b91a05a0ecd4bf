import subprocess
import sys
from pathlib import Path

from command import moving_bg

from moving_bg_ros.core.settings import PRESETS

ONLY_FROM_CACHE = """
import sys
from numba.core import event
from moving_bg_ros import Detector

with event.install_recorder("numba:compile") as compilations:
    for preset in sys.argv[1:]:
        Detector(preset).compile()
sys.exit(len(compilations.buffer))
"""


def test_every_preset_is_compiled_into_the_folder_that_is_named(capsys):
    assert moving_bg("compile") == 0
    *compiled, where = capsys.readouterr().out.splitlines()
    assert compiled == [f"compiling {preset}" for preset in PRESETS]
    assert any(Path(where.partition(" are in ")[2]).rglob("*.nbc"))
    assert subprocess.run([sys.executable, "-c", ONLY_FROM_CACHE, *PRESETS]).returncode == 0


def test_one_preset_can_be_chosen(capsys):
    assert moving_bg("compile", "--preset", "default") == 0
    assert capsys.readouterr().out.count("compiling") == 1
    assert moving_bg("compile", "--preset", "best") == 2


def test_it_needs_no_library_that_a_ros_workspace_lacks():
    script = "import sys; from moving_bg_ros.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "compile", "--preset", "default"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "numba" in loaded and not {"av", "matplotlib", "rich", "rosbags"} & set(loaded)
