"""Opens any kind of recording. Each kind's library is imported only when it is needed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from .listing import BAG_SUFFIXES, files_in
from .recording import Recording
from .selection import FLIGHT_OPTIONS, NO_TELEMETRY, Selection
from .sources import Source, Url, is_stream

_UNUSED = {
    "topic": "--topic was not used: only a bag has topics",
    "camera_info": "--camera-info was not used: it names no file, and only a bag has topics",
    "fps": "--fps was not used: a bag's frames have stamps of their own",
    "timeout_s": "--timeout was not used: only a URL, a camera or a pipe can stall",
    "world_frame": "world_frame was not used: only a bag has transforms",
    **{f"{name}_topic": f"--{name}-topic was not used: only a bag has topics" for name in ("depth", "pose", "fix")},
    **{name: f"--{name.replace('_', '-')} was not used: a bag's poses come from its topics" for name in FLIGHT_OPTIONS},
}


def open_recording(source: Source, selection: Selection, stopped: Callable[[], bool] = bool) -> Recording:
    """A stream's frames end when `stopped` says so."""
    file = selection.calibration_file
    recording = _open(source, replace(selection, camera_info=None) if file else selection, stopped)
    if file is None:
        return recording
    from .calibrated import CalibratedRecording

    return CalibratedRecording(recording, file)


def _open(source: Source, selection: Selection, stopped: Callable[[], bool]) -> Recording:
    window = selection.window
    recording: Recording
    video, of_flight = None, {"fps", *FLIGHT_OPTIONS}
    if isinstance(source, Url) or is_stream(source):
        from .stream import Stream

        recording, used = Stream(source, window, selection.fps, selection.timeout_s, stopped), of_flight | {"timeout_s"}
    elif not source.exists():
        raise InputError("there is no such file or folder")
    elif _is_bag(path := source.parent if source.name == "metadata.yaml" else source):
        from .bags.reader import Bag

        recording, used = Bag(path, selection), set(_UNUSED) - of_flight - {"timeout_s"}
    elif path.is_dir():
        from .image_folder import ImageFolder

        recording, used = ImageFolder(path, window, selection.fps), of_flight
    else:
        from .video import Video

        recording, used, video = Video(path, window, selection.fps), of_flight, path
    recording.warnings += [why for name, why in _UNUSED.items() if name not in used and getattr(selection, name)]
    if "telemetry" not in used or selection.telemetry == NO_TELEMETRY:
        return recording
    from ..telemetry.finding import TelemetryRecording, find_table

    return TelemetryRecording(recording, find_table(video, selection, recording.warnings), selection)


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
