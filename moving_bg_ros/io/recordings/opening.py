"""Opens any kind of recording. Each kind's library is imported only when it is needed."""

from __future__ import annotations

from dataclasses import dataclass, replace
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

    @property
    def calibration_file(self) -> Path | None:
        """`camera_info` names a file or a topic. No topic has a dot in its name."""
        path = Path(self.camera_info or "")
        return path if self.camera_info and ("." in path.name or path.is_file()) else None


def open_recording(path: Path, selection: Selection) -> Recording:
    file = selection.calibration_file
    recording = _open(path, replace(selection, camera_info=None) if file else selection)
    if file is None:
        return recording
    from .calibrated import Calibrated

    return Calibrated(recording, file)


def _open(path: Path, selection: Selection) -> Recording:
    if not path.exists():
        raise InputError("there is no such file or folder")
    window = Window(selection.start_s, selection.duration_s)
    path = path.parent if path.name == "metadata.yaml" else path
    recording: Recording
    unused: dict[str, object]
    if _is_bag(path):
        from .bags.reader import Bag

        recording = Bag(path, window, selection.topic, selection.camera_info)
        unused = {"--fps was not used: a bag's frames have stamps of their own": selection.fps}
    else:
        if path.is_dir():
            from .image_folder import ImageFolder

            recording = ImageFolder(path, window, selection.fps)
        else:
            from .video import Video

            recording = Video(path, window, selection.fps)
        unused = {
            "--topic was not used: only a bag has topics": selection.topic,
            f"--camera-info was not used: {selection.camera_info} is no file, and only a bag has topics": (
                selection.camera_info
            ),
        }
    recording.warnings += [warning for warning, value in unused.items() if value is not None]
    return recording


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
