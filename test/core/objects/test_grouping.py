import numpy as np

from moving_bg_ros.core.compiled.fixed_point import ONE
from moving_bg_ros.core.judge.layers import BOX
from moving_bg_ros.core.objects.blobs import find_blobs
from moving_bg_ros.core.objects.grouping import group_pixels


def grouped(*objects, gap=np.s_[:0]):
    """The boxes found, when each cell knows its object's."""
    mask, cells = np.zeros((64, 96), np.uint8), np.zeros((16, 24, 16), np.int16)
    y, x = np.indices((16, 24)) + 0.5
    for left, top, right, bottom in objects:
        mask[top:bottom, left:right] = 255
        own = np.s_[top // 4 : -(-bottom // 4), left // 4 : -(-right // 4)]
        cells[own][..., BOX : BOX + 4] = (
            ONE * np.arcsinh(np.dstack([x - left / 4, y - top / 4, right / 4 - x, bottom / 4 - y]))[own]
        )
    mask[gap] = 0
    return sorted(find_blobs(group_pixels(mask, mask, cells), 6.0)[["left", "top", "right", "bottom"]].tolist())


def test_neighbours_that_touch_are_parted():
    cars = [(8, 8, 40, 20), (8, 20, 40, 32), (40, 9, 71, 21)]
    assert grouped(*cars) == cars


def test_the_pieces_of_a_body_behind_a_pole_are_joined():
    assert grouped((10, 10, 70, 40), gap=np.s_[:, 30:42]) == [(10, 10, 70, 40)]


def test_a_speck_on_the_corner_of_four_cells_is_one_object():
    assert grouped((6, 6, 9, 9)) == [(6, 6, 9, 9)]


def test_nothing_gives_nothing():
    assert grouped() == []
