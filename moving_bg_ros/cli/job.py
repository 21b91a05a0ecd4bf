"""One recording, from its path to a finished folder. The same code runs here, in a child process and on a cluster."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import cv2

from ..detector import Detector
from ..io.recordings.frames import InputError, Recording
from ..io.recordings.opening import Selection, fingerprint, open_recording
from ..io.results.files import ResultFolder, Run
from ..io.settings_file import write_settings
from ..io.text_files import reserve_room
from ..limits import FrameError
from ..settings import SettingError, Settings
from .exits import UsageError
from .overlap import read_ahead, write_behind
from .overwriting import check_replaceable, claimed, finished_run
from .pipeline import Outputs, Step, detect

_REPORT_EVERY_S = 0.2
Status = Literal["done", "skipped", "failed", "refused", "interrupted"]


@dataclass(frozen=True)
class Job:
    source: Path
    out: Path
    settings: Settings
    selection: Selection = field(default_factory=Selection)
    overlay: bool = False
    bag: bool = False
    overwrite: bool = False

    def open(self) -> Recording:
        return open_recording(self.source, self.selection)

    def new_run(self) -> Run:
        request = {
            **asdict(self.selection),
            "overlay": self.overlay,
            "bag": self.bag,
            "settings": asdict(self.settings),
        }
        inputs = map(Path, filter(None, [self.source, self.settings.ignore_mask, self.selection.calibration_file]))
        return Run(str(self.source), request, [number for path in inputs for number in fingerprint(path)])


@dataclass(frozen=True)
class Outcome:
    status: Status
    cause: str = ""
    run: Run | None = None  # None if nothing was written


@dataclass(frozen=True)
class Link:
    """Between a job and the command: an Event and a Queue of threading, multiprocessing or Dask."""

    stop: Any
    progress: Any


class Interrupted(Exception):
    """The user asked the command to stop."""


_FORESEEN = (InputError, FrameError, SettingError, OSError, Interrupted)


def run_job(job: Job, link: Link) -> Outcome:
    if link.stop.is_set():
        return Outcome("interrupted")
    folder, run = ResultFolder(job.out), Run()
    try:
        run = job.new_run()
        if not job.overwrite and (finished := finished_run(folder, run)):
            return Outcome("skipped", run=finished)
        check_replaceable(folder, run, job.overwrite)
        _carry_out(job, folder, run, link)
    except UsageError as error:
        return Outcome("refused", str(error))
    except _FORESEEN as error:
        status: Status = "interrupted" if isinstance(error, Interrupted) else "failed"
        return Outcome(status, cause_of(error), run if run.frames else None)
    return Outcome("done", run=run)


def _carry_out(job: Job, folder: ResultFolder, run: Run, link: Link) -> None:
    cv2.setNumThreads(job.settings.threads)
    recording, detector = job.open(), Detector(**asdict(job.settings))
    run.topic = recording.topic
    detector.compile()
    began = time.perf_counter()
    with ExitStack() as stack:
        steps = detect(detector, stack.enter_context(closing(read_ahead(recording.frames()))))
        first = next(steps)  # Earlier results are given up only for a recording that can be read.
        report = _reporter(link, job, run, recording.expected_frames)
        report()
        stack.enter_context(claimed(folder, run, job.overwrite))
        try:
            reserve_room(folder.run_file)
            write_settings(folder.settings_file, job.settings)
            with closing(Outputs(folder, run, job.overlay, job.bag)) as outputs:
                write_all(itertools.chain([first], steps), outputs, report)
            run.complete, run.cause = True, ""
        except Exception as error:  # Whatever it was, the folder should say so.
            run.cause = cause_of(error)
            raise
        finally:
            run.seconds, run.warnings = round(time.perf_counter() - began, 3), recording.warnings + run.warnings
            with suppress(*() if run.complete else (OSError,)):  # If this fails too, "incomplete" stands.
                folder.write_run(run)


def write_all(steps: Iterable[Step], outputs: Outputs, report: Callable[[], None]) -> None:
    due = time.monotonic() + _REPORT_EVERY_S
    with write_behind(outputs.write) as write:
        for step in steps:
            write(step)
            if time.monotonic() >= due:
                report()
                due = time.monotonic() + _REPORT_EVERY_S


def _reporter(link: Link, job: Job, run: Run, expected: int | None) -> Callable[[], None]:
    def report() -> None:
        link.progress.put((str(job.out), run.frames, expected))
        if link.stop.is_set():
            raise Interrupted("interrupted")

    return report


def cause_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror} ({error.filename})" if error.filename else error.strerror
    return str(error) if isinstance(error, _FORESEEN) else f"{type(error).__name__}: {error}"
