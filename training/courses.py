"""How each of the two networks is trained."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from moving_bg_ros.core.network.layers import Weights

from .close import examples as close_examples
from .close import model as close_model
from .judge import batches as judge_batches
from .judge import examples as judge_examples
from .judge import model as judge_model
from .rounds import Course, Plan
from .validation import CLIPS, validate
from .weights import random_close_look, random_judge

JUDGE_PLAN = Plan(160, clips=55, steps=1000, kept_rounds=36, averaged_rounds=48, filling_rounds=16, warm_up_steps=4000)
CLOSE_PLAN = Plan(160, clips=50, steps=600, kept_rounds=120, averaged_rounds=4, filling_rounds=10, warm_up_steps=600)
CLOSE_CLIPS = 8000  # that are filmed; later rounds go through them again


def judge_course(footage: Path, validation_clips: int = CLIPS) -> Course:
    scores = partial(validate, footage, validation_clips)
    return Course(random_judge, judge_examples.examples, judge_batches.draw_batch, judge_model.losses, scores)


def close_course(footage: Path, judge: Weights, validation_clips: int = CLIPS) -> Course:
    examples = partial(close_examples.examples, judge=judge, footage=footage, clips=CLOSE_CLIPS)
    scores = partial(validate, footage, validation_clips, judge)
    return Course(random_close_look, examples, close_model.draw_batch, close_model.losses, scores)
