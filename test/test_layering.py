"""Imports run one way."""

import ast
import graphlib
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "moving_bg_ros"
# From the bottom up. A part may import from itself and from lower layers.
LAYERS = [
    ("core.__init__", "core.arrays", "core.overlaps", "core.settings", "core.stopwatch"),
    ("core.compiled", "core.given_boxes", "core.limits"),
    ("core.calibration", "core.clock", "core.network"),
    ("core.frame", "core.rehearsal"),
    ("core.camera",),
    ("core.flight", "core.flow"),
    ("core.depth",),
    ("core.background", "core.ground"),
    ("core.judge", "core.results"),
    ("core.close",),
    ("core.objects", "core.world"),
    ("core.key_frames",),
    ("core.pipeline",),
    ("core.reporting",),
    ("detector",),
    ("__init__", "io"),
    ("evaluation",),
    ("cli", "ros"),
    ("__main__",),
]
LAYER_OF = {part: number for number, layer in enumerate(LAYERS) for part in layer}
OFFLINE_LIBRARIES = {"av", "dask", "distributed", "jinja2", "matplotlib", "networkx", "rich", "rosbags"}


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
    return part == other or LAYER_OF[other] < LAYER_OF[part]


def test_no_part_imports_one_above_or_beside_it():
    ours = [(path, part, name) for path, part, name in imports() if name.startswith("moving_bg_ros.")]
    assert len(ours) > 50
    assert [(str(path), name) for path, part, name in ours if not may_import(part, part_of(name.split(".")[1:]))] == []


def test_no_modules_import_each_other_in_a_circle():
    modules = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    needs = {path: set() for path in modules.values()}
    for path, _, name in imports():
        module = name.rpartition(".")[0]
        needs[path] |= {modules.get(name) or modules.get(module) or modules.get(f"{module}.__init__")} - {None}
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(modules)


def test_the_top_level_holds_only_the_api():
    assert {path.name for path in PACKAGE.glob("*.py")} == {"__init__.py", "__main__.py", "detector.py"}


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
