"""Objects from the close look: tracked from key frame to key frame, and followed through the frames between."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import cv2
import numpy as np

from ..arrays import Integers, Mask, Matrix, Table
from ..camera.following import follow
from ..camera.projection import projected
from ..close.bodies import OUTLINE_LOGIT, Body, body_of, with_fitted_boxes
from ..close.framing import KNOWN_LOGIT
from ..close.stage import Request, Seen
from ..compiled.patch import SIDE
from ..frame.feed import Feed
from ..judge.stage import level_of
from ..settings import Settings
from . import kalman
from .objects import Objects, whole_pixels
from .tracks import JUDGED, LOOK_S, MOST_EVIDENCE, Tracker, Tracks

SETTLED_S = 0.25  # A track that is sure, and can be followed, is looked at this seldom.
SCORE = (-0.96, 0.37, 0.47)  # a logit, and its gains by the evidence and the last look; `make calibration` fits them


class JudgedFinder:
    def __init__(self, feed: Feed, settings: Settings, first_id: int, near_area: float) -> None:
        self._feed, self._near_area, bias = feed, near_area, 2 * settings.sensitivity - 1
        self._min_area = settings.min_area * math.prod(feed.scaling.input_shape)
        self.tracker = Tracker(first_id, JUDGED._replace(bias=JUDGED.bias + 2 * bias))
        self._outline = level_of(OUTLINE_LOGIT - bias)
        self._reported: Tracks = self.tracker.awake
        self._bodies: dict[int, Body] = {}  # by id; each counts from its track's middle

    def request(self, frame_from_key: Matrix, elapsed_s: float, ground_error_px: float, only_near: bool) -> Request:
        """Moves the tracks on to a key frame, and says what to look at in it."""
        tracks = self.tracker.awake
        middles = projected(frame_from_key, tracks["middle"]) + tracks["velocity"] * elapsed_s
        inward = np.minimum(middles, self._feed.scaling.input_shape[::-1] - middles) + np.exp(tracks["log_size"]) / 2
        self.tracker.let_go((inward < kalman.LEAST_SIZE_PX / 2).any(axis=1))  # A sliver at most is left in view.
        tracks = self.tracker.awake
        velocities = self._followed(tracks, frame_from_key, elapsed_s)
        tracks["followed"] = followed = ~np.isnan(velocities[:, 0])
        self.tracker.predict(frame_from_key, elapsed_s, ground_error_px, velocities)
        kalman.crop(tracks, self._feed.scaling.input_shape)
        is_sure = (tracks["evidence"] == MOST_EVIDENCE) & (tracks["logit"] > KNOWN_LOGIT)
        is_settled = is_sure & followed & (tracks["unexamined_s"] < SETTLED_S)
        due = (kalman.sizes(tracks) ** 2 > self._near_area) | ~(is_settled | only_near)
        doubt = (3 - 2 * tracks["evidence"] / MOST_EVIDENCE) * (2 - followed)
        return Request(
            kalman.boxes_of(tracks), due * doubt * tracks["unexamined_s"] / LOOK_S, self._near_area * only_near
        )

    def take(self, seen: Seen) -> None:
        found, bodies = with_fitted_boxes(seen.candidates, seen.scene)
        numbers = [(*each.box, each.box_error, *each.velocity, each.velocity_error, each.logit) for each in found]
        rows = np.array(numbers).reshape(-1, 9)
        measured = kalman.measurements(rows[:, :4], rows[:, 4], rows[:, 5:7], rows[:, 7])
        self.tracker.update(measured, rows[:, 8], seen.examined)

        tracks, earlier, self._bodies = self.tracker.awake, self._bodies, {}
        for number, row, (x, y) in zip(*(tracks[name].tolist() for name in ("id", "sighting", "middle")), strict=True):
            if number and row >= 0:
                self._bodies[number] = (bodies.get(row) or body_of(found[row], seen.scene)).moved(-x, -y)
            elif number in earlier:
                self._bodies[number] = earlier[number]
        # One look may miss what is still seen to move.
        shows = tracks["unseen_s"] <= tracks["unexamined_s"] + 1.5 * LOOK_S * tracks["followed"]
        is_sure = (tracks["id"] > 0) & (tracks["evidence"] >= self.tracker.policy.confirm)
        self._reported = tracks[shows & is_sure & (np.exp(tracks["log_size"].sum(axis=1)) >= self._min_area)]

    def objects(self, frame_from_key: Matrix, elapsed_s: float) -> Objects:
        """Those of the last key frame, where they are by now."""
        tracks = self._reported.copy()
        if elapsed_s and len(tracks):
            velocities = self._followed(tracks, frame_from_key, elapsed_s)
            velocities = np.where(np.isnan(velocities), tracks["velocity"], velocities)
            tracks["middle"] = projected(frame_from_key, tracks["middle"]) + velocities * elapsed_s
            tracks["age_s"] += elapsed_s
        xywh = whole_pixels(kalman.boxes_of(tracks), self._feed.scaling.input_shape)
        if not xywh[:, 2:].all():
            tracks, xywh = (each[xywh[:, 2:].all(axis=1)] for each in (tracks, xywh))
        scores = 1 / (1 + np.exp(-SCORE[0] - SCORE[1] * tracks["evidence"] - SCORE[2] * tracks["logit"]))
        return Objects(tracks, xywh, scores, functools.partial(_paint, self._bodies, tracks, xywh, self._outline))

    def _followed(self, tracks: Tracks, frame_from_key: Matrix, elapsed_s: float) -> Table:
        """Their velocities since the key frame; NaN for those that do not clearly move."""
        feed, factor = self._feed, self._feed.scaling.factor
        resting = projected(frame_from_key, tracks["middle"]) - tracks["middle"]
        doubts = 2 * np.sqrt(tracks["velocity_variance"]) + np.hypot(*tracks["velocity"].T)
        guesses = np.column_stack([resting + tracks["velocity"] * elapsed_s, doubts * elapsed_s])
        shifts = follow(kalman.boxes_of(tracks) / factor, resting / factor, guesses / factor, feed.previous, feed.frame)
        return (shifts * factor - resting) / elapsed_s


def _paint(bodies: dict[int, Body], tracks: Tracks, xywh: Integers, outline: float, mask: Mask) -> None:
    for number, middle, box in zip(tracks["id"].tolist(), tracks["middle"].tolist(), xywh.tolist(), strict=True):
        bodies[number].moved(*middle).paint(box, outline, mask)


def moving_levels(of_key: Callable[[], Mask], frame_from_key: Matrix, objects: Objects, factor: float) -> Mask:
    """How surely each pixel of the working size moves: by the judge, or by its track where an object is too small."""
    levels = of_key()
    levels = cv2.warpPerspective(levels, frame_from_key, levels.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    for left, top, width, height, score in np.column_stack([objects.xywh / factor, objects.scores]).tolist():
        if min(width, height) < SIDE:
            part = levels[int(top) : math.ceil(top + height), int(left) : math.ceil(left + width)]
            np.maximum(part, round(255 * score), out=part)
    return levels
