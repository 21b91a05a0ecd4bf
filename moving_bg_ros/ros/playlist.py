"""Which of a bag's messages the node gets, and in what order. Nothing here needs ROS."""

from __future__ import annotations

import heapq
import itertools
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import yaml

from ..io.errors import InputError
from ..io.recordings.bags import topics
from ..io.recordings.bags.bag_file import LOOK_AHEAD_NS, ZSTD_MAGIC, BagMessage, Topic, ros2_name, zstd
from ..io.recordings.bags.storage import Storage, open_storage
from ..io.tf_poses import FIX_MESSAGE, POSE_MESSAGES, TF_MESSAGE

PICTURES = (topics.IMAGE, topics.COMPRESSED_IMAGE)
_POSES = (TF_MESSAGE, *POSE_MESSAGES, FIX_MESSAGE)
_INPUTS = (*PICTURES, *_POSES, topics.INFO, "vision_msgs/msg/Detection2DArray")


def open_bag(path: Path) -> Storage:
    path = path.parent if path.name == "metadata.yaml" else path
    if path.name.lower().endswith((".bag", ".bag.active")):
        raise InputError(f"ROS 2 cannot play {path}, a ROS 1 bag; `moving-bg detect` reads it")
    try:
        return open_storage(path)
    except InputError as error:
        raise InputError(f"bag {path}: {error}") from None
    except ImportError as error:
        raise InputError(f"bag {path}: give its folder, with metadata.yaml; a bare file needs {error.name}") from None


def inputs(bag: Storage) -> dict[str, Topic]:
    """The topics that the node might read, by their names in ROS 2."""
    return {absolute(topic[0]): topic for topic, count in bag.counts.items() if count and topic[1] in _INPUTS}


def absolute(name: str) -> str:
    """A bag that was converted from ROS 1 may have names without the slash."""
    return f"/{name.lstrip('/')}"


def in_order(bag: Storage, camera: Topic, others: Collection[Topic]) -> Iterator[BagMessage]:
    """Each frame comes after all that the command line would read for it, so that the results are the same."""
    poses = [topic for topic in others if topic[1] in _POSES]
    depth = [topic for topic in others if topic[1] in PICTURES]
    on_time = [camera, *(topic for topic in others if topic not in poses + depth)]
    first_file = replace(bag, files=bag.files[:1])
    yield from itertools.islice(_readable(first_file, [topic for topic in others if topic[1] == topics.INFO]), 1)
    depths, depth_stamp_ns = _readable(bag, depth), None
    next_depth = next(depths, None)
    timed = ((each.time_ns, each) for each in _messages(bag, on_time))
    early = ((each.time_ns - LOOK_AHEAD_NS, each) for each in _readable(bag, poses))
    for _, message in heapq.merge(early, timed, key=lambda pair: pair[0]):
        while message.topic == camera and next_depth and next_depth.time_ns <= message.time_ns + LOOK_AHEAD_NS:
            has_caught_up = depth_stamp_ns is not None and depth_stamp_ns >= _stamp_ns(message)
            if has_caught_up and next_depth.time_ns >= message.time_ns - LOOK_AHEAD_NS:
                break
            yield next_depth
            depth_stamp_ns, next_depth = _stamp_ns(next_depth), next(depths, None)
        yield message


def _stamp_ns(message: BagMessage) -> int:
    """Of a message that starts with its header. CDR's second byte gives the byte order."""
    start = bytes(message.data[:12]).ljust(12, b"\0")
    seconds, nanoseconds = struct.unpack_from("<iI" if start[1] else ">iI", start, 4)
    return int(seconds * 10**9 + nanoseconds)


def _readable(bag: Storage, wanted: Collection[Topic]) -> Iterator[BagMessage]:
    if wanted:
        with suppress(InputError):  # Reading the images comes to the same damage, and reports it.
            yield from _messages(bag, wanted)


def _messages(bag: Storage, wanted: Collection[Topic]) -> Iterator[BagMessage]:
    done = 0
    try:
        for message in bag.messages(wanted):
            if message.is_ros1:
                raise InputError("the bag holds ROS 1 messages, which ROS 2 cannot play; `moving-bg detect` reads it")
            yield _unpacked(message) if message.data[:4] == ZSTD_MAGIC else message
            done += 1
    except ImportError:  # A robot has zstd and lz4 in rosbag2, but not in Python.
        yield from itertools.islice(_through_rosbag2(bag, wanted), done, None)


def _unpacked(message: BagMessage) -> BagMessage:
    try:
        return message._replace(data=zstd().decompress(message.data))
    except zstd().ZstdError as error:
        raise InputError(f"a compressed message on {message.topic[0]} is damaged: {error}") from error


def _through_rosbag2(bag: Storage, wanted: Collection[Topic]) -> Iterator[BagMessage]:
    first, kinds = bag.files[0], {name: ros2_name(kind) for name, kind in wanted}
    metadata = first.with_name("metadata.yaml")
    try:
        import rosbag2_py

        info = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"] if metadata.exists() else {}
        reader = (
            rosbag2_py.SequentialCompressionReader() if info.get("compression_mode") else rosbag2_py.SequentialReader()
        )
        storage = rosbag2_py.StorageOptions(
            str(first.parent if info else first), info.get("storage_identifier", "mcap")
        )
        reader.open(storage, rosbag2_py.ConverterOptions("", ""))
        reader.set_filter(rosbag2_py.StorageFilter(topics=list(kinds)))
        while reader.has_next():
            name, data, time_ns = reader.read_next()[:3]
            yield BagMessage((name, kinds[name]), time_ns, data)
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"the bag is compressed, and rosbag2 cannot read it ({error}); "
            "install rosbag2's plug-ins with rosdep, or `pip install backports.zstd lz4`"
        ) from error
