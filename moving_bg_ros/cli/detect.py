"""`moving-bg detect`"""

from __future__ import annotations

import os
from argparse import Namespace
from collections import Counter
from pathlib import Path

from ..io.recordings.opening import Selection
from ..io.recordings.sources import is_stream
from .batch import run_batch
from .chosen_settings import chosen_frames, chosen_settings
from .exits import ExitCode, UsageError
from .job import Job


def run(arguments: Namespace) -> ExitCode:
    settings = chosen_settings(arguments)
    selection = Selection(
        arguments.topic, arguments.camera_info, arguments.start, arguments.duration, arguments.fps, arguments.timeout,
        *chosen_frames(arguments),
    )  # fmt: skip
    sources, out = list(dict.fromkeys(arguments.inputs)), Path(os.path.abspath(arguments.out))
    if (stream := next(filter(is_stream, sources), None)) and (len(arguments.inputs) > 1 or arguments.scheduler):
        raise UsageError(f"{stream} is a stream, which needs a command of its own, without --scheduler")
    folders = [out] if len(arguments.inputs) == 1 else [out / name for name in folder_names(sources)]
    options = {name: getattr(arguments, name) for name in ("overlay", "bag", "overwrite", "masks", "clips")}
    jobs = [
        Job(source, folder, settings, selection, **options) for source, folder in zip(sources, folders, strict=True)
    ]
    return run_batch(jobs, arguments.jobs, arguments.scheduler)


def folder_names(sources: list[Path]) -> list[str]:
    """Each recording's own name, with as much more of its path as it takes to tell it from the others."""
    ladders = [_names_for(path) for path in sources]
    while True:
        counts = Counter(ladder[0].casefold() for ladder in ladders)
        clashing = [ladder for ladder in ladders if counts[ladder[0].casefold()] > 1]
        if not clashing:
            return [ladder[0] for ladder in ladders]
        if all(len(ladder) == 1 for ladder in clashing):
            raise UsageError(f"two inputs would share the folder {clashing[0][0]}; run them apart")
        for ladder in clashing:
            del ladder[: len(ladder) > 1]


def _names_for(path: Path) -> list[str]:
    """From the shortest to the longest."""
    names = [path.name if path.is_dir() or path.stem in (".", "..") else path.stem]
    return names + ["-".join(path.parts[start:]) for start in range(len(path.parts) - 1, 0, -1)]
