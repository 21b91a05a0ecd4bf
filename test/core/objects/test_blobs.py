import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.core.background.model import CHANGED, SHADED
from moving_bg_ros.core.compiled.planes import new_planes, picture
from moving_bg_ros.core.objects.blobs import find_blobs
from moving_bg_ros.core.objects.runs import connected_runs
from moving_bg_ros.core.objects.shadows import cut_shadows


def boxes(blobs):
    return blobs[["left", "top", "right", "bottom"]].tolist()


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
    assert boxes(find_blobs(mask, 10.0)[0]) == [(5, 5, 11, 15)]


def test_a_shadow_beside_a_walker_is_cut_but_dark_trousers_and_a_grey_car_stay():
    difference = new_planes(2, 40, 90)
    changed, shaded = (picture(difference, 40, 90)[layer] for layer in (CHANGED, SHADED))
    changed[5:30, 10:18] = 1  # a walker
    shaded[18:30, 10:18] = 1  # trousers
    changed[26:34, 18:40] = shaded[26:34, 18:40] = 1  # the shadow
    changed[5:15, 55:80] = shaded[5:15, 55:80] = 1  # a grey car
    blobs, runs = find_blobs((changed > 0).astype(np.uint8) * 255, 10.0)
    cut_shadows(blobs, runs, difference)
    assert sorted(boxes(blobs)) == [(10, 5, 18, 30), (55, 5, 80, 15)]
