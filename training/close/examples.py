"""Training examples: windows that the detector cuts from a simulated clip, with the truth."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from moving_bg_ros.core.close.cues import CUE, INPUTS, Scene, Window
from moving_bg_ros.core.close.framing import window_round
from moving_bg_ros.core.close.history import between_nodes
from moving_bg_ros.core.close.layers import CELLS, SIDE
from moving_bg_ros.core.compiled import kernel
from moving_bg_ros.core.network.layers import Weights

from ..apprentice import Apprentice, Look
from ..simulator.chance import Chance
from .footage import Clip, Still, stored
from .labels import LABELS, labels_of

# Windows a key frame, at most: on movers; on bodies that stand; on anything, at any scale; and of the detector's own.
ON_MOVERS, ON_STANDING, ON_ANYTHING, OF_LOOKS = 2.8, 0.7, 0.4, 3.4
CONSIDERED = 14  # of the detector's looks, among which those that it got wrong are preferred
MISLED = 0.2  # of the clips: for a few frames, the judge is made to flag something that stands still
FAINTEST_CHANGE = 20  # as a byte of a cue

EXAMPLE = np.dtype([("cues", np.int8, (CELLS, CELLS, INPUTS)), ("labels", LABELS)])  # The cues are times ONE / 2.


def examples(number: int, weights: Weights, judge: Weights, footage: Path, shadows_from: float) -> Iterator[np.ndarray]:
    """From clip `shadows_from` on, once the confidence is spoilt, those in low sun give more windows."""
    chance, clip = Chance(f"windows {number}"), stored(number, footage)
    height, width = clip.stills[0].ids.shape
    factor = chance.choice((1, 1.4, 2, 2) if width < 500 else (1.4, 2, 2, 2.6, 2.6, 4))
    detector = Apprentice(judge, weights, frozen_after_s=0, working_pixels=round(height * width / factor**2))
    posed = chance.happens(0.2)
    detector.calibration = clip.calibration if posed or clip.stills[0].depth is not None else None
    misled_from = chance.randrange(1, len(clip.stills) - 3) if chance.happens(MISLED) else len(clip.stills)
    false_alarm, cues = None, np.empty((CELLS, CELLS, INPUTS), np.int16)
    for index, still in enumerate(clip.stills):
        if index == misled_from and detector.verdict:
            false_alarm = _false_alarm(chance, still, detector.verdict.confidence.shape)
        detector.mislead(false_alarm if index < misled_from + 3 else None)
        detector.process(still.image, index / clip.fps, still.pose if posed else None, math.nan, still.depth)
        if scene := detector.looker.scene:
            shifts = _shifts(clip, index, scene)
            windows = [*_windows(chance, still, shifts, detector.looker.looks)]
            if number >= shadows_from and clip.brief.weather == "harsh":
                windows += _round_shadows(chance, still, detector.looker.looks)
            for window in windows:
                scene.cut(window, cues)
                yield as_example(cues, window, still, shifts)


def as_example(cues: np.ndarray, window: Window, still: Still, shifts: np.ndarray) -> np.ndarray:
    example = np.zeros((), EXAMPLE)
    example["cues"] = cues >> 1
    signs = np.abs(example["cues"][..., CUE.recent : CUE.redness]).reshape(CELLS, CELLS, -1, 2, 2).max(axis=2)
    example["labels"] = labels_of(window, still, shifts, signs.swapaxes(1, 2).reshape(SIDE, SIDE) > FAINTEST_CHANGE)
    return example


def _shifts(clip: Clip, index: int, scene: Scene) -> np.ndarray:
    """Each body's, over the ground as the detector has aligned it, since the nearest earlier frame."""
    (_, (nodes, spacing, _), age_s), middles = scene.earlier[0], clip.stills[index].bodies["middle"]
    return (
        _on_the_ground(nodes, spacing, middles.astype(float))
        - clip.stills[index - round(age_s * clip.fps)].bodies["middle"]
    )


