"""Gathers what the report shows, and fills page.html with it."""

from __future__ import annotations

import base64
import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ...core.clock import Clock
from ...core.results import State
from ...io.errors import InputError
from ...io.recordings.recording import RecordedFrame, UnreadableFrame
from ...io.results.folder import Record, ResultFolder, Run
from ...io.text_files import write_whole
from ..scoring import Scores, figure_text
from . import charts, worst_frames
from .plan import plan

_MOST_REASONS = 10
_EVENT_COLUMNS = ("event", "start_s", "end_s", "most_objects")


@dataclass(frozen=True)
class Evaluation:
    """The scores, and the recording's frames if they are still to be had."""

    scores: Scores
    frames: Iterable[RecordedFrame | UnreadableFrame] = ()


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b'content="moving-bg report"' in file.read(1024)


def write_report(path: Path, folder: ResultFolder, evaluation: Evaluation | None = None) -> None:
    run, tracks = folder.read_run(), folder.read_tracks()
    text = _template().render(
        run=run,
        name=Path(run.input).name,
        **_overview(folder, run, tracks),
        events=[[event.get(name, "") for name in _EVENT_COLUMNS] for event in folder.read_events()],
        **_accuracy(folder, evaluation) if evaluation else {},
        tracks=[(track, folder.track_picture_file(track["first_frame"], track["id"]).read_bytes()) for track in tracks],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, text)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(base64=lambda data: base64.b64encode(data).decode(), figure=figure_text)
    return environment.get_template("page.html")


def _overview(folder: ResultFolder, run: Run, tracks: list[Record]) -> dict[str, Any]:
    frames, flight, times_s = [], [], []
    for each in folder.read_frames():
        frames.append((each["state"], each["reason"], len(each["detections"])))
        times_s.append(each.get("time_s", 0.0))
        if each.get("camera_latitude") is not None:
            flight.append((each["camera_latitude"], each["camera_longitude"]))
    mapped = [each for each in tracks if each.get("path")]
    milliseconds = folder.read_milliseconds()[: len(frames)]
    if not frames or not milliseconds:
        raise InputError(f"{folder.path} holds no frames to report on: {run.cause}")
    states, objects = [state for state, _, _ in frames], [count for _, _, count in frames]
    reasons = Counter((state, reason) for state, reason, _ in frames if state != State.OK)
    return {
        "headline": {
            "frames": len(frames),
            "ok or degraded": f"{np.mean([State(each).can_see for each in states]):.1%}",
            "objects a frame": f"{np.mean(objects):.2f}",
            "median processing time": f"{np.median(milliseconds):.1f} ms",
            "99th percentile": f"{np.percentile(milliseconds, 99):.1f} ms",
        },
        "timeline": charts.timeline(
            times_s if run.format_version > 1 else _times_s(folder, run), states, objects, milliseconds
        ),
        "reasons": [(*why, count) for why, count in reasons.most_common(_MOST_REASONS)],
        "plan": plan(flight, mapped) if flight or mapped else None,
        "mapped": mapped,
    }


def _times_s(folder: ResultFolder, run: Run) -> list[float]:
    """Each frame's, from the recording's start, in format 1. That has only stamps, which may be missing or broken."""
    clock = Clock()
    steps_s = [clock.tick(each["stamp"]).step_s for each in folder.read_frames()]
    return list(itertools.accumulate(steps_s[1:], initial=run.request.get("start_s", 0.0)))


def _accuracy(folder: ResultFolder, evaluation: Evaluation) -> dict[str, Any]:
    worst = worst_frames.worst_frames(evaluation.scores)
    jpegs = dict(worst_frames.pictures({each.number for each in worst}, folder, evaluation.scores, evaluation.frames))
    return {
        "scores": evaluation.scores,
        "precision_and_recall": charts.precision_and_recall(evaluation.scores),
        "pcc_curve": charts.pcc_curve(evaluation.scores),
        "worst": [(each, jpegs[each.number]) for each in worst],
        "colours": worst_frames.COLOURS,
    }
