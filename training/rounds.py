"""Training in rounds. One core runs the latest weights on new clips, and validates them, while the other trains.

Round n's examples are measured with the weights from round n - 2, so results do not depend on which core is faster.
"""

from __future__ import annotations

import io
import math
import multiprocessing
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from moving_bg_ros.core.network.layers import Weights, load_weights

from .files import write_whole
from .forward import Parameters
from .optimiser import Optimiser
from .weights import save_weights

COOLING_SHARE = 0.6  # of the steps, over which the learning rate falls to nothing
VALIDATIONS = 3  # in a run, beside the last


class Plan(NamedTuple):
    rounds: int
    clips: int  # a round
    steps: int  # a round
    kept_rounds: int  # whose examples are still trained on
    averaged_rounds: int  # The mean of the last ones' weights is shipped.
    filling_rounds: int  # Until there are this many, a round takes fewer steps, so as not to learn its clips by heart.
    warm_up_steps: int

    def steps_before(self, number: int) -> int:
        return sum(math.ceil(self.steps * min((each + 1) / self.filling_rounds, 1)) for each in range(number))


class Course(NamedTuple):
    """What one network is taught with."""

    start: Callable[[], Weights]
    examples: Callable[[int, Weights], Iterator[np.ndarray]]  # of one clip, by its number
    draw_batch: Callable[[list[np.ndarray], np.random.Generator, float], Any]  # the last is the share of rounds done
    losses: Callable[[Parameters, Any], dict[str, Tensor]]
    validate: Callable[[Weights], dict[str, float]]


def train(course: Course, plan: Plan, folder: Path) -> Path:
    """Goes on from what `folder` holds. Returns the file with the final weights."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    optimiser, checkpoint, done, commit = Optimiser(course.start()), folder / "checkpoint.pt", 0, _commit()
    if checkpoint.exists():
        stored = torch.load(checkpoint)
        if stored["plan"] != tuple(plan):
            raise ValueError(f"{folder} holds a run with another plan; remove it to start again")
        optimiser.restore(stored["optimiser"])
        done, commit = stored["rounds"], stored["commit"]
    save_weights(course.start(), _weights_file(folder, -1))

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), cv2.setNumThreads, (1,)) as other_core:

        def examples_of(number: int) -> Future[None]:
            clips = range(number * plan.clips, (number + 1) * plan.clips) if number < plan.rounds else range(0)
            weights_file = _weights_file(folder, max(number - 2, -1))
            return other_core.submit(_write_examples, course, clips, weights_file, _examples_file(folder, number))

        upcoming = examples_of(done)
        for number in range(done, plan.rounds):
            began = time.monotonic()
            upcoming.result()
            waited_s, upcoming = time.monotonic() - began, examples_of(number + 1)
            means = _train_round(course, optimiser, plan, number, folder)
            save_weights(optimiser.weights(), _weights_file(folder, number))
            state = io.BytesIO()
            torch.save(
                {"plan": tuple(plan), "rounds": number + 1, "commit": commit, "optimiser": optimiser.state()}, state
            )
            write_whole(checkpoint, state.getbuffer())
            _examples_file(folder, number - plan.kept_rounds + 1).unlink(missing_ok=True)
            timing = f"{time.monotonic() - began:.0f} s, {waited_s:.0f} of them waiting for clips"
            print(f"round {number + 1} of {plan.rounds}: {_in_words(means)} ({timing})", flush=True)
            if (number + 1) % math.ceil(plan.rounds / (VALIDATIONS + 1)) == 0 and number + 1 < plan.rounds:
                other_core.submit(course.validate, optimiser.weights()).add_done_callback(
                    _printer(f"round {number + 1}")
                )

    last = [load_weights(_weights_file(folder, number)) for number in range(plan.rounds)[-plan.averaged_rounds :]]
    mean = {
        name: np.mean([each[name].astype(np.float32) for each in last], axis=0).astype(np.float16) for name in last[0]
    }
    scores = course.validate(mean)
    print(f"validation of the final weights: {_in_words(scores)}", flush=True)
    save_weights(mean, folder / "weights.npz", {"commit": commit, "plan": plan._asdict(), "validation": scores})
    return folder / "weights.npz"


def _write_examples(course: Course, clips: range, weights_file: Path, path: Path) -> None:
    """Does nothing if an earlier run has written them."""
    if clips and not path.exists():
        weights, contents = load_weights(weights_file), io.BytesIO()
        np.save(contents, np.array([example for number in clips for example in course.examples(number, weights)]))
        write_whole(path, contents.getbuffer())


def _train_round(course: Course, optimiser: Optimiser, plan: Plan, number: int, folder: Path) -> dict[str, float]:
    kept = range(max(number - plan.kept_rounds + 1, 0), number + 1)
    # The newer half counts twice: it shows the mistakes that the network still makes.
    stores = [np.load(_examples_file(folder, each), "r").view(np.ndarray) for each in kept]
    stores += stores[len(stores) // 2 :]
    random, means = np.random.default_rng(number), Counter[str]()
    steps, all_steps = range(plan.steps_before(number), plan.steps_before(number + 1)), plan.steps_before(plan.rounds)
    for step in steps:
        parts = course.losses(optimiser.parameters, course.draw_batch(stores, random, number / plan.rounds))
        torch.stack(list(parts.values())).sum().backward()
        optimiser.step(min((step + 1) / plan.warm_up_steps, 1, (1 - step / all_steps) / COOLING_SHARE))
        means.update({name: each.item() / len(steps) for name, each in parts.items()})
    return dict(means)


def _printer(what: str) -> Callable[[Future[dict[str, float]]], None]:
    return lambda scores: print(f"validation of {what}: {_in_words(scores.result())}", flush=True)


def _in_words(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in scores.items())


def _commit() -> str:
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    return (
        subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True).stdout.strip() or "unknown"
    )


def _weights_file(folder: Path, number: int) -> Path:
    return folder / f"weights-{number + 1:03}.npz"


def _examples_file(folder: Path, number: int) -> Path:
    return folder / f"examples-{number + 1:03}.npy"
