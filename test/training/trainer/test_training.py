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
from training.close import batches as close_batches
from training.close import examples
from training.close.footage import as_still
from training.courses import close_course, judge_course
from training.forward import forward
from training.judge import batches
from training.judge.examples import COLUMNS, EXAMPLE, HEIGHT, ROWS, WIDTH, as_example
from training.judge.model import pixel_logits
from training.optimiser import Optimiser
from training.simulator.scenes import scene
from training.store import Store
from training.weights import random_judge, record_of
from training.workers import new_workers

SMOKE = rounds.Plan(rounds=3, clips=1, steps=25, kept=12, averaged_rounds=1, filling_rounds=1, warm_up_steps=1)
JUDGE, CLOSE = (shipped_weights(each.WEIGHTS_FILE) for each in (judge, close))


def as_parameters(weights):
    return {name: torch.tensor(each).float() for name, each in weights.items()}


def store_of(record, folder, *files):
    store = Store(record, sum(map(len, files)), folder)
    for each in files:
        store.add(each)
    return store


@pytest.fixture(scope="module")
def workers():
    with new_workers() as pool:
        yield pool


@pytest.fixture
def watching():
    detector = Apprentice(JUDGE, CLOSE)
    for frame in scene("fly_over", 8, (WIDTH, HEIGHT), 10):
        detector.process(frame.image, frame.stamp)
    return detector, frame


@pytest.mark.parametrize("network", ["judge", "close look"])
def test_training_learns_validates_and_resumes_to_the_same_weights(network, tmp_path, monkeypatch, capsys, workers):
    monkeypatch.setattr("training.optimiser.AVERAGE_STEPS", 3)
    monkeypatch.setattr(batches, "SHAPES", [(4, 32, 40)])
    monkeypatch.setattr("training.courses.WINDOWS", 16)
    monkeypatch.setattr(rounds, "VALIDATED_EVERY", 1)
    course = judge_course(tmp_path, None, 1) if network == "judge" else close_course(tmp_path, JUDGE, None, 1)
    path = rounds.train(course, SMOKE, tmp_path / "whole", workers)
    assert "validation of round 1: pixel_f" in capsys.readouterr().out
    assert record_of(path).keys() == {"commit", "plan", "device", "validation"}

    def interrupted(trainer, number, train_round=rounds.Trainer.train_round):
        if number == 1:
            raise KeyboardInterrupt
        return train_round(trainer, number)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rounds.Trainer, "train_round", interrupted)
        rounds.train(course, SMOKE, tmp_path / "resumed", workers)
    whole, resumed = load_weights(path), load_weights(rounds.train(course, SMOKE, tmp_path / "resumed", workers))
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)

    store = store_of(course.record, tmp_path, *map(np.load, (tmp_path / "whole").glob("examples/*.npy")))
    batch = course.batches[0](store, torch.tensor(0.0))
    before, after = (sum(course.losses(as_parameters(each), batch).values()) for each in (course.start, whole))
    assert after < 0.9 * before
    with pytest.raises(ValueError, match="another plan"):
        rounds.train(course, SMOKE._replace(steps=1), tmp_path / "whole", workers)


def test_at_a_pace_of_0_only_new_inputs_are_learned():
    start = random_judge()
    start["stem.weight"][:, 3] = 0
    optimiser = Optimiser(start, pace=0.0)
    sum((each - 1).square().sum() for each in optimiser.parameters.values()).backward()
    optimiser.step(torch.tensor(1.0))
    changed = {name: each.detach().numpy() != start[name] for name, each in optimiser.parameters.items()}
    assert np.flatnonzero(changed.pop("stem.weight").any(axis=0)).tolist() == [3]
    assert not any(each.any() for each in changed.values())


def test_the_trainer_and_the_detector_compute_the_same_confidence(watching, monkeypatch, tmp_path):
    detector, frame = watching
    monkeypatch.setattr(batches, "FORGETS", 0)
    store = store_of(EXAMPLE, tmp_path, as_example(detector.verdict, frame)[None])
    batch = batches.draw_batch((1, ROWS, COLUMNS), store, torch.tensor(0.0))
    verdict = forward(judge.LAYERS, as_parameters(JUDGE), batch.inputs)["verdict"]
    (theirs,), ours = (
        pixel_logits(verdict, batch.pixel_cues).numpy(),
        (detector.verdict.confidence / 127.5 - 1) * SURE_LOGIT,
    )
    flagged = (theirs > 0) | (ours > 0)
    assert flagged.sum() > 480
    assert np.abs(theirs.clip(max=SURE_LOGIT) - ours)[flagged].mean() < 0.1


def test_they_find_the_same_in_a_window_and_so_do_its_labels_mirrored_or_not(watching, monkeypatch, tmp_path):
    looker, frame = watching[0].looker, watching[1]
    left, top, width, height = max(frame.boxes.values(), key=lambda box: box[2] * box[3])
    window, still = window_round((left + 6, top, left + width + 6, top + height)), as_still(frame)
    looker.look(looker.scene, window)
    example = examples.as_example(looker.cues, window, still, np.zeros((len(still.bodies), 2)))
    monkeypatch.setattr(close_batches, "RECOLOURED", 0)
    batch = close_batches.draw_batch(2, 1.0, store_of(examples.EXAMPLE, tmp_path, example[None]), torch.tensor(0.0))
    labels = [{name: each[row].numpy() for name, each in batch.truth.items()} for row in (0, -1)]
    cues = batch.cues[[0, -1]].numpy()
    objects = forward(close.LAYERS, as_parameters(CLOSE), torch.from_numpy(cues * np.float32(2 / ONE)))["objects"]
    np.testing.assert_allclose(objects[1], looker.objects / ONE, atol=0.15)
    assert np.array_equal(cues[0, :, ::-1, CUE.recent], cues[1, :, :, CUE.recent_right])
    for found, truth in zip(objects.numpy(), labels, strict=True):
        central = found[truth["mover"] > 0]
        assert central[:, close.MOVER].max() > 1
        reaches = np.sinh(central[:, close.BOX : close.BOX + 4]) * close.STRIDE
        assert np.abs(reaches - truth["box"][truth["mover"] > 0]).mean() < 1.5
