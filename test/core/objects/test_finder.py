import numpy as np
from films import film, run
from measuring import SIZE

from moving_bg_ros import Detector, Settings
from moving_bg_ros.core.judge.stage import Judge
from moving_bg_ros.core.objects.finder import ObjectFinder


def test_what_is_ignored_does_not_count_towards_a_flood(monkeypatch):
    measurements, judge, shape = [], Judge.judge, SIZE[::-1]
    monkeypatch.setattr(Judge, "judge", lambda self, measured: measurements.append(measured) or judge(self, measured))
    detector, allowed = Detector(), np.zeros(shape, np.uint8)
    run(detector, film("fly_over", 2, SIZE))
    allowed[:60] = 255
    verdict = detector._report.sighting.verdict._replace(movers=np.full(shape, 255, np.uint8))
    objects = ObjectFinder(shape, allowed, Settings(), 1).in_verdict(verdict, *measurements, np.eye(3))
    assert objects.flagged_share == 0.25
