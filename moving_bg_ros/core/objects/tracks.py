"""Follows objects from look to look, adds up the evidence that each is real, and gives them ids.

A track whose evidence is spent sleeps: it is not looked for, but a newcomer that continues it gets its id.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from ...arrays import Flags, Integers, Matrix, Table
from ...overlaps import best_pairs
from . import kalman
from .kalman import States

AGILITY, HIDDEN_AGILITY = 1.0, 0.15  # Over seconds, a walk or a drive is steadier than from look to look.
MOST_MISFIT, MOST_MISFIT_OF_LOST = 10.0, 3.0  # nats, of a match
SENIORITY = 2.0  # nats
LOOK_S = 0.1  # Looks that follow each other more closely say much the same, and count for less.
MISSED_LOGIT = -2.0  # of a look that finds nothing
TRAVEL_LOGIT = 1.2
MOST_EVIDENCE = 8.0
STOPPED_S = 2.0  # What would need longer than this for its own size has stopped.


class Policy(NamedTuple):
    """When tracks are reported, and for how long they are kept."""

    bias: float  # added to each look's logit
    confirm: float  # the evidence that a report needs
    hidden_s: float  # for how long a track outlives its last sighting, if it was under way
    standing_s: float  # and if it had stopped


JUDGED = Policy(bias=-1.0, confirm=3.0, hidden_s=5.0, standing_s=65.0)  # a passing bus; a red light
AS_PUBLISHED = Policy(bias=0.0, confirm=0.0, hidden_s=0.0, standing_s=0.0)

TRACK = np.dtype(
    [
        *kalman.STATE.descr,
        ("evidence", float),  # the sum of its looks' logits; it sleeps at 0
        ("logit", float),  # of its last look
        ("age_s", float),  # since it was first seen
        ("unseen_s", float),
        ("unexamined_s", float),
        ("followed", bool),  # whether its pixels have clearly moved since the last key frame
        ("id", np.int64),  # 0 until it has had enough evidence
        ("sighting", np.int64),  # the row of its measurement in this key frame, or -1
    ],
    align=True,
)
Tracks = np.ndarray


class Tracker:
    def __init__(self, first_id: int, policy: Policy) -> None:
        self.next_id, self._policy = first_id, policy
        self.awake: Tracks = np.empty(0, TRACK)
        self._asleep: Tracks = np.empty(0, TRACK)
        self._ground_error_px_s = 0.0

    def predict(
        self, frame_from_previous: Matrix, step_s: float, ground_error_px: float, velocities: Table | None = None
    ) -> None:
        """`velocities` are what those that are awake are known to have had meanwhile, or NaN."""
        awake, asleep, self._ground_error_px_s = self.awake, self._asleep, ground_error_px / step_s
        velocities = np.full((len(awake), 2), np.nan) if velocities is None else velocities
        agilities = np.where(awake["unseen_s"] > awake["unexamined_s"] + LOOK_S, HIDDEN_AGILITY, AGILITY)
        kalman.predict(awake, frame_from_previous, np.full(len(awake), step_s), agilities, velocities, ground_error_px)
        if len(asleep):
            steps_s, agilities = (
                np.where(asleep["velocity"].any(axis=1), step_s, 0.0),
                np.full(len(asleep), HIDDEN_AGILITY),
            )
            kalman.predict(
                asleep, frame_from_previous, steps_s, agilities, np.full((len(asleep), 2), np.nan), ground_error_px
            )
        for tracks, name in itertools.product((awake, asleep), ("age_s", "unseen_s", "unexamined_s")):
            tracks[name] += step_s

    def update(self, measured: States, logits: np.ndarray, examined: Flags) -> None:
        """`examined` says which of the tracks that are awake would have been seen."""
        old = self.awake
        rows, columns = _match(old, measured, MOST_MISFIT)
        kalman.correct(old, rows, measured, columns)
        old["sighting"], fresh = -1, np.ones(len(measured), bool)
        old["sighting"][rows], fresh[columns] = columns, False

        new = np.zeros(np.count_nonzero(fresh), TRACK)
        new[list(kalman.STATE.names or ())] = measured[fresh]
        new["sighting"], new["unexamined_s"] = np.flatnonzero(fresh), LOOK_S
        tracks = _joined(old, new)
        sighted = tracks["sighting"] >= 0
        examined = sighted | np.append(examined, np.ones(len(new), bool))
        tracks["logit"][examined] = np.append(logits, MISSED_LOGIT)[tracks["sighting"][examined]]
        # One that has gone further than the ground's error explains is likelier to be real.
        way_px = (np.hypot(*tracks["velocity"].T) - self._ground_error_px_s) * np.minimum(tracks["age_s"], 1)
        travelled = (way_px / kalman.sizes(tracks)).clip(0, 1)
        gains = (tracks["logit"] + self._policy.bias + TRAVEL_LOGIT * travelled).clip(
            MISSED_LOGIT, 0.8 * self._policy.confirm or None
        )
        weights = examined * np.sqrt(np.minimum(tracks["unexamined_s"] / LOOK_S, 1))
        tracks["evidence"] = np.minimum(
            tracks["evidence"] + weights * np.where(sighted, gains, MISSED_LOGIT), MOST_EVIDENCE
        )
        tracks["unseen_s"][sighted], tracks["unexamined_s"][examined] = 0, 0
        self._name(tracks)
        self._sort_out(tracks)

    def _name(self, tracks: Tracks) -> None:
        """Those just confirmed get the id of a lost track that they continue, or else the next."""
        (newcomers,) = np.nonzero((tracks["evidence"] >= self._policy.confirm) & (tracks["id"] == 0))
        if not len(newcomers):
            return
        if self._policy.hidden_s:
            for lost in tracks, self._asleep:
                (rivals,) = np.nonzero((lost["id"] > 0) & (lost["sighting"] < 0))
                rows, columns = _match(lost[rivals], tracks[newcomers], MOST_MISFIT_OF_LOST)
                tracks[["id", "age_s"]][newcomers[columns]] = lost[["id", "age_s"]][rivals[rows]]
                lost[["id", "evidence"]][rivals[rows]] = 0
                newcomers = np.delete(newcomers, columns)
        tracks["id"][newcomers] = self.next_id + np.arange(len(newcomers))
        self.next_id += len(newcomers)

    def _sort_out(self, tracks: Tracks) -> None:
        spent = tracks["evidence"] <= 0
        tired = tracks[spent & (tracks["id"] > 0)]
        tired["sighting"] = -1
        sizes = kalman.sizes(tired)
        stands = np.hypot(*tired["velocity"].T) * STOPPED_S < sizes
        # It will have gone some way, in any direction, before it is found again.
        tired["velocity"][stands], tired["middle_variance"][stands] = 0, sizes[stands] ** 2
        tired["velocity_variance"][stands] = (sizes[stands] / LOOK_S) ** 2
        asleep = _joined(self._asleep, tired)
        kept_s = np.where(asleep["velocity"].any(axis=1), self._policy.hidden_s, self._policy.standing_s)
        self.awake, self._asleep = tracks[~spent], asleep[(asleep["id"] > 0) & (asleep["unseen_s"] < kept_s)]


def _joined(first: Tracks, second: Tracks) -> Tracks:
    """As bytes, since numpy is slow to compare records' types."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(TRACK)


def _match(tracks: Tracks, measured: States, most_misfit: float) -> tuple[Integers, Integers]:
    """A track that has no id yet gets only what fits it clearly better."""
    return best_pairs(kalman.costs(tracks, measured, most_misfit) + SENIORITY * (tracks["id"] == 0)[:, None], np.inf)
