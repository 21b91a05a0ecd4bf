"""Either network, in PyTorch."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from moving_bg_ros.core.network.layers import Layer

from .weights import HEADS

Parameters = dict[str, Tensor]
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# Where the processor has it, bfloat16 is about twice as fast. Elsewhere it is many times slower.
QUICK_TYPE = torch.bfloat16 if DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported() else torch.float32


def forward(layers: Sequence[Layer], parameters: Parameters, inputs: Tensor) -> dict[str, Tensor]:
    """The layers that are read, by name. Channels come last, in and out. It computes in the type of `inputs`."""
    maps = {"cues": inputs.permute(0, 3, 1, 2)}
    for layer in layers:
        weight, bias = (parameters[f"{layer.name}.{part}"].to(inputs.dtype) for part in ("weight", "bias"))
        total = functional.conv2d(maps[layer.source], weight, bias, 2 if layer.size == 2 else 1, layer.size // 3)
        if layer.addend:
            addend = maps[layer.addend]
            total += addend if addend.shape == total.shape else functional.interpolate(addend, scale_factor=2)
        maps[layer.name] = total.relu_() if layer.rectified else total
    return {name: each.permute(0, 2, 3, 1).float() for name, each in maps.items() if name in HEADS}


def replayed(function: Callable[..., None], *arguments: object) -> Callable[[], None]:
    """On a GPU, later calls replay a record of the fourth, since launching its small kernels takes longest."""
    if DEVICE.type == "cpu":
        return lambda: function(*arguments)
    calls, graph, stream = itertools.count(1), torch.cuda.CUDAGraph(), torch.cuda.Stream()

    def call() -> None:
        if (number := next(calls)) < 4:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                function(*arguments)
            torch.cuda.current_stream().wait_stream(stream)
            return
        if number == 4:
            with torch.cuda.graph(graph, stream=stream):
                function(*arguments)
        graph.replay()

    return call
