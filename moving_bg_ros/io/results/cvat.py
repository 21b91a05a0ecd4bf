"""The detections as CVAT imports them, in its format "MOT 1.1".

detections.txt is in MOTChallenge's form for results, whose class is -1. CVAT wants the form for labels, in a zip, and
takes the boxes' corners as they stand, from 0.
"""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path

from ...core.results import Detection
from ..messages import CLASS_ID


class CvatWriter:
    """The zip is whole after every frame, so that a killed run leaves one. For that, its rows are not compressed."""

    def __init__(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("gt/labels.txt", f"{CLASS_ID}\n")
            archive.writestr("gt/gt.txt", "")
        self._members, self._file = archive.infolist(), path.open("r+b")
        self.close = self._file.close

    def write(self, recording_frame: int, detections: tuple[Detection, ...]) -> None:
        # The ones say: not ignored, of the first label, and wholly visible.
        rows = (",".join(map(str, (recording_frame, found.id, *found.xywh, 1, 1, 1))) + "\n" for found in detections)
        if data := "".join(rows).encode():
            self._append(data)

    def _append(self, data: bytes) -> None:
        member, file = self._members[-1], self._file
        file.seek(member.header_offset + len(member.FileHeader()) + member.file_size)
        member.CRC = zlib.crc32(data, member.CRC)
        member.file_size = member.compress_size = member.file_size + len(data)
        file.write(data)
        with zipfile.ZipFile(file, "w") as directory:  # It writes the list of members, where the file stands.
            directory.filelist = self._members
        file.seek(member.header_offset)
        file.write(member.FileHeader())
        file.flush()
