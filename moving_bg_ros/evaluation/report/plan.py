"""The flight and the tracks from above, as SVG. It has no map behind it, so it needs no network."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ...io.earth import Earth
from ...io.results.folder import Record
from .charts import svg_of

_FLIGHT_COLOUR, _TRACK_COLOURS = "#1f2933", ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_MOST_FLIGHT_POINTS, _MOST_DRAWN_AS_LINES, _MOST_NAMED = 3000, 20_000, 30
_CLOSER = 3.0  # The tracks get a panel of their own if the whole is this many times larger.
_LEAST_SPAN_M = 10.0


def plan(flight: Sequence[Sequence[float]], tracks: Sequence[Record]) -> bytes:
    """`flight` has the camera's latitudes and longitudes, and each track has a path. Either may be empty."""
    earth = Earth(*(flight[0] if flight else tracks[0]["path"][0][1:]))
    route = earth.points([*flight[:: len(flight) // _MOST_FLIGHT_POINTS + 1], *flight[-1:]])
    tracks = sorted(tracks, key=lambda each: -each["distance_m"])
    lines = [earth.points(np.array(each["path"])[:, 1:]) for each in tracks]
    views = [np.concatenate([route, *lines])]
    if lines and _span_m(views[0]) > _CLOSER * _span_m(np.concatenate(lines)):
        views.append(np.concatenate(lines))
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    for axes, shown in zip(figure.subplots(1, len(views), squeeze=False)[0], views, strict=True):
        _draw(axes, route, lines, [each["id"] for each in tracks[:_MOST_NAMED]] if shown is views[-1] else [])
        _frame(axes, shown, shape=2 / len(views))
    return svg_of(figure)


def _span_m(points: np.ndarray) -> float:
    return max(float(np.ptp(points, axis=0).max()), _LEAST_SPAN_M)


def _draw(axes: Axes, route: np.ndarray, lines: list[np.ndarray], names: list[int]) -> None:
    colours = [_TRACK_COLOURS[index % len(_TRACK_COLOURS)] for index in range(len(lines))]
    as_picture = sum(map(len, lines)) > _MOST_DRAWN_AS_LINES
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=1.6, rasterized=as_picture))
    ends = np.reshape([each[-1] for each in lines], (-1, 2))
    axes.scatter(ends[:, 0], ends[:, 1], s=14, c=colours, rasterized=as_picture)
    for name, line, colour in zip(names, lines, colours, strict=False):
        axes.annotate(str(name), line[-1], (4, 4), textcoords="offset points", color=colour, size=9)
    axes.plot(*route.T, "--", color=_FLIGHT_COLOUR, lw=1.2, marker="D", ms=5, markevery=[-1] if len(route) else None)


def _frame(axes: Axes, shown: np.ndarray, shape: float) -> None:
    """North is up, and a metre is as long across as it is up."""
    middle, (across, up) = (shown.min(axis=0) + shown.max(axis=0)) / 2, np.ptp(shown, axis=0)
    half = 0.65 * max(across / shape, up, _LEAST_SPAN_M) * np.array([shape, 1])
    (left, bottom), (right, top) = middle - half, middle + half
    axes.set(xlim=(left, right), ylim=(bottom, top), xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_color("#d9dee4")
    bar_m, x, y = scale_bar_m(right - left), left + 0.08 * half[1], bottom + 0.08 * half[1]
    axes.plot([x, x + bar_m], [y, y], color=_FLIGHT_COLOUR, lw=3, solid_capstyle="butt")
    length = f"{bar_m:g} m" if bar_m < 1000 else f"{bar_m / 1000:g} km"
    axes.annotate(length, (x + bar_m / 2, y), (0, 5), textcoords="offset points", ha="center")
    axes.annotate("N", (0.96, 0.96), (0.96, 0.85), "axes fraction", ha="center", arrowprops={"arrowstyle": "->"})


def scale_bar_m(width_m: float) -> float:
    """A round length, of at most a quarter of the width."""
    power = 10 ** math.floor(math.log10(width_m / 4))
    return max(each * power for each in (1, 2, 5) if each * power <= width_m / 4 * (1 + 1e-9))
