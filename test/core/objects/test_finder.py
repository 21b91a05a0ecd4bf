import numpy as np
from films import film
from measuring import SIZE, measured

from moving_bg_ros import Settings
from moving_bg_ros.core.compiled.planes import new_planes
from moving_bg_ros.core.judge.stage import Verdict
from moving_bg_ros.core.objects.finder import ObjectFinder


def test_what_is_ignored_does_not_count_towards_a_flood():
    (only,), shape = measured(film("fly_over", 2, SIZE)), SIZE[::-1]
    everything, allowed = np.full(shape, 255, np.uint8), np.zeros(shape, np.uint8)
    allowed[:60] = 255
    cells = np.zeros((60, 80, 16), np.int16)
    verdict = Verdict(everything, 0 * everything, cells, new_planes(2, 60, 80), None)
    objects = ObjectFinder(shape, allowed, Settings(), 1).in_verdict(verdict, only, np.eye(3))
    assert objects.flagged_share == 0.25
