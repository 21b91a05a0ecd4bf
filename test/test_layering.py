"""Imports run one way."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "moving_bg_ros"
# A part may import from itself and from lower layers. Modules that are not listed are shared by all.
LAYERS = {
    "__main__": 16,
    "cli": 15,
    "ros": 15,
    "evaluation": 14,
    "io": 13,
    "__init__": 13,
    "detector": 12,
    "core.reporting": 11,
    "core.pipeline": 10,
    "core.key_frames": 9,
    "core.objects": 8,
    "core.world": 8,
    "core.close": 7,
    "core.judge": 6,
    "core.background": 5,
    "core.flow": 4,
    "core.camera": 3,
    "core.frame": 2,
    "core.rehearsal": 2,
    "core.network": 1,
}
OFFLINE_LIBRARIES = {"av", "dask", "distributed", "jinja2", "matplotlib", "rich", "rosbags"}


def part_of(names):
    return ".".join(names[: 2 if names[0] == "core" else 1])


def imports():
    """The importing file, its part of the package, and the name it imports, lazily or not."""
    for path in PACKAGE.rglob("*.py"):
        package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
        part = part_of(path.relative_to(PACKAGE).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, part, each.name) for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path, part, f"{module}.{each.name}") for each in node.names)


def may_import(part, other):
    return part == other or other not in LAYERS or LAYERS[other] < LAYERS.get(part, 0)


def test_no_part_imports_one_above_or_beside_it():
    ours = [(path, part, name) for path, part, name in imports() if name.startswith("moving_bg_ros.")]
    assert len(ours) > 50
    assert [(str(path), name) for path, part, name in ours if not may_import(part, part_of(name.split(".")[1:]))] == []


def test_the_package_needs_nothing_of_the_training():
    assert [name for _, _, name in imports() if name.startswith(("training", "torch"))] == []


def test_only_ros_imports_ros():
    def is_ros(library):
        return library.startswith(("rclpy", "rcl_", "launch", "cv_bridge")) or library.endswith(("_msgs", "_srvs"))

    assert {part for _, part, name in imports() if is_ros(name.split(".")[0])} == {"ros"}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("moving_bg_ros", {"rclpy", *OFFLINE_LIBRARIES}), ("moving_bg_ros.ros.node", {"PIL", *OFFLINE_LIBRARIES})],
)
def test_importing_loads_no_library_that_is_not_needed(module, unwanted):
    if "rclpy" not in unwanted:
        pytest.importorskip("rclpy")
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert unwanted & set(loaded) == set()
