"""The report's plots, as SVG. No text of the user's goes into them."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...core.results import State
from ..metrics import OVERLAPS
from ..scoring import Scores

_BLUE, _ORANGE = "#0072b2", "#d55e00"
_STATE_COLOURS = {State.LOST: _ORANGE, State.DEGRADED: "#e69f00", State.WARMING_UP: "#8a94a0", State.OK: "#009e73"}
_MOST_POINTS = 2000  # more than a page is wide


def timeline(
    times_s: Sequence[float], states: Sequence[str], objects: Sequence[int], milliseconds: Sequence[float]
) -> bytes:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    state_axes, object_axes, time_axes = figure.subplots(3, sharex=True)
    named, times = np.array(states), np.maximum.accumulate(times_s)
    mean_step_s = max((times[-1] - times[0]) / max(len(times) - 1, 1), 1e-3)
    times = np.append(times, times[-1] + mean_step_s)  # where the last frame ends
    for row, (state, colour) in enumerate(_STATE_COLOURS.items()):
        present, edges = _peaks(named == state.value, times)
        state_axes.stairs(row - 0.35 + 0.7 * present, edges, baseline=row - 0.35, fill=True, color=colour)
        # A hairline too, or one frame among thousands would not show.
        state_axes.vlines(edges[:-1][np.diff(present, prepend=0) > 0], row - 0.35, row + 0.35, colour, lw=1.2)
    state_axes.set_yticks(range(len(_STATE_COLOURS)), [state.value for state in _STATE_COLOURS])
    object_axes.stairs(*_peaks(objects, times), fill=True, color=_BLUE, alpha=0.75)
    object_axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    object_axes.set_ylim(0, max(objects) * 1.05 + 0.5)
    time_axes.stairs(*_peaks(milliseconds, times), color=_BLUE, baseline=None)
    time_axes.set(xlabel="seconds from the recording's start", xlim=times[[0, -1]], ylim=(0, None))
    time_axes.ticklabel_format(axis="x", useOffset=False)
    for axes, name in ((state_axes, "state"), (object_axes, "objects"), (time_axes, "processing, ms")):
        _style(axes, name)
    figure.align_ylabels()
    return svg_of(figure)


def _peaks(values: Sequence[float] | np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Steps and their edges. A long run is drawn by each stretch's highest value, so no single event is lost."""
    starts = np.arange(0, len(values), -(-len(values) // _MOST_POINTS))
    return np.maximum.reduceat(np.asarray(values, float), starts), times[np.append(starts, len(values))]


def precision_and_recall(scores: Scores) -> bytes:
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes, numbers = figure.subplots(), [each.number for each in scores.frames]
    for name, colour in (("precision", _BLUE), ("recall", _ORANGE)):
        values = [getattr(each.finest, name) for each in scores.frames]
        axes.plot(numbers, values, ".-", color=colour, label=name, lw=1, ms=2, rasterized=len(numbers) > _MOST_POINTS)
    axes.set(xlabel="frame", ylim=(-0.02, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncol=2, frameon=False, borderpad=0)
    _style(axes, "of boxes" if scores.pixels is None else "of pixels")
    return svg_of(figure)


def pcc_curve(scores: Scores) -> bytes:
    figure = Figure(figsize=(4, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.axvline(scores.iou, color="#8a94a0", lw=1, ls=":")
    axes.plot(OVERLAPS, [each.pcc for each in scores.by_overlap], ".-", color=_BLUE)
    axes.set(xlabel="overlap threshold (IoU)", xlim=(0, 1), ylim=(-0.02, 1.02))
    _style(axes, "PCC")
    return svg_of(figure)


def _style(axes: Axes, label: str) -> None:
    axes.set_ylabel(label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e7eb")
    axes.set_axisbelow(True)


def svg_of(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
