"""Results, drawn on their frames for people."""

from __future__ import annotations

import colorsys
import math

import cv2
import numpy as np

from ..core.arrays import Image
from ..core.results import Detection, Result, State

Colour = tuple[int, int, int]  # blue, green, red

_TRAIL_POINTS = 40
_MASK_TINT = (40, 40, 255)
_WARNING = (0, 200, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(track_id: int) -> Colour:
    """Steps of the golden ratio round the hues keep near ids far apart."""
    red, green, blue = colorsys.hsv_to_rgb(track_id * 0.618034 % 1, 0.7, 255)
    return int(blue), int(green), int(red)


class Overlay:
    """Draws one stream's masks, boxes, ids and trails. Trails lie on the ground: they follow the camera's motion."""

    def __init__(self) -> None:
        self._trails: dict[int, np.ndarray] = {}

    def draw(self, frame: Image, result: Result) -> Image:
        """A new BGR picture. The same as `follow`, then `paint`."""
        self.follow(result)
        return self.paint(frame, result)

    def follow(self, result: Result) -> None:
        """Extend the trails. This is cheap, and needs every result, also those that are not painted."""
        if result.repeated:
            return
        trails = {}
        for found in result.detections:
            trail, past = np.array([found.centre]), self._trails.get(found.id)
            if past is not None and result.homography is not None:
                moved = cv2.perspectiveTransform(past[np.newaxis], result.homography)[0]
                trail = np.vstack([moved[1 - _TRAIL_POINTS :], trail])
            trails[found.id] = trail
        self._trails = trails

    def paint(self, frame: Image, result: Result) -> Image:
        grey = np.atleast_3d(frame).shape[2] == 1
        picture = np.asarray(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if grey else frame.copy(), np.uint8)
        scale = max(1, round(max(picture.shape[:2]) / 900))
        tinted = cv2.transform(picture, np.column_stack([np.eye(3), _MASK_TINT]) / 2)
        cv2.copyTo(tinted, result.mask, picture)
        for found in result.detections:
            self._paint_track(picture, found, scale)
        if result.state is not State.OK:
            _label(picture, f"{result.state}: {result.reason}".rstrip(": "), (0, 0), _WARNING, scale)
        return picture

    def _paint_track(self, picture: Image, found: Detection, scale: int) -> None:
        colour, (left, top, width, height) = colour_of(found.id), found.xywh
        if (trail := self._trails.get(found.id)) is not None:
            points = trail.clip(-(2**14), 2**14).round().astype(np.int32)
            cv2.polylines(picture, [points], False, colour, scale, cv2.LINE_AA)
        cv2.rectangle(picture, (left, top), (left + width - 1, top + height - 1), colour, scale)
        speed = f": {found.speed:.1f} m/s" if math.isfinite(found.speed) else ""
        _label(picture, f"{found.id}{speed}", (left, top), colour, scale)


def _label(picture: Image, text: str, bottom_left: tuple[int, int], colour: Colour, scale: int) -> None:
    """Dark text on a coloured tab, moved down if it would leave the picture."""
    (width, height), _ = cv2.getTextSize(text, _FONT, 0.4 * scale, scale)
    pad = 2 * scale
    left, bottom = bottom_left[0], max(bottom_left[1], height + 2 * pad)
    cv2.rectangle(picture, (left, bottom - height - 2 * pad), (left + width + 2 * pad, bottom), colour, cv2.FILLED)
    cv2.putText(picture, text, (left + pad, bottom - pad), _FONT, 0.4 * scale, (0, 0, 0), scale, cv2.LINE_AA)