@kernel
def _on_the_ground(nodes: np.ndarray, spacing: float, places: np.ndarray) -> np.ndarray:
    for place in places:
        x, y, _ = between_nodes(nodes, spacing, place[0], place[1])
        place[0], place[1] = place[0] + x, place[1] + y
    return places


def _false_alarm(chance: Chance, still: Still, shape: tuple[int, ...]) -> np.ndarray:
    standing = ~still.bodies["is_mover"] & (still.bodies["area"] > 0) & [chance.happens(0.3) for _ in still.bodies]
    false_alarm = cv2.resize((standing * np.uint8(255)).take(still.ids), shape[::-1], interpolation=cv2.INTER_AREA)
    middle = (chance.uniform(0, shape[1]), chance.uniform(0, shape[0]))
    size = (chance.scale(5, 60), chance.scale(5, 60))
    return cv2.ellipse(false_alarm, (middle, size, chance.uniform(0, 180)), 255, -1)


def _windows(chance: Chance, still: Still, shifts: np.ndarray, looks: list[Look]) -> Iterator[Window]:
    def some(rows: list[int], odds: list[float], usual: float) -> set[int]:
        return set(chance.choices(rows, odds, k=int(usual + chance.random()))) if rows else set()

    bodies = still.bodies
    for kind, usual in (bodies["is_mover"], ON_MOVERS), (~bodies["is_mover"] & ~bodies["is_unsure"], ON_STANDING):
        rows = np.flatnonzero(kind & (bodies["area"] > 8))
        for row in sorted(some(rows.tolist(), np.sqrt(bodies["area"][rows]).clip(max=50).tolist(), usual)):
            yield _as_if_tracked(chance, bodies["box"][row])
    looks = chance.sample(looks, min(len(looks), CONSIDERED))
    for index in sorted(some([*range(len(looks))], [_interest(each, still, shifts) for each in looks], OF_LOOKS)):
        yield looks[index].window
    for index in some([*range(len(looks))], [1.0] * len(looks), ON_ANYTHING):
        left, top, scale = looks[index].window
        middle, reach = np.add((left, top), SIDE * scale / 2), chance.scale(14, 90)
        yield window_round((*middle - reach, *middle + reach))


def _round_shadows(chance: Chance, still: Still, looks: list[Look]) -> Iterator[Window]:
    """More of the large movers, and of what the detector has looked at beside them."""
    boxes = still.bodies["box"][still.bodies["is_mover"] & (still.bodies["area"] > 120)]
    for box in chance.sample(list(boxes), min(len(boxes), 2)):
        size, middle = max(box[2:] - box[:2]), (box[:2] + box[2:]) / 2
        yield _as_if_tracked(chance, box + size * 0.25 * chance.random() * np.array([-1, -1, 1, 1]))
        middles = [np.add(each.window[:2], SIDE * each.window.scale / 2) for each in looks]
        if beside := [each for each in middles if 0.35 * size < math.dist(each, middle) < 1.6 * size]:
            place, reach = chance.choice(beside), size * chance.scale(0.25, 0.7)
            yield window_round((*place - reach, *place + reach))


def _as_if_tracked(chance: Chance, box: np.ndarray) -> Window:
    size, error = max(*box[2:] - box[:2], 20), chance.choice((0.06, 0.12, 0.25))
    middle = (box[:2] + box[2:]) / 2 + (chance.gauss(0, error * size), chance.gauss(0, error * size))
    reach = max(box[2:] - box[:2]) / 2 * math.exp(chance.gauss(0, 1.5 * error))
    return window_round((*middle - reach, *middle + reach))


def _interest(look: Look, still: Still, shifts: np.ndarray) -> float:
    labels = labels_of(look.window, still, shifts)
    false_alarm = look.logits[(labels["weight"] > 0) & (labels["mover"] == 0)].max(initial=-9)
    return 0.1 + 0.2 * (look.window.scale > 1) + 0.2 * bool(labels["mover"].any()) + 2 / (1 + math.exp(-false_alarm))
