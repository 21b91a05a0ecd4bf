"""These need PyTorch: `make test-training`."""

import numpy as np
import pytest
import torch

from moving_bg_ros.core.judge.network import load_weights, shipped_weights
from moving_bg_ros.core.judge.stage import SURE_LOGIT
from training import batches, rounds
from training.apprentice import Apprentice
from training.examples import COLUMNS, HEIGHT, ROWS, WIDTH, as_example
from training.model import forward, losses, pixel_logits
from training.simulator.scenes import scene
from training.weights import random_weights

SMOKE = rounds.Plan(rounds=3, clips=1, steps=25, kept_rounds=2)


def as_parameters(weights):
    return {name: torch.tensor(each).float() for name, each in weights.items()}


def test_training_learns_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("training.optimiser.AVERAGE_STEPS", 3)
    for name in "WARM_UP_STEPS", "FILLING_ROUNDS":
        monkeypatch.setattr(rounds, name, 1)
    whole = load_weights(rounds.train(SMOKE, random_weights(), tmp_path / "whole"))

    def interrupted(optimiser, plan, number, folder, train_round=rounds._train_round):
        if number == 1:
            raise KeyboardInterrupt
        return train_round(optimiser, plan, number, folder)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rounds, "_train_round", interrupted)
        rounds.train(SMOKE, random_weights(), tmp_path / "resumed")
    resumed = load_weights(rounds.train(SMOKE, random_weights(), tmp_path / "resumed"))
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)

    stores = [np.load(path) for path in (tmp_path / "whole").glob("examples-*.npy")]
    batch = batches.draw_batch(stores, np.random.default_rng(0))
    before, after = (sum(losses(as_parameters(each), batch).values()) for each in (random_weights(), whole))
    assert after < 0.9 * before
    with pytest.raises(ValueError, match="another plan"):
        rounds.train(SMOKE._replace(steps=1), random_weights(), tmp_path / "whole")


def test_the_trainer_and_the_detector_compute_the_same_belief(monkeypatch):
    detector = Apprentice(shipped_weights())
    for frame in scene("fly_over", 8, (WIDTH, HEIGHT)):
        detector.process(frame.image, frame.stamp)
    for name, value in {"SHAPES": [(1, ROWS, COLUMNS)], "FORGETS": 0}.items():
        monkeypatch.setattr(batches, name, value)
    batch = batches.draw_batch([as_example(detector.verdict, frame)[None]], np.random.default_rng(0))
    verdict, _ = forward(as_parameters(shipped_weights()), torch.from_numpy(batch.inputs))
    logits = pixel_logits(verdict, torch.from_numpy(batch.cues), batch.spots).numpy()
    ours = (detector.verdict.belief / 127.5 - 1) * SURE_LOGIT
    for (row, column), (theirs,) in zip(batch.spots, logits, strict=True):
        believed = (theirs > 0) | (ours[row::4, column::4] > 0)
        assert believed.sum() > 30
        assert np.abs(theirs.clip(max=SURE_LOGIT) - ours[row::4, column::4])[believed].mean() < 0.1
