"""Movers of a few pixels, painted into a clip. They have no shape to render, and the judge needs many of them."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from .chance import Chance
from .filming import LabelledFrame

STEEP = -0.35  # The optical axis must dip this far, so that the ground fills the view.


def with_specks(clip: list[LabelledFrame], chance: Chance, count: int) -> list[LabelledFrame]:
    if clip[0].pose[2, 2] > STEEP:
        return clip
    known = len(clip[0].is_mover)
    clip = [_with_room(frame, count) for frame in clip]
    height, width = clip[0].image.shape[:2]
    for number in range(known, known + count):
        place, course = np.array([(chance.uniform(0, width), chance.uniform(0, height))]), chance.angle()
        velocity = chance.scale(7, 70) * np.array([math.cos(course), math.sin(course)])
        size = np.array([chance.scale(1.7, 3.6), chance.scale(1.7, 3.6)])
        levels = chance.sign() * max(clip[0].image.std(axis=(0, 1)).mean() * chance.scale(0.5, 2.5), 12)
        tint = 1 + np.array([chance.within(0.6) for _ in range(3)]) * chance.happens(0.4)
        for frame in clip:
            if frame.homography is not None:
                place = cv2.perspectiveTransform(place[None], frame.homography)[0] + velocity * clip[1].stamp
            _paint(frame, place[0], size, levels * tint, number)
    return clip


def _with_room(frame: LabelledFrame, count: int) -> LabelledFrame:
    """A copy, with `count` more movers."""
    mover, unsure, moving = (
        np.pad(flags, (0, count), constant_values=flags is not frame.is_unsure)
        for flags in (frame.is_mover, frame.is_unsure, frame.is_moving)
    )
    places, velocities = (
        np.pad(each, ((0, count), (0, 0)), constant_values=np.nan) for each in (frame.places, frame.velocities)
    )
    copy = replace(frame, image=frame.image.copy(), fine_ids=frame.fine_ids.copy())
    return replace(copy, is_mover=mover, is_unsure=unsure, is_moving=moving, places=places, velocities=velocities)


def _paint(frame: LabelledFrame, corner: np.ndarray, size: np.ndarray, levels: np.ndarray, number: int) -> None:
    if not ((corner >= 0) & (corner + 6 < frame.image.shape[1::-1])).all():
        return
    left, top = corner.astype(int)
    across, down = np.diff((np.arange(6) - (corner % 1)[:, None]).clip(0, size[:, None]))
    window = np.atleast_3d(frame.image)[top : top + 5, left : left + 5]
    colour = window.mean(axis=(0, 1)) + levels[: window.shape[2]]
    window[:] = np.rint(window + (colour - window) * np.outer(down, across)[..., None]).clip(0, 255)
    (left, top), (right, bottom) = np.rint([2 * corner, 2 * (corner + size)]).astype(int)
    frame.fine_ids[top:bottom, left:right] = number
