import re
from pathlib import Path

import numpy as np
import pytest
from films import film
from hypothesis import given, settings
from hypothesis import strategies as st
from measuring import HEIGHT, SIZE, WIDTH, by_cell

from moving_bg_ros.core.close.cues import CUE
from moving_bg_ros.core.judge.cues import CELL_CUE, PIXEL_CUE
from moving_bg_ros.core.judge.layers import WEIGHTS_FILE
from moving_bg_ros.core.network.layers import shipped_weights
from training.apprentice import Apprentice
from training.simulator.filming import film as film_shoot
from training.simulator.random_shoots import random_shoot


def cues_after(images):
    detector = Apprentice(shipped_weights(WEIGHTS_FILE), None)
    for number, image in enumerate(images):
        detector.process(image, number / 10)  # so that each is a key frame
    return detector.verdict and detector.verdict.cues.by_name(*images[0].shape[:2])


@pytest.mark.parametrize(
    "name", ["changed", "moved", "likeness", "confidence", "own_speed", "own_gain", "moved_lately"]
)
def test_a_cue_is_higher_on_movers(name):
    frames = film("fly_over", 30, SIZE)
    cue, mover = cues_after([each.image for each in frames])[name], frames[-1].mask > 0
    mover = mover if cue.shape == (HEIGHT, WIDTH) else by_cell(mover) > 0.5
    assert cue[mover].mean() > cue[~mover].mean() + 0.2


def test_dim_video_gives_about_the_same_cues():
    images = [each.image for each in film("fly_over", 30, SIZE)[:10]]
    plain, dim = cues_after(images), cues_after([image // 2 for image in images])
    for name in "brightness_detail", "changed", "lighter", "own_x", "own_speed", "texture", "mismatch":
        assert np.abs(plain[name] - dim[name]).mean() < 0.08, name


@settings(max_examples=10)
@given(st.integers(0, 10_000))
def test_every_cue_stays_within_one(seed):
    frames = film_shoot(random_shoot(seed, (120, 90), 0.2), 5, 25)
    for name, cue in (cues_after([each.image for each in frames]) or {}).items():
        assert np.abs(cue).max() <= 1.001, name


def test_the_manual_gives_every_cue():
    named = set(re.findall(r"`(\w+)`", (Path(__file__).parents[3] / "docs/how-it-works.md").read_text("utf-8")))
    assert named >= {
        *PIXEL_CUE._fields,
        *CELL_CUE._fields,
        *(name for name in CUE._fields if not name.endswith(("_right", "_lower"))),
    }
