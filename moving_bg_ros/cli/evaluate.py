"""`moving-bg evaluate`"""

from __future__ import annotations

import json
from argparse import Namespace

from ..evaluation.labels import read_labels
from ..evaluation.metrics import OVERLAPS
from ..evaluation.scoring import Scores, figure_text, score
from ..io.results.folder import ResultFolder
from .exits import ExitCode, print_problem


def run(arguments: Namespace) -> ExitCode:
    scores = score(ResultFolder(arguments.results), read_labels(arguments.truth), *arguments.frames)
    for note in scores.notes:
        print_problem(note, "warning")
    print(json.dumps(scores.as_json(), indent=2) if arguments.json else as_text(scores))
    return ExitCode.DONE


def as_text(scores: Scores) -> str:
    curve = [
        ("overlap threshold", *(f"{overlap:.1f}" for overlap in OVERLAPS[1::2])),
        ("PCC", *(figure_text(counts.pcc) for counts in scores.by_overlap[1::2])),
    ]
    return "\n\n".join([scores.caption, *map(_aligned, filter(None, [scores.table(), scores.identity_table(), curve]))])


def _aligned(rows: list[tuple[str, ...]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows)
