"""Follows objects from look to look, adds up the evidence that each is real, and gives them ids.

A track whose evidence is spent sleeps: it is not looked for, but a newcomer that continues it gets its id.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Integers, Matrix, Table
from ..overlaps import best_pairs
from . import kalman
from .kalman import States

MOST_MISFIT, MOST_MISFIT_OF_LOST = 6.0, 3.0  # nats, of a match
SENIORITY = 2.0  # nats by which a track without an id must fit better than one that has one
LEAP = 50.0  # sizes a second, for what was too fast for its first look to tell
LOOK_S = 0.1  # Looks that follow each other more closely say much the same, and count for less.
MOST_GAIN, MOST_EVIDENCE = 2.4, 8.0  # logits: from one look, for or against; and in all
TRAVEL_LOGIT = 1.2  # for a track that has gone its own size, beyond what the ground's error explains
RESTING, PAUSE_S = 0.1, 1.0  # What goes fewer sizes a second rests. After a pause, that counts against it.
WHOLE = 0.6  # A box that has shrunk to this share of its area within a second is going behind something.


class Policy(NamedTuple):
    """When tracks are reported, and for how long they are kept."""

    bias: float  # added to each look's logit
    confirm: float  # the evidence that a report needs
    hidden_s: float  # for how long a track outlives its last sighting, if it was under way
    standing_s: float  # and if it had stopped


JUDGED = Policy(bias=-1.15, confirm=2.8, hidden_s=5.0, standing_s=65.0)  # a passing bus; a red light
AS_PUBLISHED = Policy(bias=0.0, confirm=0.0, hidden_s=0.0, standing_s=0.0)

TRACK = np.dtype(
    [
        *kalman.STATE.descr,
        ("evidence", float),  # the sum of its looks' logits; it sleeps at 0
        ("logit", float),  # of its last look
        ("age_s", float),  # since it was first seen
        ("unseen_s", float),
        ("unexamined_s", float),
        ("resting_s", float),
        ("drift", float, 2),  # its mean velocity of late, in which shimmer cancels
        ("whole_log_size", float, 2),  # its largest of late
        ("whole_velocity", float, 2),  # when it last had about that size
        ("followed", bool),  # whether its pixels have clearly moved since the last key frame
        ("id", np.int64),  # 0 until it has had enough evidence
        ("sighting", np.int64),  # the row of its measurement in this key frame, or -1
    ],
    align=True,
)
Tracks = np.ndarray
_STATE_FIELDS = list(kalman.STATE.names or ())


def may_leap(tracks: Tracks) -> Flags:
    """Plain at their first look, and only seen at that, which may have missed their shift by their own size."""
    is_new = (tracks["age_s"] == tracks["unseen_s"]) & (tracks["logit"] > MOST_GAIN)
    return is_new & (tracks["velocity_variance"] * (3 * LOOK_S) ** 2 > kalman.sizes(tracks) ** 2)


class Tracker:
    def __init__(self, first_id: int, policy: Policy) -> None:
        self.next_id, self.policy = first_id, policy
        self.awake: Tracks = np.empty(0, TRACK)
        self._asleep: Tracks = np.empty(0, TRACK)
        self._leapers, self._ground_error_px_s, self._step_s = np.empty(0, bool), 0.0, LOOK_S

    def let_go(self, leaving: Flags) -> None:
        """A track that stayed at the picture's edge would take over whatever comes in there."""
        if leaving.any():
            self.awake["evidence"][leaving] = 0
            self._sort_out(self.awake)

    def predict(
        self, frame_from_previous: Matrix, step_s: float, ground_error_px: float, velocities: Table | None = None
    ) -> None:
        """`velocities` are what those that are awake are known to have had meanwhile, or NaN."""
        self._leapers, self._ground_error_px_s, self._step_s = may_leap(self.awake), ground_error_px / step_s, step_s
        for tracks, known in (self.awake, velocities), (self._asleep, None):
            if len(tracks):
                steps_s = np.where((tracks["evidence"] > 0) | (tracks["resting_s"] == 0), step_s, 0.0)
                hidden = tracks["unseen_s"] > tracks["unexamined_s"] + LOOK_S if tracks is self.awake else steps_s >= 0
                known = np.full((len(tracks), 2), np.nan) if known is None else known
                kalman.predict(tracks, frame_from_previous, steps_s, hidden, known, ground_error_px)
        for tracks, name in itertools.product((self.awake, self._asleep), ("age_s", "unseen_s", "unexamined_s")):
            tracks[name] += step_s

    def update(self, measured: States, logits: np.ndarray, examined: Flags) -> None:
        """After `predict`. `examined` says which of the tracks that are awake would have been seen."""
        old, leapt = self.awake, self._pair(measured, logits)
        (rows,), fresh = np.nonzero(old["sighting"] >= 0), np.ones(len(measured), bool)
        kalman.correct(old, rows, measured, old["sighting"][rows])
        fresh[old["sighting"][rows]] = False
        old["unexamined_s"][leapt] = 0  # Chance makes leaps too, so they earn nothing.

        new = np.zeros(np.count_nonzero(fresh), TRACK)
        new[_STATE_FIELDS] = measured[fresh]
        new["sighting"], new["unexamined_s"], new["whole_log_size"] = np.flatnonzero(fresh), LOOK_S, -np.inf
        tracks = _joined(old, new)
        self._note_motion(tracks)
        self._weigh(tracks, logits, (tracks["sighting"] >= 0) | np.append(examined, np.ones(len(new), bool)))
        self._name(tracks)
        self._sort_out(tracks)

    def _pair(self, measured: States, logits: np.ndarray) -> Integers:
        """Sets each track's sighting. Returns the rows of those that have leapt to theirs."""
        tracks = self.awake
        rows, columns = _match(tracks, measured, MOST_MISFIT)
        tracks["sighting"], tracks["sighting"][rows] = -1, columns
        (left,) = np.nonzero(self._leapers & (np.append(logits, 0)[tracks["sighting"]] < MOST_GAIN / 2))
        if not len(left):
            return left
        free, leapers = np.setdiff1d(np.flatnonzero(logits > MOST_GAIN / 2), columns), tracks[left]
        kalman.forget_velocities(leapers, LEAP, self._step_s)
        rows, columns = _match(leapers, measured[free], MOST_MISFIT_OF_LOST)
        leapers["sighting"][rows] = free[columns]
        tracks[left[rows]] = leapers[rows]
        return left[rows]

    def _note_motion(self, tracks: Tracks) -> None:
        gains = np.minimum(self._step_s / np.minimum(tracks["age_s"] + self._step_s, PAUSE_S / 2), 1)
        tracks["drift"] += (tracks["velocity"] - tracks["drift"]) * gains[:, None]
        speeds = np.minimum(np.hypot(*tracks["velocity"].T), np.hypot(*tracks["drift"].T))
        rests = speeds < RESTING * kalman.sizes(tracks)
        tracks["resting_s"] = (tracks["resting_s"] + np.where(rests, 1, -2) * self._step_s).clip(0, 2 * PAUSE_S)
        faded = tracks["whole_log_size"] + np.log(WHOLE) / 4 * self._step_s
        whole = tracks["whole_log_size"] = np.maximum(faded, tracks["log_size"])
        is_whole = ((tracks["log_size"] - whole).sum(axis=1) > np.log(WHOLE) / 3) & (tracks["sighting"] >= 0)
        tracks["whole_velocity"][is_whole] = tracks["velocity"][is_whole]

    def _weigh(self, tracks: Tracks, logits: np.ndarray, examined: Flags) -> None:
        sighted = tracks["sighting"] >= 0
        tracks["logit"][examined] = np.append(logits, -np.inf)[tracks["sighting"][examined]].clip(-MOST_GAIN)
        way_px = (np.hypot(*tracks["drift"].T) - self._ground_error_px_s) * np.minimum(tracks["age_s"], 1)
        travelled, rested = (way_px / kalman.sizes(tracks)).clip(0, 1), (tracks["resting_s"] / PAUSE_S - 1).clip(0)
        gains = tracks["logit"] + self.policy.bias + TRAVEL_LOGIT * travelled - MOST_GAIN * rested
        weights = examined * np.sqrt(np.minimum(tracks["unexamined_s"] / LOOK_S, 1))
        gains = weights * np.where(sighted, gains.clip(-MOST_GAIN, MOST_GAIN), -MOST_GAIN)
        tracks["evidence"] = np.minimum(tracks["evidence"] + gains, MOST_EVIDENCE)
        tracks["unseen_s"][sighted], tracks["unexamined_s"][examined] = 0, 0

    def _name(self, tracks: Tracks) -> None:
        """Those just confirmed get the id of a lost track that they continue, or else the next."""
        (newcomers,) = np.nonzero((tracks["evidence"] >= self.policy.confirm) & (tracks["id"] == 0))
        if not len(newcomers):
            return
        for lost in (tracks, self._asleep) if self.policy.hidden_s else ():
            (rivals,) = np.nonzero((lost["id"] > 0) & (lost["sighting"] < 0))
            states = tracks[newcomers][_STATE_FIELDS].astype(kalman.STATE)  # Another type would be compiled anew.
            rows, columns = _match(lost[rivals], states, MOST_MISFIT_OF_LOST, _opposed(lost[rivals], states))
            heirs = newcomers[columns]
            for name in "id", "age_s":
                tracks[name][heirs] = lost[name][rivals[rows]]
            # One that has hardly set off goes back to sleep.
            is_slow = np.hypot(*tracks["drift"][heirs].T) < 2 * RESTING * kalman.sizes(tracks[heirs])
            tracks["evidence"][heirs[is_slow & (lost["resting_s"][rivals[rows]] > 0)]] = 0
            lost["id"][rivals[rows]] = lost["evidence"][rivals[rows]] = 0
            newcomers = np.delete(newcomers, columns)
        tracks["id"][newcomers] = self.next_id + np.arange(len(newcomers))
        self.next_id += len(newcomers)

    def _sort_out(self, tracks: Tracks) -> None:
        spent, asleep = tracks["evidence"] <= 0, self._asleep
        if len(tired := tracks[spent & (tracks["id"] > 0)]):
            asleep = _joined(asleep, _put_to_sleep(tired))
        kept_s = np.where(asleep["resting_s"] > 0, self.policy.standing_s, self.policy.hidden_s)
        self.awake, self._asleep = tracks[~spent], asleep[(asleep["id"] > 0) & (asleep["unseen_s"] < kept_s)]


