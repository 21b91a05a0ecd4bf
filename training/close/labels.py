"""The truth about a window, in the form in which the network is to give it."""

from __future__ import annotations

import cv2
import numpy as np

from moving_bg_ros.core.close.cues import Window
from moving_bg_ros.core.close.framing import LEAST_PX
from moving_bg_ros.core.close.layers import ANCHORS, SIDE, STRIDE

from .footage import Still

MIDDLE, LEAST_MIDDLE_PX = 0.2, 2.5  # An anchor within this share of a box from its middle, or this far, must find it.
FREE = 1.7  # One up to this many times as far may.
SMALLEST_PX = 5.0  # A body that shows fewer, of the window's or of the frame's, is not judged.
LEAST_SHOWN = 0.3  # Nor is one with less of its box in the window, unless that fills as much of the window.
FEW = 2  # In a window with more movers, each weighs less, or crowds would outweigh all else.
STANDING = 0.3  # the weight of the box of a body that is no mover

LABELS = np.dtype(
    [
        *(
            (name, np.float16, (ANCHORS, ANCHORS))
            for name in ("mover", "moving", "weight", "box_weight", "shift_weight")
        ),
        ("box", np.float16, (ANCHORS, ANCHORS, 4)),  # distances to the edges, in the window's pixels
        ("shift", np.float16, (ANCHORS, ANCHORS, 2)),
        ("cover", np.uint8, (SIDE, SIDE)),  # by movers, up to 255
        ("cover_weight", np.uint8, (SIDE, SIDE)),
        ("snow", np.float16),
    ]
)
_ANCHORS = (np.indices((ANCHORS, ANCHORS))[::-1].reshape(2, -1).T + 0.5) * STRIDE


def ids_in(window: Window, still: Still) -> np.ndarray:
    """The body at each quarter of the window's pixels."""
    step = window.scale / 2
    to_frame = np.array([(step, 0, window.left + step / 2 - 0.5), (0, step, window.top + step / 2 - 0.5)])
    return cv2.warpAffine(still.ids, to_frame, (2 * SIDE,) * 2, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)


def labels_of(window: Window, still: Still, shifts: np.ndarray, changed: np.ndarray | None = None) -> np.ndarray:
    """`shifts` are the bodies', in input pixels. A mover is not judged unless it shows in `changed`, SIDE x SIDE."""
    labels, ids, bodies = np.zeros((), LABELS), ids_in(window, still), still.bodies
    counts = np.bincount(ids.ravel(), minlength=len(bodies))
    unsure = bodies["is_unsure"] | (bodies["is_mover"] & (np.minimum(counts / 4, bodies["area"]) < SMALLEST_PX))
    if changed is not None:
        showing = np.bincount(ids[::2, ::2].ravel(), changed.ravel(), len(bodies))
        unsure |= bodies["is_mover"] & (showing < 0.03 * counts + 1)
    for name, chosen in ("cover", bodies["is_mover"]), ("cover_weight", ~unsure):
        labels[name] = cv2.resize((chosen * np.uint8(255)).take(ids), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    labels["snow"], labels["weight"] = still.flakes.any(), 1
    (rows,) = np.nonzero((counts > 0) & (bodies["area"] > 0))
    if len(rows):
        boxes = (bodies["box"][rows] - (window.left, window.top) * 2) / window.scale
        _label_anchors(boxes, bodies[rows], unsure[rows], shifts[rows] / window.scale, window.scale, labels)
    return labels


def _label_anchors(
    boxes: np.ndarray, bodies: np.ndarray, unsure: np.ndarray, shifts: np.ndarray, scale: float, labels: np.ndarray
) -> None:
    inner = boxes.clip(0, SIDE)
    sizes, middles = inner[:, 2:] - inner[:, :2], (inner[:, :2] + inner[:, 2:]) / 2
    shown = sizes.prod(axis=1) / (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    unsure = unsure | (bodies["is_mover"] & (np.maximum(shown, sizes.prod(axis=1) / SIDE**2) < LEAST_SHOWN))
    distances = (np.abs(_ANCHORS[:, None] - middles) / np.maximum(MIDDLE * sizes, LEAST_MIDDLE_PX)).max(axis=2)
    is_mover = bodies["is_mover"] & ~unsure
    owners = (distances + 0.5 * ~is_mover).argmin(axis=1)
    distance = distances[np.arange(len(owners)), owners]
    central, near, mover = distance <= 1, distance <= FREE, is_mover[owners]
    # Each object counts about alike, however many anchors it has; and less if the window cuts it.
    share = (2 / np.sqrt(np.bincount(owners[central], minlength=len(boxes)).clip(1)) * shown.clip(0.3) ** 2)[owners]
    share /= max(np.count_nonzero(is_mover) / FEW, 1) ** 0.5
    free = (distances[:, is_mover] <= FREE).any(axis=1) | (distances[:, unsure] <= 1.5 * FREE).any(axis=1)
    placed = share * np.where(central, 1, 0.3 * near) * (bodies["area"][owners] >= SMALLEST_PX)
    placed *= np.where((scale > 1.3) & (sizes.max(axis=1) < LEAST_PX), 0.4, 1)[owners]  # It gets a closer look.
    placed /= max(len(boxes) / FEW, 1) ** 0.25
    edges = boxes.clip(-SIDE / 2, 1.5 * SIDE)[owners]
    for name, values in {
        "mover": central & mover,
        "moving": central & mover & bodies["is_moving"][owners],
        "weight": np.where(central & mover, share, ~free),
        "box_weight": placed * np.where(mover, 1, STANDING),
        "shift_weight": placed * mover,
        "box": np.c_[_ANCHORS - edges[:, :2], edges[:, 2:] - _ANCHORS],
        "shift": shifts[owners].clip(-200, 200),
    }.items():
        labels[name] = values.reshape(labels[name].shape)
