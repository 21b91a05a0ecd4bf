"""Training in rounds. Workers run the latest weights on new clips while the network trains.

Round n's examples are measured with the weights from round n - 2, so results do not depend on who is faster.
"""

from __future__ import annotations

import io
import math
import subprocess
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from moving_bg_ros.core.network.layers import Weights, load_weights

from .files import write_whole
from .forward import DEVICE, Parameters, replayed
from .optimiser import Optimiser
from .store import Store
from .weights import new_inputs, save_weights
from .workers import Examples, write_examples

COOLING_SHARE = 0.6  # of the steps, over which the learning rate falls to nothing
VALIDATED_EVERY = 54  # rounds, and at the end


class Plan(NamedTuple):
    rounds: int
    clips: int  # a round
    steps: int  # a round
    kept: int  # the latest examples, which are trained on
    averaged_rounds: int  # The mean of the last ones' weights is shipped.
    filling_rounds: int  # Until there are this many, a round takes fewer steps, so as not to learn its clips by heart.
    warm_up_steps: int
    pace: float = 1.0  # of the learning rates

    def steps_before(self, number: int) -> int:
        return sum(math.ceil(self.steps * min((each + 1) / self.filling_rounds, 1)) for each in range(number))


class Course(NamedTuple):
    """What one network is taught with."""

    start: Weights
    examples: Examples
    record: np.dtype  # of an example
    batches: Sequence[Callable[[Store, Tensor], Any]]  # They take turns, and are told the share of rounds done.
    losses: Callable[[Parameters, Any], dict[str, Tensor]]
    validate: Callable[..., dict[str, float]]


def train(course: Course, plan: Plan, folder: Path, workers: Executor) -> Path:
    """Goes on from what `folder` holds. Returns the file with the final weights."""
    torch.set_flush_denormal(True)
    save_weights(course.start, _weights_file(folder, -1))
    trainer = Trainer(course, plan, folder)
    done, commit = trainer.resume()

    def examples_of(number: int) -> list[Future[Path]]:
        clips = range(number * plan.clips, (number + 1) * plan.clips) if number < plan.rounds else range(0)
        job = write_examples, course.examples, course.record
        weights_file = _weights_file(folder, max(number - 2, -1))
        return [workers.submit(*job, clip, weights_file, _examples_file(folder, clip)) for clip in clips]

    upcoming = deque(map(examples_of, (done, done + 1)))
    for number in range(done, plan.rounds):
        began = time.monotonic()
        for each in upcoming.popleft():
            trainer.take(each.result())
        waited_s, means = time.monotonic() - began, trainer.train_round(number)
        save_weights(trainer.optimiser.weights(), _weights_file(folder, number))
        upcoming.append(examples_of(number + 2))
        trainer.save(number + 1, commit)
        timing = f"{time.monotonic() - began:.1f} s, {waited_s:.1f} of them waiting for clips"
        print(f"round {number + 1} of {plan.rounds}: {_in_words(means)} ({timing})", flush=True)
        if (number + 1) % VALIDATED_EVERY == 0 and number + 1 < plan.rounds:
            scores = course.validate(trainer.optimiser.weights(), each=workers.map)
            print(f"validation of round {number + 1}: {_in_words(scores)}", flush=True)

    mean = _mean(
        [load_weights(_weights_file(folder, number)) for number in range(plan.rounds)[-plan.averaged_rounds :]]
    )
    if plan.pace < 1:  # Fine-tuning on few clips forgets a little. Halfway back validates better than either end.
        stem = np.where(new_inputs(course.start), mean["stem.weight"], course.start["stem.weight"])
        mean = _mean([mean, {**course.start, "stem.weight": stem}])
    scores = course.validate(mean, each=workers.map)
    print(f"validation of the final weights: {_in_words(scores)}", flush=True)
    record = {"commit": commit, "plan": plan._asdict(), "device": DEVICE.type, "validation": scores}
    save_weights(mean, folder / "weights.npz", record)
    return folder / "weights.npz"


class Trainer:
    """The weights, and the examples that they are trained on."""

    def __init__(self, course: Course, plan: Plan, folder: Path) -> None:
        self._course, self._plan, self._folder = course, plan, folder
        self.optimiser, self.store = Optimiser(course.start, plan.pace), Store(course.record, plan.kept, folder)
        self._files: deque[tuple[Path, int]] = deque()  # of the examples in the store, and how many each holds
        self._progress, self._pace = torch.zeros((), device=DEVICE), torch.zeros((), device=DEVICE)
        self._totals: dict[str, Tensor] = {}
        self._steps = [replayed(self._step, each) for each in course.batches]

    def resume(self) -> tuple[int, str]:
        """The rounds that are done, and the commit at which the run began."""
        if not (self._folder / "checkpoint.pt").exists():
            return 0, _commit()
        stored = torch.load(self._folder / "checkpoint.pt", DEVICE)
        if stored["plan"] != tuple(self._plan):
            raise ValueError(f"{self._folder} holds a run with another plan; remove it to start again")
        self.optimiser.restore(stored["optimiser"])
        for clip in range(stored["rounds"] * self._plan.clips):
            if (path := _examples_file(self._folder, clip)).exists():
                self.take(path)
        return stored["rounds"], stored["commit"]

    def save(self, rounds: int, commit: str) -> None:
        contents, plan = io.BytesIO(), tuple(self._plan)
        torch.save({"plan": plan, "rounds": rounds, "commit": commit, "optimiser": self.optimiser.state()}, contents)
        write_whole(self._folder / "checkpoint.pt", contents.getbuffer())
        spare = sum(count for _, count in self._files) - self._plan.kept
        while (spare := spare - self._files[0][1]) >= 0:
            self._files.popleft()[0].unlink()

    def take(self, path: Path) -> None:
        examples = np.load(path, "c")
        self.store.add(examples)
        self._files.append((path, len(examples)))

    def train_round(self, number: int) -> dict[str, float]:
        """Returns the mean losses."""
        plan = self._plan
        steps, all_steps = range(*map(plan.steps_before, (number, number + 1))), plan.steps_before(plan.rounds)
        torch.manual_seed(number)
        self._progress.fill_(number / plan.rounds)
        for total in self._totals.values():
            total.zero_()
        for step in steps:
            self._pace.fill_(min((step + 1) / plan.warm_up_steps, 1, (1 - step / all_steps) / COOLING_SHARE))
            self._steps[step % len(self._steps)]()
        return {name: total.item() / len(steps) for name, total in self._totals.items()}

    def _step(self, draw_batch: Callable[[Store, Tensor], Any]) -> None:
        parts = self._course.losses(self.optimiser.parameters, draw_batch(self.store, self._progress))
        torch.stack(list(parts.values())).sum().backward()
        self.optimiser.step(self._pace)
        for name, each in parts.items():
            self._totals.setdefault(name, torch.zeros_like(each)).add_(each.detach())


def _mean(many: list[Weights]) -> Weights:
    return {
        name: np.mean([each[name] for each in many], axis=0, dtype=np.float32).astype(np.float16) for name in many[0]
    }


def _in_words(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in scores.items())


def _commit() -> str:
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    return (
        subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True).stdout.strip() or "unknown"
    )


def _weights_file(folder: Path, number: int) -> Path:
    return folder / f"weights-{number + 1:03}.npz"


def _examples_file(folder: Path, clip: int) -> Path:
    return folder / "examples" / f"{clip:05}.npy"