def _put_to_sleep(tracks: Tracks) -> Tracks:
    """Each goes on as it did while it was whole, or stands. What shows of it again may be a part, and some way off."""
    tracks["sighting"], tracks["log_size"], tracks["velocity"] = -1, tracks["whole_log_size"], tracks["whole_velocity"]
    sizes = kalman.sizes(tracks)
    stands = np.hypot(*tracks["velocity"].T) * PAUSE_S < WHOLE * sizes
    tracks["resting_s"], tracks["velocity"][stands] = np.where(stands, tracks["resting_s"] + LOOK_S, 0), 0
    tracks["middle_variance"], tracks["covariance"], tracks["size_variance"] = sizes**2, 0, 1
    tracks["velocity_variance"] = np.where(stands, sizes / LOOK_S, kalman.MISFIT * np.hypot(*tracks["velocity"].T)) ** 2
    return tracks


def _joined(first: Tracks, second: Tracks) -> Tracks:
    """As bytes, since numpy is slow to compare records' types."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(TRACK)


def _opposed(lost: Tracks, newcomers: States) -> Flags:
    """For each pair: whether they go opposite ways, at over their size a second, as cars in two lanes do."""
    one, other = (each["velocity"] / kalman.sizes(each)[:, None] for each in (lost, newcomers))
    return one @ other.T < -1


def _match(
    tracks: Tracks, measured: States, most_misfit: float, barred: Flags | bool = False
) -> tuple[Integers, Integers]:
    costs = kalman.costs(tracks, measured, most_misfit) + SENIORITY * (tracks["id"] == 0)[:, None]
    return best_pairs(np.where(barred, np.inf, costs), np.inf)
