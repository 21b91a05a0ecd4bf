"""Which of the labels' frames each frame of a run is. A run may be of only a part of the recording."""

from __future__ import annotations

from dataclasses import dataclass

from ..io.errors import InputError
from ..io.results.folder import ResultFolder, Run
from .labels import Labels, Truth
from .labels.exported import Exported


@dataclass(frozen=True)
class Aligned:
    """Labels that count their frames as the results do."""

    labels: Labels
    numbers: list[int]  # the labels' own, for each frame of the results
    notes: list[str]  # what the user should know

    def truth(self, number: int) -> Truth | None:
        return self.labels.truth(self.numbers[number - 1])


def align(folder: ResultFolder, labels: Labels, last: int | None) -> Aligned:
    """Refuses labels that cannot be for these frames. `last` is the last frame to judge, as the labels count."""
    run, recorded = folder.read_run(), folder.read_recording_frames()
    own = list(range(1, 1 + (sum(1 for _ in folder.read_frames()) if recorded is None else len(recorded))))
    notes = _check_whole(folder, run, len(own))
    if recorded != own and labels.last_frame == len(own) and not isinstance(labels, Exported):
        recorded = own
        notes.append(f"the labels have {len(own)} frames, as the results do, and are taken to be of just those frames")
    if recorded is None:
        raise InputError(
            f"the labels cover {labels.last_frame} frames, but the results have {len(own)}, from a --start that "
            "format 1 did not record in frames; run `moving-bg detect` again"
        )
    if dropped := recorded[-1] - recorded[0] + 1 - len(recorded):
        notes.append(f"{dropped} frames that the run dropped are not judged")
    if last is not None and last > recorded[-1]:
        raise InputError(f"frames up to {last} were asked for, but the results end at {recorded[-1]}")
    if not (isinstance(labels, Exported) and labels.is_part):
        notes += _check_length(labels, run, recorded[0], recorded[-1], last)
    return Aligned(labels, recorded, notes)


def _check_whole(folder: ResultFolder, run: Run, count: int) -> list[str]:
    if not run.complete and run.request.get("stream") and count:  # It cannot be made again.
        return [f"the results are incomplete ({run.cause}); their {count} frames are judged"]
    if not run.complete:
        raise InputError(f"the results in {folder.path} are incomplete ({run.cause}); run `moving-bg detect` again")
    if count != run.frames or not count:
        raise InputError(f"{folder.frames_file} has {count} of the run's {run.frames} frames")
    return []


def _check_length(labels: Labels, run: Run, start: int, end: int, last: int | None) -> list[str]:
    if labels.last_frame == end or (labels.last_frame > end and run.ends_early):
        return []
    have = f"have {end}" if start == 1 else f"are of frames {start} to {end}"
    mismatch = f"the labels cover {labels.last_frame} frames, but the results {have}"
    if labels.length_known or labels.last_frame > end:
        raise InputError(mismatch)
    if last is not None:
        return []
    if labels.last_frame < start:
        raise InputError(f"{mismatch}; give --frames {start}-{end} if nothing moves there")
    choice = f"give --frames {start}-{labels.last_frame} if the rest is unlabelled"
    if labels.last_frame < (start - 1 + end) / 2:
        raise InputError(f"{mismatch}; {choice}, or --frames {start}-{end} if nothing moves there")
    return [f"{mismatch}: nothing is taken to move after that; {choice}"]
