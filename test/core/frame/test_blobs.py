import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.core.frame.blobs import find_blobs
from moving_bg_ros.core.frame.runs import connected_runs


@given(st.integers(0, 9999), st.integers(1, 30), st.integers(1, 30), st.floats(0, 1))
def test_regions_are_opencvs_components_with_their_holes_filled(seed, height, width, density):
    mask = (np.random.default_rng(seed).random((height, width)) < density).astype(np.uint8) * 255
    ground = cv2.connectedComponents(np.pad(~mask, 1, constant_values=255), connectivity=4)[1]
    expected = cv2.connectedComponents((ground != ground[0, 0]).astype(np.uint8)[1:-1, 1:-1])[1]
    found = np.zeros_like(expected)
    for y, left, right, region in connected_runs(mask).tolist():
        found[y, left:right] = region + 1
    assert np.array_equal(found > 0, expected > 0)
    assert (
        len(set(zip(found.ravel(), expected.ravel(), strict=True))) == len(np.unique(expected)) == len(np.unique(found))
    )


def test_small_and_thin_blobs_are_dropped():
    mask = np.zeros((40, 60), np.uint8)
    mask[5:15, 5:11] = mask[20:23, 20:23] = mask[30, 5:55] = 255
    assert find_blobs(mask, 10.0).boxes.tolist() == [[5, 5, 11, 15]]
