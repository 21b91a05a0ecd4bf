"""Every command and option. Each command is the `run` of the module of its name."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ..core.settings import SPECS
from ..io.recordings.selection import NO_TELEMETRY
from ..io.recordings.sources import source_of, without_secrets
from ..io.telemetry.csv_file import time_of
from ..io.version import version
from .scoring_arguments import evaluate_arguments, report_arguments

DEFAULT_OUT = Path("moving-bg-results")
_LONGEST_S = 1e9
_INPUT_HELP = (
    "a bag, a video or a folder of images; or, until Ctrl-C, a URL, an .sdp file, a camera device, a pipe or -"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse repeats what it cannot place, which may be a URL with a password."""
        super().error(without_secrets(message))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="moving-bg",
        description="Finds what moves in the recordings of a camera that is itself moving.",
        epilog="Exit codes: 0 done; 1 bad input or incomplete results; 2 wrong command or setting; 130 interrupted.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version()}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_arguments, summary in (
        ("detect", _detect, "find what moves in bags, videos, image folders or a live stream"),
        ("evaluate", evaluate_arguments, "score one run or several against labels"),
        ("report", report_arguments, "write one HTML page about results"),
        ("demo", _demo, "run a synthetic fly-over to an overlay video and a report"),
        ("compile", _settings, "fill the kernel cache for every preset, or for the settings that are given"),
    ):
        add_arguments(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    return parser


def _detect(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT [INPUT ...] [options]"
    parser.add_argument("inputs", nargs="+", type=source_of, metavar="INPUT", help=_INPUT_HELP)
    add = parser.add_argument_group("what to read").add_argument
    add("--topic", help="a bag's image topic, if it has several")
    add("--camera-info", metavar="FILE|TOPIC", help="ROS's calibration file, or a bag's CameraInfo topic")
    add("--world-frame", metavar="FRAME", help="a frame of a bag's tf with z up, such as odom; gives objects in metres")
    add("--ground-frame", metavar="FRAME", help="the ground is level, through its origin (default: the world frame)")
    add("--depth-topic", metavar="TOPIC", help="a bag's depth images, which must be registered to its images")
    add("--pose-topic", metavar="TOPIC", help="a bag's PoseStamped or Odometry of the body, where tf lacks that")
    add("--fix-topic", metavar="TOPIC", help="a bag's NavSatFix; gives latitudes and longitudes")
    add("--start", type=_seconds, default=0.0, metavar="S", help="skip this many seconds")
    add("--duration", type=_positive, metavar="S", help="stop after this many seconds")
    add("--fps", type=_positive, help="of an image folder or a bare stream, which else gets no velocities")
    add("--timeout", type=_positive, metavar="S", help="try a stream that has dropped out for this long (default: 10)")
    _flight(parser)
    add = parser.add_argument_group("what to write").add_argument
    add("--out", type=Path, metavar="DIR", help=f"default: {DEFAULT_OUT}/NAME; several inputs get a subfolder each")
    add("--overlay", action="store_true", help="also write overlay.mp4, with masks, boxes and trails")
    add("--clips", action="store_true", help="also write a video of each event, with 2 s before and after")
    add("--no-masks", dest="masks", action="store_false", help="leave out the mask of each frame")
    add("--bag", action="store_true", help="also write a ROS 2 bag of the node's topics")
    add("--overwrite", action="store_true", help="replace results that are there")
    add = parser.add_argument_group("many recordings").add_mutually_exclusive_group().add_argument
    add("--jobs", type=_count, default=1, metavar="N", help="recordings to work on at once (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="work on this Dask cluster, which must see the same files")
    _settings(parser)


def _flight(parser: argparse.ArgumentParser) -> None:
    about = (
        "DJI's subtitles and KLV are found by themselves. What they lack is worked out once the drone has travelled."
    )
    add = parser.add_argument_group("a flight's telemetry", about).add_argument
    add("--telemetry", type=_telemetry, metavar="FILE", help=f"DJI's .srt or a CSV; or {NO_TELEMETRY}, for no map")
    add("--video-start", type=_time, metavar="TIME", help="by the telemetry's clock: seconds, or an ISO date and time")
    add(
        "--heading",
        type=_within(-360, 360),
        metavar="DEG",
        help="the camera's at the first frame, clockwise from north",
    )
    add("--pitch", type=_within(-180, 90), metavar="DEG", help="the camera's at the first frame; -90 is straight down")
    add("--height", type=_within(0.5, 30_000), metavar="M", help="above the ground in view, at the first frame")
    add("--fov", type=_within(0.01, 170), metavar="DEG", help="the field of view across the picture's long side")
    add(
        "--mount-pitch",
        type=_within(-180, 90),
        metavar="DEG",
        help="of a fixed camera, if the logged angles are the aircraft's",
    )


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("moving-bg-demo"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--overwrite", action="store_true", help="replace results that are there")
    _settings(parser)


def _settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings", "Options apply on top of the file, and that on top of the preset.")
    group.add_argument("--settings", "--params-file", type=Path, metavar="YAML", help="the node's parameter file")
    for name, spec in SPECS.items():
        flags = dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"])
        choices = f" One of {', '.join(spec.choices)}." if spec.choices else ""
        default = "" if spec.default == "" else f" (default: {str(spec.default).lower()})"
        metavar = {bool: "true|false", int: "N", float: "X"}.get(spec.type, "NAME" if spec.choices else "FILE")
        action = group.add_argument(*flags, metavar=metavar, help=f"{spec.help}{choices}{default}".replace("%", "%%"))
        action.option_strings = action.option_strings[:1]  # The parameter's own spelling works, but is not listed.
        if spec.type is bool:
            action.nargs, action.const = "?", "true"


def _seconds(text: str) -> float:
    return _within(0, _LONGEST_S)(text)


def _positive(text: str) -> float:
    if _seconds(text) < 1e-6:
        raise argparse.ArgumentTypeError("must be more than 0")
    return float(text)


def _within(lowest: float, highest: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        with suppress(ValueError):
            if lowest <= float(text) <= highest:
                return float(text)
        raise argparse.ArgumentTypeError(f"expected a number from {lowest:g} to {highest:g}, not {text!r}")

    return number


def _telemetry(text: str) -> str:
    """Absolute, as an input is."""
    return text if text == NO_TELEMETRY else os.path.abspath(text)


def _time(text: str) -> str:
    try:
        time_of(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected seconds, or a time like 2026-05-04T10:00:00Z, not {text!r}"
        ) from None
    return text


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)
