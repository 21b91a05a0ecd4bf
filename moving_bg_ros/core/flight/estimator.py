"""Fits the camera's state to the last stretch of telemetry and picture, and follows it between fits."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Matrix
from ..calibration import Calibration
from . import guesses
from .angles import wrapped
from .estimate import Estimate
from .log import LONGEST_GUESS_S, Log, Logged
from .model import ANGLES, BIAS, GIVEN, HEADING, HEIGHT, PITCH, SIZE, Moment, Start, chain_of
from .smoother import Chain, Prior, Solution
from .stretch import Stretch

CONFLICT, NO_PLACE = "conflict", "place"
_FIT_EVERY_S = 0.5
_MOMENTS = 16
_LEAST_SHIFT, _MOST_SHIFT = 0.03, 0.2  # between two moments, in widths of the picture
_BLIND_RAD = 0.03
_RIVAL_COST = 6.0  # Another solution is ruled out only if it costs this much more.
_OUTLIER = 0.25  # of a term's weight
_MOST_CONFLICTS = 8  # fits in a row, after which all is worked out anew
_EAGER_SEARCHES, _SEARCH_EVERY = 16, 6


class Estimator:
    """Give it every frame. While it has no estimate, `missing` says why: CONFLICT, NO_PLACE, or as an Estimate does.

    A moment is kept only once the picture has moved. So a long hover neither pushes out what the travel before it has
    shown, nor passes its noise off as knowledge.
    """

    def __init__(self, log: Log, start: Start) -> None:
        self.missing: tuple[str, ...] = (NO_PLACE,)
        self.correction_m = np.zeros(2)  # how far the last step's fit shifted the ground in view
        self._log, self._start = log, start
        self._moments: list[Moment] = []
        self._states = np.empty((0, SIZE))  # at those moments
        self._state = np.zeros(SIZE)  # at the last frame
        self._covariance, self._fitted_s = np.eye(SIZE), math.nan  # of the last fit
        self._time_s, self._conflicts, self._gave_up = math.nan, 0, False

    def step(self, time_s: float, homography: Matrix | None, doubtful: bool, stated: Calibration) -> Estimate | None:
        """`homography` leads from the last frame to this one, in pixels. `stated` is the lens at the frame's size."""
        step_s, self._time_s, self.correction_m = time_s - self._time_s, time_s, np.zeros(2)
        self._log.forget_before(time_s - 2 * LONGEST_GUESS_S)
        logged = self._log.at(time_s)
        if math.isnan(logged.values[0]):
            self._moments, self.missing = [], (NO_PLACE,)
            return None
        if self._moments and step_s >= 0:
            self._advance(step_s, logged, homography, doubtful, stated)
        else:
            self._begin(logged, stated)
        self._place = logged.values[:2]
        return None if self.missing else Estimate(self._state, self._covariance, stated)

    def _begin(self, logged: Logged, stated: Calibration) -> None:
        self._first, self._start = self._start, self._start._replace(given=(math.nan,) * len(GIVEN))
        self._stretch, self._searches, self.missing = Stretch(stated), 0, (NO_PLACE,)
        self._prior: Prior | None = None
        self._moments = [Moment(self._time_s, logged, self._stretch.link(stated, 1.0, 0.0))]
        self._states = self._fit(self._moments, guesses.first_state(logged, self._first)[None], stated).states

    def _advance(
        self, step_s: float, logged: Logged, homography: Matrix | None, doubtful: bool, stated: Calibration
    ) -> None:
        kept, was = self._states[-1], self._moments[-1].logged
        height_m = math.exp(kept[HEIGHT])
        self._stretch.add(step_s, homography, doubtful, math.dist(logged.values[:2], self._place) / height_m)
        range_m, travel_m = height_m / max(-math.sin(kept[PITCH]), 0.2), math.dist(logged.values[:2], was.values[:2])
        now = Moment(self._time_s, logged, self._stretch.link(stated, range_m, travel_m))
        is_blind = now.link.blind_rad > _BLIND_RAD
        is_due = self._time_s - self._fitted_s >= _FIT_EVERY_S - 1e-6 or now.link.shift >= _MOST_SHIFT
        was_sure = not self.missing
        if was_sure:
            self._state = guesses.followed(kept, was, now, near=self._state)
        if not (is_due or (was_sure and is_blind and math.isnan(logged.values[HEADING]))):
            return
        followed = Estimate(self._state, self._covariance, stated)
        self._moments = [self._read_again(each) for each in self._moments]
        guess = guesses.next_state(kept, self._moments[-1].logged, now, unsure=1.0 if self.missing else 0.15)
        solution = self._fit([*self._moments, now], np.r_[self._states, guess[None]], stated)
        if was_sure and not (self.missing or is_blind):
            self.correction_m = np.median(followed._replace(state=self._state).in_view() - followed.in_view(), axis=0)
        if self._conflicts >= _MOST_CONFLICTS:
            self._moments, self._conflicts, self._gave_up = [], 0, True
        elif is_blind or now.link.shift >= _LEAST_SHIFT:
            self._keep(now, solution, stated)
        else:
            self._states = solution.states[:-1]

    def _keep(self, moment: Moment, solution: Solution, stated: Calibration) -> None:
        self._moments, self._states, self._stretch = [*self._moments, moment], solution.states, Stretch(stated)
        if len(self._moments) >= _MOMENTS:
            self._moments, self._states, self._prior = self._moments[1:], self._states[1:], solution.second

    def _read_again(self, moment: Moment) -> Moment:
        """Where samples come with the frames, a later one turns a guess into an interpolation."""
        if self._time_s - moment.time_s > 2 * LONGEST_GUESS_S:
            return moment
        return moment._replace(logged=self._log.at(moment.time_s))

    def _fit(self, moments: list[Moment], guess: np.ndarray, stated: Calibration) -> Solution:
        chain = chain_of(moments, self._first, self._prior)
        best = chain.solve(guess)
        missing = Estimate(best.states[-1], best.covariance, stated).missing(was_sure=not self.missing)
        if self.missing or _is_in_conflict(best):
            self._searches += moments[-1].link.shift >= _LEAST_SHIFT
            if not missing or self._searches < _EAGER_SEARCHES or self._searches % _SEARCH_EVERY == 0:
                best = _searched(chain, moments, best)
                missing = Estimate(best.states[-1], best.covariance, stated).missing(was_sure=not self.missing)
        else:
            self._searches = 0
        self._conflicts = self._conflicts + 1 if _is_in_conflict(best) else 0
        self._gave_up &= bool(self._conflicts) or len(moments) < 4  # Any telemetry fits one or two moments.
        self.missing = (CONFLICT,) if self._conflicts > 1 or self._gave_up else missing
        self._state, self._covariance, self._fitted_s = best.states[-1], best.covariance, self._time_s
        return best


def _is_in_conflict(solution: Solution) -> bool:
    return any(solution.weights[name][-1] < _OUTLIER for name in ("picture", "place", "angles"))


def _searched(chain: Chain, moments: list[Moment], known: Solution) -> Solution:
    """The best of the solutions that can be found. Its covariance reaches to the others that fit nearly as well."""
    first = max((index for index, each in enumerate(moments) if each.link.blind_rad > _BLIND_RAD), default=0)
    solutions = [known]
    for guess in guesses.from_travel(moments[first:], known.states[first:]):
        states = np.r_[known.states[:first], guess]
        states[:, BIAS] = guess[0, BIAS]
        solutions.append(chain.solve(states))
    best, *others = sorted(solutions, key=lambda each: each.cost)
    apart = np.reshape([each.states[-1] for each in others if each.cost < best.cost + _RIVAL_COST], (-1, SIZE))
    apart = apart - best.states[-1]
    apart[:, ANGLES] = wrapped(apart[:, ANGLES])
    return best._replace(covariance=best.covariance + apart.T @ apart / 2)
