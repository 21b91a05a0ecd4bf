"""How each of the two networks is trained: from random weights, or on from the package's."""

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
# At a pace of 0 the judge learns only its new inputs, those from depth, and stays as it is without them.
JUDGE_FINE_TUNING = Plan(
    10, clips=150, steps=70, kept=2000, averaged_rounds=2, filling_rounds=2, warm_up_steps=20, pace=0
)
CLOSE_FINE_TUNING = Plan(
    24, clips=50, steps=260, kept=80_000, averaged_rounds=6, filling_rounds=8, warm_up_steps=100, pace=0.12
)
WINDOWS, FINE_TUNING_WINDOWS = 160, 64  # in a batch


def judge_course(footage: Path, start: Weights | None = None, validation_clips: int = CLIPS) -> Course:
    examples = partial(judge_examples.examples, only_with_depth=bool(start))
    batches = [partial(judge_batches.draw_batch, shape) for shape in judge_batches.SHAPES]
    scores = partial(validate, footage, validation_clips)
    return Course(start or random_judge(), examples, judge_examples.EXAMPLE, batches, judge_model.losses, scores)


def close_course(footage: Path, judge: Weights, start: Weights | None = None, validation_clips: int = CLIPS) -> Course:
    windows, late = (FINE_TUNING_WINDOWS, 0.0) if start else (WINDOWS, close_batches.LATE)
    shadows_from = late * CLOSE_PLAN.rounds * CLOSE_PLAN.clips
    examples = partial(close_examples.examples, judge=judge, footage=footage, shadows_from=shadows_from)
    batches, scores = (
        [partial(close_batches.draw_batch, windows, late)],
        partial(validate, footage, validation_clips, judge),
    )
    return Course(start or random_close_look(), examples, close_examples.EXAMPLE, batches, close_model.losses, scores)
