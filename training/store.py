"""The latest examples, where the network trains."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import torch
from torch import Tensor

from .forward import DEVICE


class Store:
    """A ring of records. `store[name]` is a field of all of them."""

    def __init__(self, record: np.dtype, capacity: int, folder: Path) -> None:
        shape, self._added = (capacity, record.itemsize), 0
        if DEVICE.type == "cpu":  # They may not fit in memory.
            with TemporaryFile(dir=folder) as file:
                self._bytes = torch.from_numpy(np.memmap(file, np.uint8, "w+", shape=shape))
        else:
            self._bytes = torch.empty(shape, dtype=torch.uint8, device=DEVICE)
        self._fields = dict(self._views(record, 0))
        self._added_so_far = torch.zeros((), dtype=torch.int64, device=DEVICE)

    def __getitem__(self, name: str) -> Tensor:
        return self._fields[name]

    def add(self, examples: np.ndarray) -> None:
        rows = torch.from_numpy(examples.view(np.uint8).reshape(-1, self._bytes.shape[1])).to(DEVICE)
        self._bytes[torch.arange(self._added, self._added + len(rows), device=DEVICE) % len(self._bytes)] = rows
        self._added += len(rows)
        self._added_so_far.fill_(self._added)

    def draw(self, *shape: int) -> Tensor:
        """Random rows. The newer half counts twice: it shows the mistakes that the network still makes."""
        count = self._added_so_far.clamp(max=len(self._bytes))
        ages = (uniform(0, 1.5, *shape) * count).long() % count
        return (self._added_so_far - 1 - ages) % len(self._bytes)

    def _views(self, record: np.dtype, start: int) -> Iterator[tuple[str, Tensor]]:
        for name, (field, offset, *_) in (record.fields or {}).items():
            if field.names:
                yield from self._views(field, start + offset)
            else:
                values = self._bytes[:, start + offset :][:, : field.itemsize].view(getattr(torch, field.base.name))
                yield name, values.view(len(values), *field.shape)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape, device=DEVICE)
