"""What the papers compare themselves with, as parts for our pipeline."""

import itertools

import cv2
import numpy as np

from moving_bg_ros import Detector
from moving_bg_ros.core.background.model import YesNoModel
from moving_bg_ros.core.camera.registration import Registration


def _carried(previous, previous_from_frame, where_new):
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = previous.shape[::-1]
    return cv2.warpPerspective(previous, previous_from_frame, size, where_new.copy(), flags, cv2.BORDER_TRANSPARENT)


class FrameDifference(YesNoModel):
    """The background is the previous frame, in grey."""

    # Only a mover's front and back differ between frames; without joining them, this would be no fair rival.
    CLOSING = np.ones((7, 7), np.uint8)

    def __init__(self, first_frame, settings, workers):
        super().__init__(first_frame, settings, workers)
        self._last = first_frame[..., 0].copy()
        self._threshold = settings.vibe_radius

    def foreground(self, frame, previous_from_frame):
        previous, self._last = self._last, frame[..., 0].copy()
        difference = cv2.absdiff(self._last, _carried(previous, previous_from_frame, self._last))
        return cv2.morphologyEx(cv2.compare(difference, self._threshold, cv2.CMP_GT), cv2.MORPH_CLOSE, self.CLOSING)

    def learn(self, movers):
        pass

    def image(self):
        return self._last[..., None]


class SingleGaussian(YesNoModel):
    """One Gaussian of grey for each pixel, searched in the codebook's window, with the mixture's rate and threshold."""

    FIRST_VARIANCE, LEAST_VARIANCE = 12**2, 7**2

    def __init__(self, first_frame, settings, workers):
        super().__init__(first_frame, settings, workers)
        self._settings = settings
        self._mean = self._frame = first_frame[..., 0].astype(np.float32)
        self._variance = self._first_variance = np.full_like(self._mean, self.FIRST_VARIANCE)

    def foreground(self, frame, previous_from_frame):
        self._frame = frame[..., 0].astype(np.float32)
        self._mean = _carried(self._mean, previous_from_frame, self._frame)
        self._variance = _carried(self._variance, previous_from_frame, self._first_variance)
        reach, spread = self._settings.codebook_search_radius, self._settings.gmm_deviations * np.sqrt(self._variance)
        low, high = (np.pad(bound, reach, "edge") for bound in (self._mean - spread, self._mean + spread))
        foreground, (height, width) = np.ones(self._frame.shape, bool), self._frame.shape
        for top, left in itertools.product(range(2 * reach + 1), repeat=2):
            window = np.s_[top : top + height, left : left + width]
            foreground &= (self._frame < low[window]) | (self._frame > high[window])
        return foreground.astype(np.uint8) * 255

    def learn(self, movers):
        rate, difference = self._settings.gmm_learning_rate, self._frame - self._mean
        self._mean += rate * difference
        variance = self._variance + rate * (difference**2 - self._variance)
        self._variance = variance.clip(self.LEAST_VARIANCE, self.FIRST_VARIANCE)  # Or passing movers would blind it.

    def image(self):
        return self._mean.astype(np.uint8)[..., None]


class OrbMatching(Registration):
    """FAST corners found in each image apart, and paired by their descriptors."""

    def pairs(self, frame, reference):
        orb = cv2.ORB.create(nfeatures=500, nlevels=1, edgeThreshold=16, fastThreshold=10)
        (corners, looks), (others, other_looks) = (
            orb.detectAndCompute(each.pixels, None) for each in (frame, reference)
        )
        matches = (
            cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(looks, other_looks) if corners and others else []
        )
        points = np.reshape([(corners[each.queryIdx].pt, others[each.trainIdx].pt) for each in matches], (-1, 2, 2))
        return points[:, 0].copy(), points[:, 1].copy(), np.ones(len(points), bool)


class OrbDetector(Detector):
    def _new_registration(self):
        return OrbMatching(self.settings)


class FrameDifferenceDetector(Detector):
    def __init__(self):
        super().__init__("dobm_vibe_gray", register_to="previous")

    def _new_model(self, first_frame):
        return FrameDifference(first_frame, self.settings, self._workers)


class SingleGaussianDetector(Detector):
    def __init__(self):
        super().__init__("codebook", grey=True)

    def _new_model(self, first_frame):
        return SingleGaussian(first_frame, self.settings, self._workers)
