"""Several runs, on one sequence or several: which results go with which labels, and the table of their scores."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..io.errors import InputError
from ..io.results.folder import Record, ResultFolder
from .labels import is_sequence, read_labels, sequence_name, sequences_in
from .scoring import Scores, figure_text, pooled

TOTAL = "all"


@dataclass(frozen=True)
class Pair:
    run: str  # what the results of one setting have in common: their path, with * for the sequence
    sequence: str
    results: Path
    labels: Path


@dataclass(frozen=True)
class Row:
    run: str
    sequence: str
    scores: Scores

    def as_json(self) -> Record:
        return {"run": self.run, "sequence": self.sequence} | self.scores.as_json()


def results_in(path: Path, depth: int = 2) -> list[Path]:
    """The folder itself if `detect` wrote it, and else those inside."""
    if ResultFolder(path).run_file.is_file():
        return [path]
    inner = sorted(each for each in path.glob("*") if each.is_dir()) if depth else []
    return [found for each in inner for found in results_in(each, depth - 1)]


def pair_up(results: list[Path], truths: list[Path]) -> tuple[list[Pair], list[str]]:
    """The pairs, and what the user should know. Where there is a choice, results get the labels of their own name."""
    folders = list(dict.fromkeys(found for path in results for found in results_in(path) or [path]))
    labels = list(dict.fromkeys(found for path in truths for found in _labels_in(path)))
    names = {folder: _names_of(folder) for folder in folders}
    by_name = defaultdict(list)
    for path in labels:
        by_name[sequence_name(path)].append(path)
    chosen = {folder: _choice(folder, names[folder], by_name) for folder in folders}
    one_recording = len({each[0] for each in names.values()}) == 1
    if labels == truths[:1] and (one_recording or not any(chosen.values())):
        pairs = [Pair(str(each), sequence_name(labels[0]), each, labels[0]) for each in folders]
        return pairs, [] if one_recording else [f"{labels[0]} is used for the results of different recordings"]
    if not any(chosen.values()) and (folders, labels) == (results, truths) and len(folders) == len(labels):
        return [Pair("*", str(path), each, path) for each, path in zip(folders, labels, strict=True)], []
    unpaired = [f"no labels are named {names[each][0]}, so {each} is left out" for each in folders if not chosen[each]]
    if len(unpaired) == len(folders):
        raise InputError(f"no labels in {truths[0]} are named like a recording, such as {names[folders[0]][0]}")
    return [_named_pair(folder, path) for folder, path in chosen.items() if path], unpaired


def _labels_in(path: Path) -> list[Path]:
    if is_sequence(path):
        return [path]
    if not (found := sequences_in(path)):
        read_labels(path)  # to raise its error, which says what is expected
    return found


def _names_of(folder: Path) -> list[str]:
    """That its labels may have, the likeliest first."""
    recording = Path(ResultFolder(folder).read_run().input)
    return [sequence_name(recording), recording.name, folder.resolve().name, recording.parent.name]


def _choice(folder: Path, names: list[str], by_name: dict[str, list[Path]]) -> Path | None:
    first, *others = next((by_name[name] for name in names if name in by_name), [None])
    if others:
        raise InputError(f"both {first} and {others[0]} could be the labels of {folder}; name only one")
    return first


def _named_pair(folder: Path, labels: Path) -> Pair:
    name, text = sequence_name(labels), str(folder)
    places = list(re.finditer(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", text))
    if not places:
        return Pair(os.path.join(os.path.dirname(text), "*"), name, folder, labels)
    return Pair(f"{text[: places[-1].start()]}*{text[places[-1].end() :]}", name, folder, labels)


def with_totals(scored: list[tuple[Pair, Scores | None]]) -> tuple[list[Row], list[str]]:
    """The rows, and what the user should know. A run of several sequences gets a total, unless one of them failed."""
    runs = defaultdict(list)
    for pair, scores in scored:
        runs[pair.run].append((pair, scores))
    rows, judged = [], set()
    for run, members in runs.items():
        good = [(pair, scores) for pair, scores in members if scores is not None]
        is_one_run = len({pair.labels for pair, _ in members}) == len(members)
        rows += [Row(run if is_one_run else str(pair.results), pair.sequence, scores) for pair, scores in good]
        if is_one_run and len(good) == len(members):
            judged.add(frozenset((pair.labels, scores.span, len(scores.frames)) for pair, scores in good))
            rows += [Row(run, TOTAL, pooled([scores for _, scores in good]))] if len(good) > 1 else []
    return rows, ["the runs were not all judged on the same frames"] if len(judged) > 1 else []


def table(rows: list[Row]) -> list[tuple[str, ...]]:
    """With a heading row. A column that no row has a figure for is left out."""
    heading = ("run", "sequence", "frames", "pixel F", "precision", "recall", "F1", "IDF1", "id switches", "ms a frame")
    columns = zip(heading, *map(_cells, rows), strict=True)
    return list(zip(*(column for column in columns if any(column[1:])), strict=True))


def _cells(row: Row) -> tuple[str, ...]:
    scores = row.scores
    pixels, boxes, tracks = scores.pixels, scores.boxes, scores.tracks
    return (
        row.run,
        row.sequence,
        str(len(scores.frames)),
        figure_text(pixels.f) if pixels else "",
        *map(figure_text, (boxes.precision, boxes.recall, boxes.f)),
        *((figure_text(tracks.f), str(scores.id_switches)) if tracks else ("", "")),
        f"{scores.mean_ms:.1f}",
    )
