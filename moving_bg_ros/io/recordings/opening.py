"""Opens any kind of recording. Each kind's library is imported only when it is needed."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .frames import InputError, Recording, Window
from .listing import files_in

BAG_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")


@dataclass(frozen=True)
class Selection:
    """What to read of a recording."""

    topic: str | None = None
    camera_info: str | None = None
    start_s: float = 0.0
    duration_s: float | None = None
    fps: float | None = None


def open_recording(path: Path, selection: Selection) -> Recording:
    if not path.exists():
        raise InputError("there is no such file or folder")
    path, window = (
        path.parent if path.name == "metadata.yaml" else path,
        Window(selection.start_s, selection.duration_s),
    )
    if _is_bag(path):
        from .bags.reader import Bag

        return Bag(path, window, selection.topic, selection.camera_info)
    if path.is_dir():
        from .image_folder import ImageFolder

        return ImageFolder(path, window, selection.fps)
    from .video import Video

    return Video(path, window)


def _is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.name.lower().endswith(BAG_SUFFIXES)
    metadata = path / "metadata.yaml"
    return bool(files_in(path, BAG_SUFFIXES)) or (metadata.is_file() and b"rosbag2" in metadata.read_bytes())


def fingerprint(path: Path) -> list[int]:
    """The count, total size and latest change of a recording's files: cheap, and different once it is edited."""
    files = files_in(path, ("",)) if path.is_dir() else [path]
    stats = [each.stat() for each in files if each.exists()]
    return [len(stats), sum(each.st_size for each in stats), max((each.st_mtime_ns for each in stats), default=0)]
