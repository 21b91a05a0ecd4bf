"""Fits the detections' score to simulated clips that training never saw: `make calibration`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import cv2
import numpy as np

from moving_bg_ros.core.judge.network import shipped_weights
from moving_bg_ros.core.objects.realness import COEFFICIENTS, evidence

from .apprentice import Apprentice
from .examples import HEIGHT, WIDTH
from .simulator.filming import LabelledFrame, film
from .simulator.random_shoots import random_shoot

FIRST_SEED = 2 * 10**6
FRAMES = 20
REAL_SHARE = 0.5  # of an object's pixels must lie on movers, or beside them


def observed(seed: int) -> np.ndarray:
    """A row for each detection in a clip: its evidence, and whether it is real. Half are at full sensitivity."""
    cv2.setNumThreads(1)
    fps = (10, 15, 30, 30)[seed // 2 % 4]
    detector, rows = Apprentice(shipped_weights(), sensitivity=1 - seed % 2 / 2), [np.empty((0, len(COEFFICIENTS) + 1))]
    for frame in film(random_shoot(seed, (WIDTH, HEIGHT), FRAMES / fps), FRAMES, fps):
        result = detector.process(frame.image, frame.stamp)
        if result.detections and (objects := detector.objects):
            real = list(_are_real([each.xywh for each in result.detections], result.mask, frame))
            rows.append(np.c_[evidence(objects.tracks, objects.blobs), real])
    return np.vstack(rows)


def _are_real(boxes: list[tuple[int, int, int, int]], mask: np.ndarray, frame: LabelledFrame) -> Iterator[bool]:
    movers = cv2.dilate(frame.share(frame.is_mover | frame.is_unsure), None) > 0
    for left, top, width, height in boxes:
        box = np.s_[top : top + height, left : left + width]
        yield bool(movers[box][mask[box] > 0].mean() >= REAL_SHARE)


def fitted(columns: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Logistic regression, by Newton's method."""
    coefficients = np.zeros(columns.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-columns @ coefficients))
        curvature = columns.T * (chance * (1 - chance)) @ columns + 1e-3 * np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, columns.T @ (real - chance))
    return coefficients


def area_under_curve(scores: np.ndarray, real: np.ndarray) -> float:
    """The chance that a real object outscores a phantom."""
    return float(np.searchsorted(np.sort(scores[~real]), scores[real]).mean() / np.count_nonzero(~real))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=300)
    with ProcessPoolExecutor() as pool:
        clips = list(pool.map(observed, range(FIRST_SEED, FIRST_SEED + parser.parse_args().clips)))
    fitting, checking = np.vstack(clips[: len(clips) * 2 // 3]), np.vstack(clips[len(clips) * 2 // 3 :])
    coefficients = fitted(fitting[:, :-1], fitting[:, -1]).round(2)
    print(f"For core/objects/realness.py: COEFFICIENTS = {tuple(coefficients.tolist())}")
    scores, real = 1 / (1 + np.exp(-checking[:, :-1] @ coefficients)), checking[:, -1] > 0
    print(f"On the last third of the clips: {len(real)} detections, AUC {area_under_curve(scores, real):.2f}")
    for low, high in (0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 1):
        if (chosen := (low < scores) & (scores <= high)).any():
            print(
                f"  {chosen.sum()} score {scores[chosen].mean():.2f} on average, and {real[chosen].mean():.2f} are real"
            )


if __name__ == "__main__":
    main()
