"""Simulated scenes, filmed once for all tests."""

import functools

import numpy as np

from training.simulator.scenes import scene


@functools.lru_cache(maxsize=12)
def film(name, frames, size=(640, 480)):
    return scene(name, frames, size)


def run(detector, frames):
    return [detector.process(frame.image, frame.stamp) for frame in frames]


def assert_same(ones, others):
    for one, other in zip(ones, others, strict=True):
        assert (one.state, one.detections) == (other.state, other.detections)
        assert np.array_equal(one.mask, other.mask) and np.array_equal(one.homography, other.homography)
