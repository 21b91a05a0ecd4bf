"""The report's sections."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from string import Template

import numpy as np

from ...core.clock import Clock
from ...io.errors import InputError
from ...io.recordings.recording import RecordedFrame, UnreadableFrame
from ...io.results.folder import ResultFolder, Run
from ...io.text_files import write_whole
from ...results import State
from ..labels import Labels
from ..scoring import Scores, figure_text
from . import charts, worst_frames
from .markup import Html, figure, joined, table, tag

_MOST_REASONS = 10


@dataclass(frozen=True)
class Evaluation:
    """Labels, the scores against them, and the recording's frames if they are still to be had."""

    labels: Labels
    scores: Scores
    frames: Iterable[RecordedFrame | UnreadableFrame] = ()


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b'content="moving-bg report"' in file.read(1024)


def write_report(path: Path, folder: ResultFolder, judged: Evaluation | None = None) -> None:
    run = folder.read_run()
    sections = [*_heading(run), *_timeline(folder, run), *_events(folder)]
    if judged is not None:
        sections += [*_accuracy(judged.scores), *_worst_frames(folder, judged)]
    sections += [*_tracks(folder), *_settings(run)]
    page = Template(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    text = page.substitute(title=joined([_title(run)]), body="\n".join(sections))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, text)


def _title(run: Run) -> str:
    return f"What moves in {Path(run.input).name}"


def _heading(run: Run) -> Iterator[Html]:
    yield tag("h1", _title(run))
    yield tag("p", run.input, f", topic {run.topic}" if run.topic else "", class_="quiet")
    if not run.complete:
        yield tag("p", tag("b", "These results are incomplete: "), run.cause, class_="warning")
    yield from _warnings(run.warnings)


def _warnings(warnings: list[str]) -> Iterator[Html]:
    return (tag("p", each, class_="warning") for each in warnings)


def _timeline(folder: ResultFolder, run: Run) -> Iterator[Html]:
    frames = [(each["state"], each["reason"], len(each["detections"])) for each in folder.read_frames()]
    milliseconds = folder.read_milliseconds()[: len(frames)]
    if not frames or not milliseconds:
        raise InputError(f"{folder.path} holds no frames to report on: {run.cause}")
    states, objects = [state for state, _, _ in frames], [count for _, _, count in frames]
    headline = {
        "frames": len(frames),
        "ok or degraded": f"{np.mean([State(each).can_see for each in states]):.1%}",
        "objects a frame": f"{np.mean(objects):.2f}",
        "median processing time": f"{np.median(milliseconds):.1f} ms",
        "99th percentile": f"{np.percentile(milliseconds, 99):.1f} ms",
    }
    yield tag(
        "div", *(tag("div", tag("b", value), tag("span", name)) for name, value in headline.items()), class_="headline"
    )
    yield tag("h2", "Timeline")
    yield figure(
        charts.timeline(_seconds(folder, run), states, objects, milliseconds),
        "svg+xml",
        "State, objects and processing time, by the second",
    )
    reasons = Counter((state, reason) for state, reason, _ in frames if state != State.OK)
    if reasons:
        yield table(
            [("state", "reason", "frames"), *((*why, count) for why, count in reasons.most_common(_MOST_REASONS))]
        )


def _seconds(folder: ResultFolder, run: Run) -> list[float]:
    """Each frame's, from the recording's start. Format 1 has only stamps, which may be missing or broken."""
    if run.format_version > 1:
        return [each["time_s"] for each in folder.read_frames()]
    clock = Clock()
    steps_s = [clock.tick(each["stamp"]).step_s for each in folder.read_frames()]
    return list(itertools.accumulate(steps_s[1:], initial=run.request.get("start_s", 0.0)))


def _events(folder: ResultFolder) -> Iterator[Html]:
    if events := folder.read_events():
        columns = {"event": "event", "start_s": "from, s", "end_s": "to, s", "most_objects": "objects at most"}
        yield tag("h2", f"Events ({len(events)})")
        yield table([list(columns.values()), *([each.get(name, "") for name in columns] for each in events)], "figures")


def _accuracy(scores: Scores) -> Iterator[Html]:
    yield tag("h2", "Accuracy")
    yield tag("p", scores.caption, class_="quiet")
    yield from _warnings(scores.notes)
    yield from (table(rows, "figures") for rows in (scores.table(), scores.identity_table()) if rows)
    per_frame, curve = "Precision and recall in each frame", "PCC against the overlap threshold"
    yield tag(
        "div",
        figure(charts.precision_and_recall(scores), "svg+xml", per_frame, per_frame, "; gaps have nothing to count."),
        figure(charts.pcc_curve(scores), "svg+xml", curve, curve, ": tp / (tp + fp + fn), over boxes."),
        class_="charts",
    )


def _worst_frames(folder: ResultFolder, judged: Evaluation) -> Iterator[Html]:
    yield tag("h2", "Worst frames")
    worst = worst_frames.worst_frames(judged.scores)
    if not worst:
        yield tag("p", "No frame that the detector could see has a mistake.")
        return
    keys = worst_frames.COLOURS.items()
    yield tag("p", *(tag("span", kind, class_="key", style=f"border-color: rgb{bgr[::-1]}") for kind, bgr in keys))
    pictures = dict(worst_frames.pictures({each.number for each in worst}, folder, judged.labels, judged.frames))
    figures = []
    for each in worst:
        name, counts = f"frame {each.number}", each.finest
        caption = f" precision {figure_text(counts.precision)}, recall {figure_text(counts.recall)}"
        figures.append(figure(pictures[each.number], "jpeg", name, tag("b", name), caption))
    yield tag("div", *figures, class_="frames")


def _tracks(folder: ResultFolder) -> Iterator[Html]:
    figures = []
    for track in folder.read_tracks():
        name, picture = f"track {track['id']}", folder.track_picture_file(track["first_frame"], track["id"])
        caption = tag("div", f"frames {track['first_frame']} to {track['last_frame']}")
        if "start_s" in track:
            caption = joined([tag("div", f"{track['start_s']:.1f} to {track['end_s']:.1f} s"), caption])
        figures.append(
            figure(picture.read_bytes(), "jpeg", name, tag("b", name), f" score {track['score']:.2f}", caption)
        )
    yield tag("h2", f"Tracks ({len(figures)})")
    yield tag("div", *figures, class_="tracks")


def _settings(run: Run) -> Iterator[Html]:
    yield tag("h2", "Settings")
    yield table([("setting", "value"), *run.request.get("settings", {}).items()])
