"""`moving-bg detect`"""

from __future__ import annotations

import os
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path

from ..io.recordings.selection import FLIGHT_OPTIONS, NO_TELEMETRY, Selection
from ..io.recordings.sources import is_stream
from .arguments import DEFAULT_OUT
from .batch import run_batch
from .chosen_settings import chosen_settings, chosen_tf_frames
from .exits import ExitCode, UsageError
from .job import RecordingJob


def run(arguments: Namespace) -> ExitCode:
    settings = chosen_settings(arguments)
    selection = Selection(
        arguments.topic, arguments.camera_info, arguments.start, arguments.duration, arguments.fps, arguments.timeout,
        *chosen_tf_frames(arguments), arguments.depth_topic, arguments.pose_topic, arguments.fix_topic,
        **{name: getattr(arguments, name) for name in FLIGHT_OPTIONS},
    )  # fmt: skip
    sources, out = list(dict.fromkeys(arguments.inputs)), Path(os.path.abspath(arguments.out or DEFAULT_OUT))
    if (stream := next(filter(is_stream, sources), None)) and (len(arguments.inputs) > 1 or arguments.scheduler):
        raise UsageError(f"{stream} is a stream, which needs a command of its own, without --scheduler")
    if len(sources) > 1 and selection.telemetry not in (None, NO_TELEMETRY):
        raise UsageError("--telemetry is for one video; run each by itself")
    if len(arguments.inputs) == 1 and arguments.out:
        folders = [out]
    elif stream:  # Its address may hold a secret, and each run on it is another recording.
        folders = [out / time.strftime("stream-%Y%m%d-%H%M%S")]
    else:
        folders = [out / name for name in folder_names(sources)]
    options = {name: getattr(arguments, name) for name in ("overlay", "bag", "overwrite", "masks", "clips")}
    jobs = [
        RecordingJob(source, folder, settings, selection, **options)
        for source, folder in zip(sources, folders, strict=True)
    ]
    return run_batch(jobs, arguments.jobs, arguments.scheduler)


def folder_names(sources: list[Path]) -> list[str]:
    """Each recording's own name, with as much more of its path as it takes to tell it from the others."""
    candidates = [_names_for(path) for path in sources]
    while True:
        counts = Counter(names[0].casefold() for names in candidates)
        clashing = [names for names in candidates if counts[names[0].casefold()] > 1]
        if not clashing:
            return [names[0] for names in candidates]
        if all(len(names) == 1 for names in clashing):
            raise UsageError(f"two inputs would share the folder {clashing[0][0]}; run them apart")
        for names in clashing:
            if len(names) > 1:
                del names[0]


def _names_for(path: Path) -> list[str]:
    """From the shortest to the longest."""
    names = [path.name if path.is_dir() or path.stem in (".", "..") else path.stem]
    return names + ["-".join(path.parts[start:]) for start in range(len(path.parts) - 1, 0, -1)]
