"""The files of a bag, read one at a time, so that a damaged one costs only what comes after it."""

from __future__ import annotations

import re
import shutil
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rosbags import rosbag1

from ..frames import InputError
from ..listing import files_in
from ..opening import BAG_SUFFIXES
from .lean_reader import LeanReader

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Topic = tuple[str, str]  # name, type
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # CDR starts with a zero, so this marks a message that was compressed by itself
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

    @property
    def is_ros1(self) -> bool:
        return _is_ros1(self.files[0])

    def messages(
        self, topics: Collection[Topic], start_ns: int | None = None, stop_ns: int | None = None
    ) -> Iterator[tuple[Topic, int, bytes]]:
        for path in self.files:
            with _opened(path) as reader:
                if stop_ns is not None and reader.message_count and reader.start_time >= stop_ns:
                    return
                wanted = [each for each in reader.connections if (each.topic, each.msgtype) in topics]
                for connection, time_ns, data in reader.messages(wanted, start_ns, stop_ns) if wanted else ():
                    packed = not self.is_ros1 and data[:4] == _ZSTD_MAGIC
                    yield (connection.topic, connection.msgtype), time_ns, zstd.decompress(data) if packed else data


def open_storage(path: Path) -> Storage:
    if not path.is_dir():
        return _surveyed([path])
    files = files_in(path, BAG_SUFFIXES)
    files = [each for each in files if each.suffix != ".zstd" or each.with_suffix("") not in files]
    if described := _described(path, files):
        return described
    if not files:
        raise InputError("the bag's .mcap or .db3 files are missing")
    if len({_recording_name(each) for each in files}) > 1:
        raise InputError(f"the folder holds several bags ({files[0].name}, ..., {files[-1].name}); name each")
    numbers = [int(found[1]) for each in files if (found := re.search(r"_(\d+)\.", each.name))]
    if gaps := [before + 1 for before, after in pairwise(numbers) if after > before + 1]:
        raise InputError(f"part {gaps[0]} of this split bag is missing; to read the others, name each")
    return _surveyed(files)


def _described(folder: Path, present: list[Path]) -> Storage | None:
    """By metadata.yaml. None if that is absent or broken, as after a power loss, or the files have outgrown it."""
    try:
        info = yaml.safe_load((folder / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
        files = [folder / Path(name).name for name in info["relative_file_paths"]]
        counts: Counter[Topic] = Counter()
        for each in info["topics_with_message_count"]:
            counts[each["topic_metadata"]["name"], each["topic_metadata"]["type"]] += each["message_count"]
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


def _surveyed(files: list[Path]) -> Storage:
    counts: Counter[Topic] = Counter()
    times: list[int] = []
    for path in files:
        try:
            with _opened(path) as reader:
                for each in reader.connections:
                    counts[each.topic, each.msgtype] += each.msgcount
                times += [reader.start_time, reader.end_time] if reader.message_count else []
        except InputError:
            if not times:
                raise
            break  # Reading will come to this file, and report it then.
    return Storage(files, counts, min(times, default=0), max(times, default=0))


def _is_ros1(path: Path) -> bool:
    return path.name.lower().endswith((".bag", ".bag.active"))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    _check_whole(path)
    try:
        with ExitStack() as stack:
            if _is_ros1(path):
                yield stack.enter_context(rosbag1.Reader(path))
            else:
                yield stack.enter_context(LeanReader(_plain_file(path, stack)))
    except OSError as error:
        raise InputError(f"cannot read {path.name}: {error}") from error
    except Exception as error:  # Damage reaches us as rosbags', SQLite's, zstd's, lz4's or struct's own error.
        raise InputError(
            f"{path.name} is damaged or was cut off, as by a power loss ({str(error).rstrip('.')}); "
            f"repair it with {_REPAIRS[path.suffix.lower()]}"
        ) from error


def _check_whole(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path.name}, a part of this bag, is missing")
    log = path.with_name(f"{path.name}-wal")
    if log.exists() and log.stat().st_size:  # rosbags would quietly leave out the messages in it.
        raise InputError(
            f"{path.name} was not closed, and its last messages are still in {log.name}; "
            "repair it with `sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'`"
        )


def _plain_file(path: Path, stack: ExitStack) -> Path:
    """Unpacked, and by a name that is safe in the URI that rosbags gives to SQLite."""
    packed = path.suffix.lower() == ".zstd"
    if not packed and not (path.suffix == ".db3" and re.search("[?#%]", str(path))):
        return path
    scratch = Path(stack.enter_context(TemporaryDirectory()))
    plain = scratch / f"bag{(path.with_suffix('') if packed else path).suffix}"
    if packed:
        with zstd.open(path) as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
    else:
        plain.symlink_to(path.resolve())
    return plain
