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
from .examples import HEIGHT, WIDTH, played_back
from .simulator.filming import LabelledFrame, film
from .simulator.random_shoots import ANYTHING, Brief, random_shoot

FIRST_SEED = 2 * 10**6
FRAMES = 20
REAL_SHARE = 0.15  # of an object's pixels must lie on movers, or beside them; the rest may be a shadow or a halo


def observed(seed: int) -> np.ndarray:
    """A row for each detection in a clip: its evidence, whether it is real, and its weight."""
    cv2.setNumThreads(1)
    fps, brief = (15, 20, 30, 30)[seed // 3 % 4], Brief("roaming") if seed % 3 == 0 else ANYTHING  # for its phantoms
    clip = film(random_shoot(seed, (WIDTH, HEIGHT), FRAMES / fps, brief), FRAMES, fps)
    detector, rows = Apprentice(shipped_weights()), [np.empty((0, len(COEFFICIENTS) + 1))]
    for number, frame in enumerate([*clip, *played_back(clip), *clip[1:]]):
        result = detector.process(frame.image, number / fps)
        # At first, every track is young.
        if number >= FRAMES and result.detections and (objects := detector.objects):
            real = list(_are_real([each.xywh for each in result.detections], result.mask, frame))
            rows.append(np.c_[evidence(objects.tracks, objects.blobs), real])
    table = np.vstack(rows)
    return np.c_[table, np.full(len(table), min(FRAMES / max(len(table), 1), 1))]  # or crowds would have all the say


def _are_real(boxes: list[tuple[int, int, int, int]], mask: np.ndarray, frame: LabelledFrame) -> Iterator[bool]:
    movers = cv2.dilate(frame.share(frame.is_mover | frame.is_unsure), None) > 0
    for left, top, width, height in boxes:
        box = np.s_[top : top + height, left : left + width]
        yield bool(movers[box][mask[box] > 0].mean() >= REAL_SHARE)


def fitted(columns: np.ndarray, real: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Logistic regression, by Newton's method."""
    coefficients = np.zeros(columns.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-columns @ coefficients))
        curvature = columns.T * (weights * chance * (1 - chance)) @ columns + 1e-3 * np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, columns.T @ (weights * (real - chance)))
    return coefficients


def area_under_curve(scores: np.ndarray, real: np.ndarray) -> float:
    """The chance that a real object outscores a phantom."""
    return float(np.searchsorted(np.sort(scores[~real]), scores[real]).mean() / np.count_nonzero(~real))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=210)
    with ProcessPoolExecutor() as pool:
        clips = list(pool.map(observed, range(FIRST_SEED, FIRST_SEED + parser.parse_args().clips)))
    fitting, checking = np.vstack(clips[: len(clips) * 2 // 3]), np.vstack(clips[len(clips) * 2 // 3 :])
    coefficients = fitted(fitting[:, :-2], *fitting[:, -2:].T).round(2)
    print(f"For core/objects/realness.py: COEFFICIENTS = {tuple(coefficients.tolist())}")
    scores, real = 1 / (1 + np.exp(-checking[:, :-2] @ coefficients)), checking[:, -2] > 0
    print(f"On the last third of the clips: {len(real)} detections, AUC {area_under_curve(scores, real):.2f}")
    for low, high in (0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 1):
        if (chosen := (low < scores) & (scores <= high)).any():
            print(
                f"  {chosen.sum()} score {scores[chosen].mean():.2f} on average, and {real[chosen].mean():.2f} are real"
            )


if __name__ == "__main__":
    main()
