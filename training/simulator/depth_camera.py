"""What a stereo camera or a lidar makes of the true depth."""

from __future__ import annotations

from statistics import NormalDist

import cv2
import numpy as np

from moving_bg_ros.core.arrays import Floats

from .chance import Chance
from .filming import LabelledFrame

FARTHEST_M = 65.0  # that 16 bits of millimetres hold


class DepthCamera:
    """One device, through one clip. `kind` is "stereo" or "lidar"."""

    def __init__(self, chance: Chance, kind: str = "stereo") -> None:
        self._kind, self._random = kind, np.random.default_rng(chance.getrandbits(32))
        self._offset = np.array([chance.gauss(0, 0.002), chance.gauss(0, 0.002)])  # of its registration, in widths
        self._lag = chance.choice((0, chance.within(0.15), chance.within(0.4)))  # of a frame's step
        self._last_turn: np.ndarray | None = None
        # A stereo camera's error is even in 1 / depth: its disparity's, over its focal length times its baseline.
        self._noise_per_m = chance.scale(0.0012, 0.007)
        self._blotch = chance.scale(0.006, 0.03)  # how wide its errors are, in widths
        self._holes, self._speckles = chance.scale(0.01, 0.3), chance.scale(2e-4, 0.01) * chance.happens(0.6)
        self._baseline_m, self._reach_m = chance.uniform(0.03, 0.12), chance.scale(8, 40)
        self._beams, self._fixed_seed = chance.choice((16, 32, 64, 64)), chance.getrandbits(32)

    def measure(self, frame: LabelledFrame) -> np.ndarray:
        """Millimetres at half the frame's size, and 0 where unknown. Frames must come in order."""
        nearness = self._seen(frame)
        nearness = self._matched(nearness) if self._kind == "stereo" else self._scanned(nearness)
        return (1000 / np.where(nearness > 1 / FARTHEST_M, nearness, np.inf)).round().astype(np.uint16)

    def _seen(self, frame: LabelledFrame) -> Floats:
        """1 / depth, a little aside, and a little earlier or later."""
        (height, width), turn = frame.depth.shape, frame.pose[:3, :3]
        pitch, yaw, _ = cv2.Rodrigues(turn.T @ (turn if self._last_turn is None else self._last_turn))[0].ravel()
        self._last_turn, slip = turn, width * (self._offset + self._lag * np.array([yaw, -pitch]))
        return cv2.warpAffine(
            1 / frame.depth.clip(0.3), np.c_[2 * np.eye(2), slip], (width // 2, height // 2),
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip

    def _matched(self, nearness: Floats) -> Floats:
        """Near things grow fatter, and hide what lies to their left from the other lens."""
        shape, fixed = nearness.shape, np.random.default_rng(self._fixed_seed)
        fattened = np.where(self._blotches(shape) > 0, cv2.dilate(nearness, np.ones((3, 3), np.uint8)), nearness)
        noise = 0.8 * self._blotches(shape) + 0.6 * self._blotches(shape, 3, fixed)
        measured = fattened + self._noise_per_m * noise
        wrong = self._blotches(shape) > _exceeded_by(self._speckles)
        measured[wrong] *= np.exp(self._blotches(shape, 4)[wrong])
        columns = np.arange(shape[1]) - self._baseline_m * shape[1] * nearness  # in the other lens
        hidden = columns > np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1] + 0.5
        blank = 0.6 * self._blotches(shape, 2) + 0.8 * self._blotches(shape, 6, fixed) > _exceeded_by(self._holes)
        return np.where(hidden | blank | (columns < 0) | (measured < 1 / self._reach_m), 0, measured)

    def _scanned(self, nearness: Floats) -> Floats:
        """From above the camera, so that it sees some of what near things hide."""
        shape, random = nearness.shape, self._random
        over = np.where(random.random(shape) < 0.3, cv2.erode(nearness, np.ones((5, 1), np.uint8)), nearness)
        rows, columns = np.indices(shape, np.float32)
        elevation = (rows / shape[0] - 0.3) / (1 + (columns / shape[1] - 0.5) ** 2 / 2)
        on_beam = (elevation > 0) & (elevation * self._beams / 0.7 % 1 < self._beams / 0.7 / shape[0])
        returned = on_beam & (random.random(shape) < 0.6) & (self._blotches(shape, 4) < _exceeded_by(self._holes / 2))
        return returned * over / (1 + 0.02 * over * random.standard_normal(shape, np.float32))

    def _blotches(self, shape: tuple[int, ...], wider: float = 1, random: np.random.Generator | None = None) -> Floats:
        """Smooth noise with a deviation of about 1."""
        columns = int(1 / (self._blotch * wider)) + 2
        coarse = (random or self._random).standard_normal((columns * shape[0] // shape[1] + 2, columns), np.float32)
        return 1.15 * cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _exceeded_by(share: float) -> float:
    """The level that this share of normal draws lies above."""
    return -NormalDist().inv_cdf(max(share, 1e-12))


def carried_by(rig: str, chance: Chance) -> DepthCamera | None:
    """The one that a rig may have."""
    odds = {"robot": 0.6, "roaming": 0.5, "car": 0.35, "hand": 0.12}.get(rig, 0.02)
    kind = "lidar" if chance.happens(0.75 if rig == "car" else 0.15) else "stereo"
    return DepthCamera(chance, kind) if chance.happens(odds) else None
