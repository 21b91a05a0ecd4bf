"""Training examples: the cues that the detector itself measures on a simulated clip, with the truth."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from moving_bg_ros.core.flow.cells import CELL
from moving_bg_ros.core.judge.cues import CELL_CUE, PIXEL_CUE
from moving_bg_ros.core.judge.stage import Verdict
from moving_bg_ros.core.network.layers import Weights

from ..apprentice import Apprentice
from ..simulator.chance import Chance
from ..simulator.depth_camera import carried_by
from ..simulator.filming import LabelledFrame, film
from ..simulator.random_shoots import ANYTHING, HARD, random_shoot

WIDTH, HEIGHT = 320, 192
ROWS, COLUMNS = HEIGHT // CELL, WIDTH // CELL
HARD_SHARE = 0.6  # of the clips are of the kinds that need practice
POSED = 0.2  # of the clips come with poses, and three times as many from a camera near the ground
THERE_AND_BACK = 0.5  # of the clips
MISLED = 0.5  # of the clips: for a few frames, the judge is made to flag things that stand still
SMALLEST_PX = 2.5  # A mover that shows fewer pixels is not judged.
USUAL_PX = 1500  # A pixel of a smaller mover weighs more, and so does the ground round it.
FULL_PX = 3500

EXAMPLE = np.dtype(
    [
        ("pixels", np.int8, (HEIGHT, WIDTH, len(PIXEL_CUE))),  # times 127
        ("cells", np.float16, (ROWS, COLUMNS, len(CELL_CUE))),
        ("cover", np.uint8, (HEIGHT, WIDTH)),  # by movers, up to 255
        ("weight", np.float16, (ROWS, COLUMNS)),  # 0 where the truth is unsure
        ("moving", np.uint8, (ROWS, COLUMNS)),
    ]
)


def examples(seed: int, weights: Weights, only_with_depth: bool = False) -> Iterator[np.ndarray]:
    """From one clip, in the closed loop: what `weights` make of each frame shapes the next one's cues."""
    chance = Chance(f"clip {seed}")
    fps = chance.choice((5, 10, 10, 10, 12, 15, 24, 30))
    frames = chance.choice((10, 12, 14, 16, 20, 32))
    brief = chance.choice(HARD) if chance.happens(HARD_SHARE) else ANYTHING
    shoot = random_shoot(seed, (WIDTH, HEIGHT), frames / fps, brief)
    depth_camera = carried_by(shoot.rig, chance)
    if only_with_depth and not depth_camera:
        return
    clip = film(shoot, frames, fps)
    model = chance.weighted(gaussian=28, codebook=1, vibe=1, gmm=1)
    detector = Apprentice(weights, None, model=model, frozen_after_s=0)
    posed = chance.happens(POSED * (3 if clip[0].pose[2, 3] < 2.1 else 1))
    detector.calibration = (
        shoot.camera.calibration() if posed or chance.happens(0.8 if depth_camera else 0.15) else None
    )
    mounting = np.eye(4)  # its error
    mounting[:3, :3] = cv2.Rodrigues(np.array([chance.within(1) for _ in range(3)]) * chance.scale(0.003, 0.05))[0]
    if chance.happens(0.5):  # Traffic keeps to either side.
        clip = [_mirrored(each) for each in clip]
    if chance.happens(THERE_AND_BACK):
        clip += played_back(clip)
    misled_from = chance.randrange(2, len(clip) - 3) if chance.happens(MISLED) else len(clip)
    misled = range(misled_from, misled_from + chance.randint(1, 8))
    chosen = {*chance.sample(range(2, len(clip)), 4 + len(clip) // 9), min(misled.stop, len(clip) - 1)}
    decoys = _decoys(chance, clip[min(misled_from, len(clip) - 1)])
    blot = np.zeros((HEIGHT, WIDTH), np.uint8)
    if chance.happens(0.5):
        middle = (chance.uniform(0, WIDTH), chance.uniform(0, HEIGHT))
        size = (chance.scale(15, 160), chance.scale(15, 160))
        cv2.ellipse(blot, (middle, size, chance.uniform(0, 180)), 255, -1)
    for number, frame in enumerate(clip):
        detector.mislead(frame.share(decoys) | blot if number in misled else None)
        pose, depth = frame.pose @ mounting if posed else None, depth_camera.measure(frame) if depth_camera else None
        detector.process(frame.image, number / fps, pose, math.nan, depth)
        if detector.verdict and min(chosen, default=len(clip)) <= number:  # at the next key frame
            chosen.remove(min(chosen))
            yield as_example(detector.verdict, frame)


def _mirrored(frame: LabelledFrame) -> LabelledFrame:
    flip = np.diag([-1, 1, 1, 1])
    pictures = {name: getattr(frame, name)[:, ::-1] for name in ("image", "depth", "fine_ids")}
    return replace(frame, **pictures, pose=flip @ frame.pose @ flip)


def played_back(clip: list[LabelledFrame]) -> list[LabelledFrame]:
    """A longer run for the judge's mistakes to build up in, at no cost in rendering. Pauses are not judged in it."""
    ever = np.any([frame.is_mover | frame.is_unsure for frame in clip], axis=0)
    movers = [frame.is_mover & frame.is_moving for frame in clip]
    return [replace(frame, is_mover=now, is_unsure=ever & ~now) for frame, now in zip(clip, movers, strict=True)][
        -2::-1
    ]


def _decoys(chance: Chance, frame: LabelledFrame) -> np.ndarray:
    """A few of the static things in view, larger ones more likely."""
    odds = np.sqrt(np.bincount(frame.fine_ids.ravel(), minlength=len(frame.is_mover))) * ~(
        frame.is_mover | frame.is_unsure
    )
    odds[0] = 1  # the ground and the sky, seldom
    return np.isin(np.arange(len(odds)), chance.choices(range(len(odds)), odds.tolist(), k=chance.randint(1, 4)))


def as_example(verdict: Verdict, frame: LabelledFrame) -> np.ndarray:
    example = np.zeros((), EXAMPLE)
    example["pixels"], example["cells"] = verdict.cues.of_pixels(), verdict.cues.of_cells()

    areas = np.bincount(frame.fine_ids.ravel(), minlength=len(frame.is_mover)) / 4
    movers = frame.is_mover & (areas >= SMALLEST_PX)
    example["cover"] = frame.share(movers)
    example["moving"] = _by_cell(frame.share(movers & frame.is_moving))
    weight = np.ones((ROWS, COLUMNS), np.float32)
    for number, (left, top, width, height) in frame.boxes.items():
        if not movers[number]:
            continue
        r, c = slice(top // CELL, -(-(top + height) // CELL)), slice(left // CELL, -(-(left + width) // CELL))
        reach = min(1 + max(width, height) // (2 * CELL), 5)  # Its shadow lies there.
        round_it = weight[max(r.start - reach, 0) : r.stop + reach, max(c.start - reach, 0) : c.stop + reach]
        np.maximum(round_it, (USUAL_PX / max(areas[number], 14)) ** 0.6, out=round_it)
    # Frames that are full of movers would otherwise outweigh the others.
    scale = (FULL_PX / max((weight * _by_cell(example["cover"])).sum() * CELL**2 / 255, FULL_PX)) ** 0.6
    example["weight"] = scale * weight * (_by_cell(frame.share(frame.is_unsure | (frame.is_mover & ~movers))) < 16)
    return example


def _by_cell(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
