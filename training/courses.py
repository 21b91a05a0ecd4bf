"""How each of the two networks is trained."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from moving_bg_ros.core.network.layers import Weights

from .close import batches as close_batches
from .close import examples as close_examples
from .close import model as close_model
from .judge import batches as judge_batches
from .judge import examples as judge_examples
from .judge import model as judge_model
from .rounds import Course, Plan
from .validation import CLIPS, validate
from .weights import random_close_look, random_judge

JUDGE_PLAN = Plan(160, clips=55, steps=700, kept=14_000, averaged_rounds=48, filling_rounds=16, warm_up_steps=2000)
CLOSE_PLAN = Plan(160, clips=50, steps=900, kept=500_000, averaged_rounds=4, filling_rounds=16, warm_up_steps=600)


def judge_course(footage: Path, validation_clips: int = CLIPS) -> Course:
    batches = [partial(judge_batches.draw_batch, shape) for shape in judge_batches.SHAPES]
    scores = partial(validate, footage, validation_clips)
    return Course(random_judge, judge_examples.examples, judge_examples.EXAMPLE, batches, judge_model.losses, scores)


def close_course(footage: Path, judge: Weights, validation_clips: int = CLIPS) -> Course:
    shadows_from = close_batches.LATE * CLOSE_PLAN.rounds * CLOSE_PLAN.clips
    examples = partial(close_examples.examples, judge=judge, footage=footage, shadows_from=shadows_from)
    scores = partial(validate, footage, validation_clips, judge)
    record, batches = close_examples.EXAMPLE, [close_batches.draw_batch]
    return Course(random_close_look, examples, record, batches, close_model.losses, scores)
