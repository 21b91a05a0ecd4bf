"""Fits the detections' score to half of the validation clips, and checks it on the others: `make calibration`."""

from __future__ import annotations

import numpy as np

from moving_bg_ros.core.close.layers import WEIGHTS_FILE as CLOSE_FILE
from moving_bg_ros.core.judge.layers import WEIGHTS_FILE as JUDGE_FILE
from moving_bg_ros.core.network.layers import shipped_weights

from .close.footage import Clip
from .files import FOOTAGE
from .validation import CLIPS, marks, validation_clip, watched

MOST_A_CLIP = 60  # detections count in full, or crowds would outweigh all else


def observed(clip: Clip) -> np.ndarray:
    """A row for each detection: 1, its evidence and its last logit; whether it is real; and its weight."""
    rows = [np.empty((0, 4))]
    for still, detector, result in watched(clip, shipped_weights(JUDGE_FILE), shipped_weights(CLOSE_FILE)):
        if result.detections and (objects := detector.objects):
            tracks = objects.tracks
            rows.append(np.c_[np.ones(len(tracks)), tracks["evidence"], tracks["logit"], marks(still, result).is_real])
    table = np.vstack(rows)
    return np.c_[table, np.full(len(table), min(MOST_A_CLIP / max(len(table), 1), 1))]


def fitted(columns: np.ndarray, real: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Logistic regression, by Newton's method."""
    coefficients = np.zeros(columns.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-columns @ coefficients))
        curvature = columns.T * (weights * chance * (1 - chance)) @ columns + 1e-3 * np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, columns.T @ (weights * (real - chance)))
    return coefficients


def area_under_curve(scores: np.ndarray, real: np.ndarray) -> float:
    """The chance that a real object outscores a false alarm."""
    return float(np.searchsorted(np.sort(scores[~real]), scores[real]).mean() / np.count_nonzero(~real))


def main() -> None:
    clips = [observed(validation_clip(FOOTAGE, number)) for number in range(CLIPS)]
    fitting, checking = np.vstack(clips[: len(clips) // 2]), np.vstack(clips[len(clips) // 2 :])
    coefficients = fitted(fitting[:, :-2], *fitting[:, -2:].T).round(2)
    print(f"For core/objects/judged.py: SCORE = {tuple(coefficients.tolist())}")
    scores, real, weights = 1 / (1 + np.exp(-checking[:, :-2] @ coefficients)), checking[:, -2] > 0, checking[:, -1]
    print(f"On the other clips: {len(real)} detections, AUC {area_under_curve(scores, real):.2f}")
    for low, high in (0, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 1):
        if (chosen := (low < scores) & (scores <= high)).any():
            score, share = (np.average(each[chosen], weights=weights[chosen]) for each in (scores, real))
            print(f"  {chosen.sum()} score {score:.2f} on average, and {share:.2f} are real")


if __name__ == "__main__":
    main()
