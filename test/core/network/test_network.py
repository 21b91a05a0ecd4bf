import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros.core.close import layers as close
from moving_bg_ros.core.close.cues import INPUTS
from moving_bg_ros.core.compiled.fixed_point import ONE
from moving_bg_ros.core.judge import layers as judge
from moving_bg_ros.core.judge.cues import by_cell, layout_of, new_inputs
from moving_bg_ros.core.network.convolution import Layout
from moving_bg_ros.core.network.layers import shipped_weights
from moving_bg_ros.core.network.network import GATE_OPEN_ABOVE, Network
from training.weights import random_close_look, random_judge, record_of


def plain_forward(layers, weights, inputs):
    maps = {"cues": inputs}
    for layer in layers:
        source, stride, kernels = maps[layer.source], 1 + (layer.size == 2), weights[f"{layer.name}.weight"]
        padded = np.pad(source, ((layer.size // 3, layer.size // 2),) * 2 + ((0, 0),))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (layer.size,) * 2, (0, 1))[::stride, ::stride]
        total = np.tensordot(windows, kernels, ((2, 3, 4), (1, 2, 3))) + weights[f"{layer.name}.bias"]
        if layer.addend:
            times = 2 if layer.addend.startswith("up") else 1
            total += maps[layer.addend].repeat(times, 0).repeat(times, 1)[: len(total), : total.shape[1]]
        maps[layer.name] = total.clip(0) if layer.rectified else total
    return maps


@settings(max_examples=15)
@given(st.integers(2, 20), st.integers(2, 24), st.sampled_from([0.5, -0.1]))
def test_the_kernels_compute_plain_convolutions_wherever_the_gate_is_open(tiles_down, tiles_across, gate_bias):
    grid, weights = (2 * tiles_down, 2 * tiles_across), dict(random_judge())
    weights["gate.bias"] = np.full(16, GATE_OPEN_ABOVE + gate_bias, np.float32)
    inputs = new_inputs(*grid)
    network = Network(judge.LAYERS, weights, inputs.reshape(-1).view(np.int16), layout_of(inputs, *grid))
    random = np.random.default_rng(0)
    for _ in range(2):  # The first run leaves stale values behind.
        inputs.view(np.int16)[:] = random.integers(-ONE, ONE, inputs.view(np.int16).shape)
        opened = network.run().repeat(4, 0).repeat(4, 1)[: grid[0], : grid[1]]
    opened = cv2.dilate(opened, None) > 0
    expected = plain_forward(judge.LAYERS, weights, by_cell(inputs, *grid).copy().view(np.int16) / ONE)
    np.testing.assert_allclose(network.activations("gate") / ONE, expected["gate"], atol=0.02)
    np.testing.assert_allclose(network.activations("verdict")[opened] / ONE, expected["verdict"][opened], atol=0.02)


@pytest.mark.parametrize("kind", ["random", "shipped"])
def test_so_do_they_for_the_close_look(kind):
    weights, side = random_close_look() if kind == "random" else shipped_weights(close.WEIGHTS_FILE), close.CELLS
    cues = np.random.default_rng(0).integers(-ONE // 4, ONE // 4, (side, side, INPUTS), np.int16)
    network = Network(close.LAYERS, weights, cues.reshape(-1), Layout(0, side * INPUTS, INPUTS, 2, side, side, 0))
    network.run()
    expected = plain_forward(close.LAYERS, weights, cues / ONE)
    for name in "objects", "bodies":
        np.testing.assert_allclose(network.activations(name) / ONE, expected[name], atol=0.1)


def test_the_shipped_weights_are_small_and_fit_the_layers():
    assert judge.WEIGHTS_FILE.stat().st_size + close.WEIGHTS_FILE.stat().st_size < 1_500_000
    for path, start in (judge.WEIGHTS_FILE, random_judge()), (close.WEIGHTS_FILE, random_close_look()):
        shipped, wanted = ({name: each.shape for name, each in one.items()} for one in (shipped_weights(path), start))
        assert shipped == wanted
        record = record_of(path)
        assert re.fullmatch("[0-9a-f]{7,}", record["commit"]) and record["validation"]["pixel_f"] > 0.5
