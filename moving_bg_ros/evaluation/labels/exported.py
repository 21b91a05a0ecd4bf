"""A run's own detections.txt, cvat.zip or masks, as labels. Its folder says which frames they are of."""

from __future__ import annotations

from pathlib import Path

from ...io.results.folder import ResultFolder
from .truth import Labels, Truth


class Exported:
    """Numbered as the recording is. Frames that the run left out are not judged."""

    def __init__(self, labels: Labels, numbers: dict[int, int], is_part: bool) -> None:
        self._labels, self._numbers, self.is_part = labels, numbers, is_part
        self.format, self.last_frame, self.length_known = labels.format, max(numbers), not is_part

    def check_size(self, width: int, height: int) -> None:
        self._labels.check_size(width, height)

    def truth(self, number: int) -> Truth | None:
        return self._labels.truth(self._numbers[number]) if number in self._numbers else None


def as_exported(labels: Labels, path: Path) -> Labels:
    """Any other labels are returned as they are."""
    folder = ResultFolder(path.parent)
    if path not in (folder.detections_file, folder.cvat_file, folder.masks_folder) or not folder.run_file.is_file():
        return labels
    recorded = folder.read_recording_frames()
    if not recorded or (labels.length_known and labels.last_frame != len(recorded)):
        return labels
    numbers = {each: each if path == folder.cvat_file else number for number, each in enumerate(recorded, 1)}
    return Exported(labels, numbers, folder.read_run().is_part)
