"""Training in rounds. One core films new clips and runs the latest judge on them, while the other trains.

Round n's examples are measured with the weights from round n - 2, so results do not depend on which core is faster.
"""

from __future__ import annotations

import math
import multiprocessing
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from moving_bg_ros.core.judge.network import Weights, load_weights

from .batches import draw_batch
from .examples import write_examples
from .model import losses
from .optimiser import Optimiser
from .weights import save_weights

WARM_UP_STEPS = 4000
FILLING_ROUNDS = (
    16  # Until there are this many rounds' clips, a round takes fewer steps, so as not to learn them by heart.
)
AVERAGED_SHARE = 0.55  # of the rounds. The mean of their weights is shipped: the last alone has forgotten some scenes.
COOLING_SHARE = 0.6  # of the steps, over which the learning rate falls to nothing


class Plan(NamedTuple):
    rounds: int = 86
    clips: int = 55  # a round
    steps: int = 1000  # a round
    kept_rounds: int = 36  # whose examples are still trained on; each takes 0.4 GB

    def steps_before(self, number: int) -> int:
        return sum(math.ceil(self.steps * min((each + 1) / FILLING_ROUNDS, 1)) for each in range(number))


def train(plan: Plan, start: Weights, folder: Path) -> Path:
    """Goes on from what `folder` holds. Returns the file with the final weights."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    folder.mkdir(parents=True, exist_ok=True)
    optimiser, checkpoint, done = Optimiser(start), folder / "checkpoint.pt", 0
    if checkpoint.exists():
        stored = torch.load(checkpoint)
        if stored["plan"] != tuple(plan):
            raise ValueError(f"{folder} holds a run with another plan; remove it to start again")
        optimiser.restore(stored["optimiser"])
        done = stored["rounds"]
    save_weights(start, _weights_file(folder, -1))

    def examples_job(number: int) -> tuple:
        seeds = range(number * plan.clips, (number + 1) * plan.clips)
        return (write_examples, seeds, _weights_file(folder, max(number - 2, -1)), _examples_file(folder, number))

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as filming:
        upcoming = filming.submit(*examples_job(done)) if done < plan.rounds else None
        for number in range(done, plan.rounds):
            began = time.monotonic()
            if upcoming:
                upcoming.result()
            waited_s = time.monotonic() - began
            upcoming = filming.submit(*examples_job(number + 1)) if number + 1 < plan.rounds else None
            means = _train_round(optimiser, plan, number, folder)
            save_weights(optimiser.weights(), _weights_file(folder, number))
            state = {"plan": tuple(plan), "rounds": number + 1, "optimiser": optimiser.state()}
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            _examples_file(folder, number - plan.kept_rounds + 1).unlink(missing_ok=True)
            scores = ", ".join(f"{name} {value:.3f}" for name, value in means.items())
            timing = f"{time.monotonic() - began:.0f} s, {waited_s:.0f} of them waiting for clips"
            print(f"round {number + 1} of {plan.rounds}: {scores} ({timing})", flush=True)
    last = [
        load_weights(_weights_file(folder, number))
        for number in range(plan.rounds)[-math.ceil(AVERAGED_SHARE * plan.rounds) :]
    ]
    mean = {name: np.mean([each[name].astype(np.float32) for each in last], axis=0) for name in last[0]}
    save_weights(mean, folder / "weights.npz")
    return folder / "weights.npz"


def _train_round(optimiser: Optimiser, plan: Plan, number: int, folder: Path) -> dict[str, float]:
    kept = range(max(number - plan.kept_rounds + 1, 0), number + 1)
    # The newer half counts twice: it shows the mistakes that the judge still makes.
    stores = [np.load(_examples_file(folder, each), "r").view(np.ndarray) for each in (*kept, *kept[len(kept) // 2 :])]
    random, means = np.random.default_rng(number), Counter[str]()
    steps, all_steps = range(plan.steps_before(number), plan.steps_before(number + 1)), plan.steps_before(plan.rounds)
    for step in steps:
        parts = losses(optimiser.parameters, draw_batch(stores, random))
        torch.stack(list(parts.values())).sum().backward()
        optimiser.step(min((step + 1) / WARM_UP_STEPS, 1, (1 - step / all_steps) / COOLING_SHARE))
        means.update({name: each.item() / len(steps) for name, each in parts.items()})
    return dict(means)


def _weights_file(folder: Path, number: int) -> Path:
    return folder / f"weights-{number + 1:03}.npz"


def _examples_file(folder: Path, number: int) -> Path:
    return folder / f"examples-{number + 1:03}.npy"
