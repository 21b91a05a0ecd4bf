"""`moving-bg report`"""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from ..evaluation.labels import read_labels
from ..evaluation.metrics import STANDARD_OVERLAP
from ..evaluation.report.page import Evaluation, is_report, write_report
from ..evaluation.scoring import score
from ..io.errors import InputError
from ..io.recordings.opening import fingerprint, open_recording
from ..io.recordings.recording import RecordedFrame, UnreadableFrame
from ..io.recordings.selection import NO_TELEMETRY, Selection
from ..io.results.folder import ResultFolder, Run
from ..io.results.map_files import write_map_files
from .exits import ExitCode, UsageError, print_problem


def run(arguments: Namespace) -> ExitCode:
    folder, evaluation = ResultFolder(arguments.results), None
    if arguments.truth is None and (arguments.frames, arguments.iou) != ((1, None), STANDARD_OVERLAP):
        print_problem("--frames and --iou are not used without --truth", "warning")
    path = arguments.out or folder.report_file
    if path.exists() and not arguments.overwrite and not is_report(path):
        raise UsageError(f"{path} exists, and is not a report; choose another --out, or --overwrite")
    if arguments.truth is not None:
        first, last = arguments.frames
        scores = score(folder, read_labels(arguments.truth), first, last, arguments.iou)
        evaluation = Evaluation(scores, _frames_again(folder.read_run()))
    write_report(path, folder, evaluation)
    if not (earlier := folder.read_run()).complete and not folder.geojson_file.exists():  # It was killed.
        with suppress(OSError):  # The folder may be read-only, and the report elsewhere.
            write_map_files(folder, earlier.input)
    print(path)
    return ExitCode.DONE


def _frames_again(run: Run) -> Iterator[RecordedFrame | UnreadableFrame]:
    """To draw the worst frames on. The report does without if the recording has since moved or changed."""
    source = Path(run.input)
    with suppress(InputError, OSError):
        if not run.request.get("stream") and (now := fingerprint(source)) == run.fingerprint[: len(now)]:
            selection = Selection(**{each.name: run.request.get(each.name, each.default) for each in fields(Selection)})
            yield from open_recording(source, replace(selection, camera_info=None, telemetry=NO_TELEMETRY)).frames()
