"""One recording, from its path to a finished folder. The same code runs here, in a child process and on a cluster."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import cv2

from ..core.limits import FrameError
from ..core.settings import SettingError, Settings
from ..detector import Detector
from ..io.errors import InputError
from ..io.recordings.opening import fingerprint, open_recording
from ..io.recordings.recording import RecordedFrame, Recording, UnreadableFrame, is_live
from ..io.recordings.selection import Selection
from ..io.recordings.sources import Source, is_stream
from ..io.results.folder import ResultFolder, Run
from ..io.settings_file import write_settings
from ..io.telemetry.flight import Flight
from ..io.text_files import reserve_room
from ..io.tf_poses import TF_OPTIONS
from ..io.version import version
from .exits import UsageError
from .output_files import OutputFiles
from .overwriting import check_replaceable, claimed, finished_run
from .processing import ProcessedFrame, process_frames
from .stage_threads import read_ahead, write_behind

_REPORT_EVERY_S = 0.2
Status = Literal["done", "skipped", "failed", "refused", "interrupted"]


@dataclass(frozen=True)
class RecordingJob:
    source: Source
    out: Path
    settings: Settings
    selection: Selection = field(default_factory=Selection)
    overlay: bool = False
    bag: bool = False
    overwrite: bool = False
    masks: bool = True
    clips: bool = False
    stopped: Callable[[], bool] = bool  # whether the user has asked to stop; only a stream needs to know

    def open(self) -> Recording:
        return open_recording(self.source, self.selection, self.stopped)

    def report(self, folder: ResultFolder) -> None:
        """A map is of little use unseen, so a recording that has one gets its report at once."""
        if folder.geojson_file.exists() and not is_stream(self.source):
            from ..evaluation.report.page import write_report

            write_report(folder.report_file, folder)

    def new_run(self) -> Run:
        request = {
            **asdict(self.selection),
            "overlay": self.overlay,
            "bag": self.bag,
            "masks": self.masks,
            "clips": self.clips,
            "stream": is_stream(self.source),
            "settings": asdict(self.settings),
        }
        mask = Path(self.settings.ignore_mask) if self.settings.ignore_mask else None
        telemetry = self.selection.telemetry_file(self.source if isinstance(self.source, Path) else None)
        named = self.source, mask, self.selection.calibration_file, telemetry
        files = [each for each in named if isinstance(each, Path)]
        numbers = [number for path in files for number in fingerprint(path)]
        return Run(str(self.source), request, numbers, version=version())


@dataclass(frozen=True)
class Outcome:
    status: Status
    cause: str = ""
    run: Run | None = None  # None if nothing was written


@dataclass(frozen=True)
class Channel:
    """Between a job and the command: an Event and a Queue of threading, multiprocessing or Dask."""

    stop: Any
    progress: Any


class Interrupted(Exception):
    """The user asked the command to stop."""


_EXPECTED_ERRORS = (InputError, FrameError, SettingError, OSError, Interrupted)


def run_job(job: RecordingJob, channel: Channel) -> Outcome:
    if channel.stop.is_set():
        return Outcome("interrupted")
    folder, run = ResultFolder(job.out), Run()
    try:
        run = job.new_run()
        if not job.overwrite and (finished := finished_run(folder, run)):
            return Outcome("skipped", run=finished)
        check_replaceable(folder, run, job.overwrite)
        _process_recording(replace(job, stopped=channel.stop.is_set), folder, run, channel)
    except UsageError as error:
        return Outcome("refused", str(error))
    except _EXPECTED_ERRORS as error:
        status: Status = "interrupted" if isinstance(error, Interrupted) else "failed"
        return Outcome(status, cause_of(error), run if run.frames else None)
    try:
        job.report(folder)
    except (InputError, OSError, ImportError) as error:  # The results are whole without it.
        run.warnings.append(f"report.html was not written: {cause_of(error)}")
    return Outcome("done", run=run)


def _process_recording(job: RecordingJob, folder: ResultFolder, run: Run, channel: Channel) -> None:
    cv2.setNumThreads(job.settings.threads)
    recording, detector = job.open(), Detector(**asdict(job.settings))
    run.topic = recording.topic
    detector.compile()
    began = time.perf_counter()
    with ExitStack() as stack:
        frames = stack.enter_context(closing(read_ahead(recording.frames())))
        processed_frames = process_frames(detector, _until_stopped(frames, recording, channel), Flight(job.selection))
        first = next(processed_frames)  # Earlier results are given up only for a recording that can be read.
        report = _reporter(channel, job, run, recording)
        report()
        stack.enter_context(claimed(folder, run, job.overwrite))
        try:
            reserve_room(folder.run_file)
            frame_names = {name: value for name in TF_OPTIONS if (value := getattr(job.selection, name))}
            write_settings(folder.settings_file, job.settings, frame_names)
            world_frame = job.selection.world_frame or ""
            with closing(OutputFiles(folder, run, job.overlay, job.bag, job.masks, job.clips, world_frame)) as outputs:
                write_all(itertools.chain([first], processed_frames), outputs, report)
            run.complete, run.cause = True, ""
        except Exception as error:  # Whatever it was, the folder should say so.
            run.cause = cause_of(error)
            raise
        finally:
            frames.close()  # A stream tells what it dropped as it closes.
            run.seconds, run.warnings = round(time.perf_counter() - began, 3), recording.warnings + run.warnings
            with nullcontext() if run.complete else suppress(OSError):  # If this fails too, "incomplete" stands.
                folder.write_run(run)


def _until_stopped(
    frames: Iterable[RecordedFrame | UnreadableFrame], recording: Recording, channel: Channel
) -> Iterator[RecordedFrame | UnreadableFrame]:
    """A stream's frames just end when it is stopped. That is the proper end only of a live one that gave some."""
    gave_some = False
    for frame in frames:
        gave_some = True
        yield frame
    if channel.stop.is_set() and not (gave_some and is_live(recording)):
        raise Interrupted("interrupted")


def write_all(processed_frames: Iterable[ProcessedFrame], outputs: OutputFiles, report: Callable[[], None]) -> None:
    due = time.monotonic() + _REPORT_EVERY_S
    with write_behind(outputs.write) as write:
        for processed in processed_frames:
            write(processed)
            if time.monotonic() >= due:
                report()
                due = time.monotonic() + _REPORT_EVERY_S


def _reporter(channel: Channel, job: RecordingJob, run: Run, recording: Recording) -> Callable[[], None]:
    def report() -> None:
        channel.progress.put((str(job.out), run.frames, recording.expected_frames))
        if channel.stop.is_set() and not is_live(recording):
            raise Interrupted("interrupted")

    return report


def cause_of(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror} ({error.filename})" if error.filename else error.strerror
    return str(error) if isinstance(error, _EXPECTED_ERRORS) else f"{type(error).__name__}: {error}"
