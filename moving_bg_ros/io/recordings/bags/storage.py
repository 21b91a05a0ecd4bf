"""The files of a bag, read one at a time, so that a damaged one costs only what comes after it."""

from __future__ import annotations

import re
import shutil
from collections import Counter
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from ...errors import InputError
from ..listing import BAG_SUFFIXES, files_in
from .bag_file import ALL_TIME, BagFile, BagMessage, DamageError, Topic, ros2_name, zstd
from .mcap_file import McapFile
from .sqlite_file import SqliteFile

_REPAIRS = {
    ".mcap": "`mcap recover FILE -o FIXED.mcap`",
    ".db3": "`sqlite3 FILE .recover | sqlite3 FIXED.db3`",
    ".bag": "`rosbag reindex FILE`",
    ".active": "`rosbag reindex FILE`",
    ".zstd": "`zstd -d --keep FILE`, then the repair for what that gives",
}


@dataclass(frozen=True)
class Storage:
    files: list[Path]
    counts: Counter[Topic]
    start_ns: int
    end_ns: int
    damage: str = ""  # if the counts are only those before some damage

    def messages(self, topics: Collection[Topic], span_ns: range = ALL_TIME) -> Generator[BagMessage]:
        for path, file in self._files_before(span_ns.stop):
            with _as_input_errors(path):
                yield from file.messages(topics, span_ns)

    def count_before(self, topic: Topic, time_ns: int) -> int:
        count = 0
        for path, file in self._files_before(time_ns):
            with _as_input_errors(path):
                count += file.count_before(topic, time_ns)
        return count

    def _files_before(self, time_ns: int) -> Iterator[tuple[Path, BagFile]]:
        for path in self.files:
            with _opened(path) as file:
                if time_ns != ALL_TIME.stop and (held := file.contents()).counts.total() and held.start_ns >= time_ns:
                    return
                yield path, file


def open_storage(path: Path) -> Storage:
    if not path.is_dir():
        return _from_files([path])
    files = files_in(path, BAG_SUFFIXES)
    files = [each for each in files if each.suffix != ".zstd" or each.with_suffix("") not in files]
    if storage := _from_metadata(path, files):
        return storage
    if not files:
        raise InputError("the bag's .mcap or .db3 files are missing")
    if len({_recording_name(each) for each in files}) > 1:
        raise InputError(f"the folder holds several bags ({files[0].name}, ..., {files[-1].name}); name each")
    numbers = [int(found[1]) for each in files if (found := re.search(r"_(\d+)\.", each.name))]
    if gaps := [before + 1 for before, after in pairwise(numbers) if after > before + 1]:
        raise InputError(f"part {gaps[0]} of this split bag is missing; to read the others, name each")
    return _from_files(files)


def _from_metadata(folder: Path, present: list[Path]) -> Storage | None:
    """By metadata.yaml. None if that is absent or broken, as after a power loss, or the files have outgrown it."""
    try:
        info = yaml.safe_load((folder / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
        files = [folder / Path(name).name for name in info["relative_file_paths"]]
        counts: Counter[Topic] = Counter()
        for each in info["topics_with_message_count"]:
            topic = each["topic_metadata"]
            counts[topic["name"], ros2_name(str(topic["type"]))] += each["message_count"]
        start_ns = info["starting_time"]["nanoseconds_since_epoch"]
        end_ns = start_ns + info["duration"]["nanoseconds"]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return None
    files = [each.with_suffix("") if each.with_suffix("") in present else each for each in files]  # unpacked by hand
    outgrown = set(files) < set(present) and len({_recording_name(each) for each in present}) == 1
    return Storage(files, counts, start_ns, end_ns) if files and counts.total() and not outgrown else None


def _recording_name(path: Path) -> str:
    """What the files of a split bag have in common."""
    return re.sub(r"(_\d+)?(\.[a-z3]+)+$", "", path.name)


def _from_files(files: list[Path]) -> Storage:
    counts: Counter[Topic] = Counter()
    times: list[int] = []
    damage = ""
    for path in files:
        try:
            with _opened(path) as file:
                held = file.contents()
            counts.update(held.counts)
            times += [held.start_ns, held.end_ns] if held.counts.total() else []
            damage = damage or (held.damage and _damage_message(path, held.damage))
        except InputError:
            if not times:
                raise
            break  # Reading will come to this file, and report it then.
    return Storage(files, counts, min(times, default=0), max(times, default=0), damage)


@contextmanager
def _opened(path: Path) -> Iterator[BagFile]:
    if not path.exists():
        raise InputError(f"{path.name}, a part of this bag, is missing")
    with ExitStack() as stack, _as_input_errors(path):
        if not path.stat().st_size:
            raise DamageError("it is empty")
        plain = _unpacked(path, Path(stack.enter_context(TemporaryDirectory()))) if _is_packed(path) else path
        yield stack.enter_context(closing(_reader(plain)))


def _reader(path: Path) -> BagFile:
    if path.suffix.lower() == ".mcap":
        return McapFile(path)
    if path.suffix.lower() == ".db3":
        return SqliteFile(path)
    if not path.name.lower().endswith(BAG_SUFFIXES):
        raise InputError(f"a bag's file ends in one of {', '.join(BAG_SUFFIXES)}")
    from .ros1_file import Ros1File

    return Ros1File(path)


@contextmanager
def _as_input_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except DamageError as damage:
        raise InputError(_damage_message(path, damage)) from damage
    except (InputError, OSError) as error:
        raise InputError(f"cannot read {path.name}: {error}") from error


def _damage_message(path: Path, cause: object) -> str:
    repair = _REPAIRS.get(path.suffix.lower(), "its recorder's tools")
    return f"{path.name} is damaged or was cut off, as by a power loss ({cause}); repair it with {repair}"


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".zstd"


def _unpacked(path: Path, scratch: Path) -> Path:
    plain = scratch / path.stem
    try:
        with zstd().open(path) as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
    except (zstd().ZstdError, EOFError) as error:
        raise DamageError(error) from error
    return plain
