"""The options of `evaluate` and `report`."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress
from pathlib import Path

from ..evaluation.metrics import STANDARD_OVERLAP

_LABELS_HELP = "a sequence's folder, a gt.txt, or CVAT's zip"
_SEVERAL_LABELS_HELP = f"{_LABELS_HELP}; or several, or a data set's folder, named like the recordings"


def evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RESULTS [RESULTS ...] --truth LABELS [LABELS ...] [options]"
    add = parser.add_argument
    add("results", type=Path, nargs="*", metavar="RESULTS", help="folders that `detect` wrote, or folders of those")
    add("--truth", type=Path, nargs="+", action="extend", required=True, metavar="LABELS", help=_SEVERAL_LABELS_HELP)
    _what_to_judge(parser)
    add("--json", action="store_true", help="print JSON instead of a table")


def report_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=Path, metavar="RESULTS", help="a folder that `detect` wrote")
    add("--truth", type=Path, metavar="LABELS", help=_LABELS_HELP)
    _what_to_judge(parser)
    add("--out", type=Path, metavar="FILE", help="default: report.html in RESULTS")
    add("--overwrite", action="store_true", help="replace FILE even if it is not a report")


def _what_to_judge(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--frames", type=_frames, default=(1, None), metavar="FIRST-LAST", help="of the labels, e.g. 6-100 or 6-")
    add(
        "--iou", type=_iou, default=STANDARD_OVERLAP, metavar="X", help="at which a box is a hit (default: %(default)s)"
    )


def _iou(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number above 0 and up to 1, such as 0.3, not {text!r}")


def _frames(text: str) -> tuple[int, int | None]:
    match = re.fullmatch(r"([1-9]\d*)-([1-9]\d*)?", text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise argparse.ArgumentTypeError(f"expected a range of frames such as 6-100 or 6-, not {text!r}")
    return int(match[1]), int(match[2]) if match[2] else None
