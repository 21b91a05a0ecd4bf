"""When a run may write into a folder. Unasked, it replaces only an unfinished attempt at the very same job."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..io.errors import InputError
from ..io.results.folder import ResultFolder, Run
from .exits import UsageError


def finished_run(folder: ResultFolder, wanted: Run) -> Run | None:
    earlier = _earlier_run(folder)
    return earlier if earlier and earlier.complete and not _difference(folder, earlier, wanted) else None


def check_replaceable(folder: ResultFolder, wanted: Run, overwrite: bool) -> None:
    if folder.path.exists() and not folder.path.is_dir():
        raise UsageError(f"{folder.path} is a file; --out takes a folder")
    existing, source, home = folder.existing_files(), Path(wanted.input).resolve(), folder.path.resolve()
    ours = (folder.path, folder.masks_folder, folder.tracks_folder, folder.crops_folder, folder.bag_folder)
    if source in [path.resolve() for path in ours] or source in [
        home / each.relative_to(folder.path) for each in existing
    ]:
        raise UsageError(f"the results in {folder.path} would be written over the input; choose another --out")
    if existing and not overwrite:
        earlier = _earlier_run(folder)
        difference = _difference(folder, earlier, wanted) if earlier else f"such as {existing[0].name}"
        if difference or (earlier and earlier.complete):
            held = f"results {difference}".rstrip()
            raise UsageError(f"{folder.path} already holds {held}; choose another --out, or --overwrite")
    if wanted.request["bag"] and (others := set(folder.bag_folder.glob("*")) - set(existing)):
        raise UsageError(f"{min(others)} is in the way of the new bag, and is not ours to delete; move it")


@contextmanager
def claimed(folder: ResultFolder, run: Run, overwrite: bool) -> Iterator[None]:
    """The folder, to ourselves, cleared of earlier results and marked incomplete."""
    folder.path.mkdir(parents=True, exist_ok=True)
    with _locked(folder.path):
        check_replaceable(folder, run, overwrite)  # Another run may have come and gone since the first check.
        folder.write_run(run)
        for path in folder.existing_files():
            if path != folder.run_file:
                path.unlink()
        for optional in (folder.bag_folder, folder.masks_folder, folder.clips_folder):
            with suppress(OSError):  # absent, or not empty
                optional.rmdir()
        yield


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Where the system can lock folders. The lock ends with the process, however that ends."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"another run is writing to {folder}") from None
        except OSError:  # Some network file systems have no locks.
            pass
        yield
    finally:
        os.close(descriptor)


def _earlier_run(folder: ResultFolder) -> Run | None:
    try:
        return folder.read_run()
    except InputError:
        return None


def _difference(folder: ResultFolder, earlier: Run, wanted: Run) -> str:
    """Why the earlier run is not the wanted one, or nothing. The thread count has no effect on results."""
    if earlier.input != wanted.input:
        return f"of another recording ({earlier.input})"
    if wanted.request["stream"]:
        return "of an earlier run on this stream, which cannot be made again"
    if earlier.version != wanted.version:
        return f"made by another version ({earlier.version or 'an early one'}, not {wanted.version})"
    before, now = (run.request | run.request.get("settings", {}) for run in (earlier, wanted))
    if changed := [name for name in now if name not in ("settings", "threads") and now[name] != before.get(name)]:
        return f"made with other settings ({', '.join(changed)})"
    if earlier.complete and earlier.fingerprint != wanted.fingerprint:
        return "of this recording as it was before it changed"
    needed = [folder.frames_file, *([folder.mask_file(earlier.frames)] if wanted.request["masks"] else [])]
    if earlier.complete and not all(path.exists() for path in needed):
        return "from which files are missing"
    return ""
