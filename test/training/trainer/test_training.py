"""These need PyTorch: `make test-training`."""

import numpy as np
import pytest
import torch

from moving_bg_ros.core.close import layers as close
from moving_bg_ros.core.close.cues import CUE
from moving_bg_ros.core.close.framing import window_round
from moving_bg_ros.core.compiled.fixed_point import ONE
from moving_bg_ros.core.judge import layers as judge
from moving_bg_ros.core.judge.stage import SURE_LOGIT
from moving_bg_ros.core.network.layers import load_weights, shipped_weights
from training import rounds
from training.apprentice import Apprentice
from training.close import examples, model
from training.close.footage import as_still
from training.courses import close_course, judge_course
from training.forward import forward
from training.judge import batches
from training.judge.examples import COLUMNS, HEIGHT, ROWS, WIDTH, as_example
from training.judge.model import pixel_logits
from training.simulator.scenes import scene
from training.weights import record_of

SMOKE = rounds.Plan(rounds=3, clips=1, steps=25, kept_rounds=2, averaged_rounds=1, filling_rounds=1, warm_up_steps=1)
JUDGE, CLOSE = (shipped_weights(each.WEIGHTS_FILE) for each in (judge, close))


def as_parameters(weights):
    return {name: torch.tensor(each).float() for name, each in weights.items()}


@pytest.fixture
def watching():
    detector = Apprentice(JUDGE, CLOSE)
    for frame in scene("fly_over", 8, (WIDTH, HEIGHT), 10):
        detector.process(frame.image, frame.stamp)
    return detector, frame


@pytest.mark.parametrize("network", ["judge", "close look"])
def test_training_learns_validates_and_resumes_to_the_same_weights(network, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("training.optimiser.AVERAGE_STEPS", 3)
    course = judge_course(tmp_path, 1) if network == "judge" else close_course(tmp_path, JUDGE, 1)
    path = rounds.train(course, SMOKE, tmp_path / "whole")
    assert "validation of round 1: pixel_f" in capsys.readouterr().out
    assert record_of(path).keys() == {"commit", "plan", "validation"}

    def interrupted(course, optimiser, plan, number, folder, train_round=rounds._train_round):
        if number == 1:
            raise KeyboardInterrupt
        return train_round(course, optimiser, plan, number, folder)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rounds, "_train_round", interrupted)
        rounds.train(course, SMOKE, tmp_path / "resumed")
    whole, resumed = load_weights(path), load_weights(rounds.train(course, SMOKE, tmp_path / "resumed"))
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)

    stores = [np.load(path) for path in (tmp_path / "whole").glob("examples-*.npy")]
    batch = course.draw_batch(stores, np.random.default_rng(0), 0.0)
    before, after = (sum(course.losses(as_parameters(each), batch).values()) for each in (course.start(), whole))
    assert after < 0.9 * before
    with pytest.raises(ValueError, match="another plan"):
        rounds.train(course, SMOKE._replace(steps=1), tmp_path / "whole")


def test_the_trainer_and_the_detector_compute_the_same_belief(watching, monkeypatch):
    detector, frame = watching
    for name, value in {"SHAPES": [(1, ROWS, COLUMNS)], "FORGETS": 0}.items():
        monkeypatch.setattr(batches, name, value)
    batch = batches.draw_batch([as_example(detector.verdict, frame)[None]], np.random.default_rng(0), 0.0)
    verdict = forward(judge.LAYERS, as_parameters(JUDGE), torch.from_numpy(batch.inputs))["verdict"]
    logits = pixel_logits(verdict, torch.from_numpy(batch.cues), batch.spots).numpy()
    ours = (detector.verdict.belief / 127.5 - 1) * SURE_LOGIT
    for (row, column), (theirs,) in zip(batch.spots, logits, strict=True):
        believed = (theirs > 0) | (ours[row::4, column::4] > 0)
        assert believed.sum() > 30
        assert np.abs(theirs.clip(max=SURE_LOGIT) - ours[row::4, column::4])[believed].mean() < 0.1


def test_they_find_the_same_in_a_window_and_so_do_its_labels_mirrored_or_not(watching, monkeypatch):
    looker, frame = watching[0].looker, watching[1]
    left, top, width, height = max(frame.boxes.values(), key=lambda box: box[2] * box[3])
    window, still = window_round((left + 6, top, left + width + 6, top + height)), as_still(frame)
    looker.look(looker.scene, window)
    example = examples.as_example(looker.cues, window, still, np.zeros((len(still.bodies), 2)))
    monkeypatch.setattr(model, "RECOLOURED", 0)
    cues, labels = (each[[0, -1]] for each in model.draw_batch([example[None]], np.random.default_rng(0), 0.0)[:2])
    objects = forward(close.LAYERS, as_parameters(CLOSE), torch.from_numpy(cues * np.float32(2 / ONE)))["objects"]
    np.testing.assert_allclose(objects[1], looker.objects / ONE, atol=0.15)
    assert np.array_equal(cues[0, :, ::-1, CUE.recent], cues[1, :, :, CUE.recent_right])
    for found, truth in zip(objects.numpy(), labels, strict=True):
        central = found[truth["mover"] > 0]
        assert central[:, close.MOVER].max() > 1
        reaches = np.sinh(central[:, close.BOX : close.BOX + 4]) * close.STRIDE
        assert np.abs(reaches - truth["box"][truth["mover"] > 0]).mean() < 1.5
