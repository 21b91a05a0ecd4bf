"""The processes that film clips and run the detector on them."""

from __future__ import annotations

import io
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from moving_bg_ros.core.network.layers import Weights, load_weights

from .files import write_whole

Examples = Callable[[int, Weights], Iterator[np.ndarray]]  # of one clip, by its number


def new_workers() -> ProcessPoolExecutor:
    """One for each core."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    return ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn"), _start)


def _start() -> None:
    cv2.setNumThreads(1)
    os.nice(10)  # The trainer comes first.


def write_examples(examples: Examples, record: np.dtype, clip: int, weights_file: Path, path: Path) -> Path:
    """Does nothing if an earlier run has written them."""
    if not path.exists():
        contents = io.BytesIO()
        np.save(contents, np.array(list(examples(clip, load_weights(weights_file))), record))
        write_whole(path, contents.getbuffer())
    return path
