"""The detections as CVAT imports them, in its format "MOT 1.1".

detections.txt is in MOTChallenge's form for results, whose class is -1. CVAT wants the form for labels, in a zip, and
takes the boxes' corners as they stand, from 0.
"""

from __future__ import annotations

import zipfile
from contextlib import ExitStack
from pathlib import Path

from ...core.results import Detection
from ..messages import CLASS_ID


class CvatWriter:
    def __init__(self, path: Path) -> None:
        with ExitStack() as stack:
            archive = stack.enter_context(zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED))
            archive.writestr("gt/labels.txt", f"{CLASS_ID}\n")
            self._rows = stack.enter_context(archive.open("gt/gt.txt", "w"))
            self.close = stack.pop_all().close

    def write(self, recording_frame: int, detections: tuple[Detection, ...]) -> None:
        for found in detections:  # The ones say: not ignored, of the first label, and wholly visible.
            self._rows.write((",".join(map(str, (recording_frame, found.id, *found.xywh, 1, 1, 1))) + "\n").encode())
