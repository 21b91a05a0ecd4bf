"""The options of `evaluate` and `report`."""

from __future__ import annotations

import argparse
import re
from pathlib import Path


def evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    _results_and_labels(parser, labels_required=True)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def report_arguments(parser: argparse.ArgumentParser) -> None:
    _results_and_labels(parser, labels_required=False)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: report.html in RESULTS")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE even if it is not a report")


def _results_and_labels(parser: argparse.ArgumentParser, labels_required: bool) -> None:
    add = parser.add_argument
    add("results", type=Path, metavar="RESULTS", help="a folder that `detect` wrote")
    add("--truth", type=Path, required=labels_required, metavar="LABELS", help="one sequence's folder, or a gt.txt")
    add("--frames", type=_frames, default=(1, None), metavar="FIRST-LAST", help="judge only these, e.g. 6-100 or 6-")


def _frames(text: str) -> tuple[int, int | None]:
    match = re.fullmatch(r"([1-9]\d*)-([1-9]\d*)?", text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise argparse.ArgumentTypeError(f"expected a range of frames such as 6-100 or 6-, not {text!r}")
    return int(match[1]), int(match[2]) if match[2] else None
