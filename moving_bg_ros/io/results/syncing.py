"""Forces a live run's results on to the disk as they come. The system would hold them for half a minute."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from .folder import ResultFolder, Run

SAVE_EVERY_S = 0.5
_MOST_MASKS_BEHIND = 1000  # The system has written older ones by itself.


class DiskSync:
    """On a thread of its own, so that a slow disk costs no frame."""

    def __init__(self, folder: ResultFolder, run: Run) -> None:
        self._folder, self._run = folder, run
        self._masks = self._clips = 0  # the last of each that was synced
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="sync", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _work(self) -> None:
        due = time.monotonic()
        while not self._closed.wait(due - time.monotonic()):
            due = time.monotonic() + SAVE_EVERY_S
            self._sync_until(due)

    def _sync_until(self, due: float) -> None:
        """The masks come last, and only while there is time: they are many, and matter least."""
        folder, frames, events = self._folder, self._run.frames, self._run.events
        clips = [folder.clip_file(each) for each in range(self._clips, events + 1)]
        for path in (*folder.named_files(), *clips, folder.clips_folder, folder.path):
            _sync(path)
        self._clips, self._masks = events, max(self._masks, frames - _MOST_MASKS_BEHIND)
        while self._masks < frames and time.monotonic() < due:
            self._masks += 1
            _sync(folder.mask_file(self._masks))
        _sync(folder.masks_folder)


def _sync(path: Path) -> None:
    with suppress(OSError):  # It was not asked for, or the file system cannot. The writers report a full disk.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
