"""`moving-bg evaluate`"""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path

from ..evaluation.comparison import Pair, pair_up, results_in, table, with_totals
from ..evaluation.labels import read_labels
from ..evaluation.metrics import OVERLAPS
from ..evaluation.scoring import Scores, figure_text, score
from ..io.errors import InputError
from ..io.results.folder import ResultFolder
from .exits import ExitCode, UsageError, print_problem


def run(arguments: Namespace) -> ExitCode:
    results, truths = _results_and_truths(arguments)
    pairs, notes = pair_up(results, truths)
    _warn(notes)
    if len(results) == len(pairs) == 1 and pairs[0].results == results[0]:
        scores = _score(pairs[0], arguments)
        _warn(scores.notes)
        print(json.dumps(scores.as_json(), indent=2) if arguments.json else as_text(scores))
        return ExitCode.DONE
    scored = [(pair, _score_or_tell(pair, arguments)) for pair in pairs]
    rows, notes = with_totals(scored)
    _warn(notes)
    if arguments.json:
        print(json.dumps([row.as_json() for row in rows], indent=2))
    elif rows:
        print(f"Precision, recall and F1 are of boxes, at IoU {arguments.iou:g}.\n\n{_aligned(table(rows), names=2)}")
    return ExitCode.DONE if all(scores for _, scores in scored) else ExitCode.FAILED


def _results_and_truths(arguments: Namespace) -> tuple[list[Path], list[Path]]:
    """In `--truth LABELS RESULTS`, argparse takes both for labels."""
    results = arguments.results or [each for each in arguments.truth[1:] if results_in(each)] or arguments.truth[1:]
    if not results:
        raise UsageError("name the RESULTS to judge, which are folders that `detect` wrote")
    return results, [arguments.truth[0], *(each for each in arguments.truth[1:] if each not in results)]


def _score(pair: Pair, arguments: Namespace) -> Scores:
    first, last = arguments.frames
    return score(ResultFolder(pair.results), read_labels(pair.labels), first, last, arguments.iou)


def _score_or_tell(pair: Pair, arguments: Namespace) -> Scores | None:
    """One that fails does not stop the rest."""
    try:
        scores = _score(pair, arguments)
    except (InputError, OSError) as error:
        print_problem(f"{pair.results}: {error}")
        return None
    _warn([f"{pair.results}: {note}" for note in scores.notes])
    return scores


def _warn(notes: list[str]) -> None:
    for note in notes:
        print_problem(note, "warning")


def as_text(scores: Scores) -> str:
    curve = [
        ("overlap threshold", *(f"{overlap:.1f}" for overlap in OVERLAPS[1::2])),
        ("PCC", *(figure_text(counts.pcc) for counts in scores.by_overlap[1::2])),
    ]
    return "\n\n".join([scores.caption, *map(_aligned, filter(None, [scores.table(), scores.identity_table(), curve]))])


def _aligned(rows: list[tuple[str, ...]], names: int = 1) -> str:
    """The first columns hold names, and the rest figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([*map(str.ljust, row[:names], widths), *map(str.rjust, row[names:], widths[names:])] for row in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in lines)
