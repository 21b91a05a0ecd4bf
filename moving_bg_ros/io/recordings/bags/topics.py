"""Which of a bag's topics are a camera's."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from ...errors import InputError
from ...images.depth import COMPRESSED_DEPTH
from ...messages import NODE_NAME
from ...tf_poses import TF_MESSAGE, tf_namespaces
from .bag_file import Topic

IMAGE, COMPRESSED_IMAGE, INFO = (f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo"))
FFMPEG_PACKET, COMPRESSED_VIDEO = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
PICTURE_TYPES = (IMAGE, COMPRESSED_IMAGE, FFMPEG_PACKET, COMPRESSED_VIDEO)

_TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove)$")  # what image_transport's plug-ins add to a camera's topic
_OUR_PICTURES = re.compile(rf"/{NODE_NAME}/(mask|overlay|background)(/compressed)?$")


def cameras(counts: Counter[Topic], types: Collection[str] = PICTURE_TYPES) -> list[Topic]:
    """The topics with pictures. Depth and our own recorded results count only where there is nothing else."""
    topics = _with_messages(counts, types)
    return [each for each in topics if not _OUR_PICTURES.search(each[0]) and COMPRESSED_DEPTH not in each[0]] or topics


def listed(counts: Counter[Topic], topics: list[Topic]) -> str:
    return "".join(f"\n  {topic[0]} ({counts[topic]} frames)" for topic in topics)


def no_images_message(counts: Counter[Topic]) -> str:
    held = ", ".join(f"{name} ({kind})" for (name, kind), count in sorted(counts.items()) if count)
    return f"the bag has no image topic with messages; it holds {held or 'nothing'}"


def image_topic(counts: Counter[Topic], name: str | None, depth: Topic | None = None) -> Topic:
    choices = cameras(counts) if name is None else _with_messages(counts, PICTURE_TYPES)
    choices = [topic for topic in choices if topic != depth] or choices
    if not choices:
        raise InputError(no_images_message(counts))
    if name is None and len(choices) == 1:
        return choices[0]
    for topic in choices if name is not None else ():  # They are sorted, so the plain topic comes first.
        if _same(topic[0], name) or _same(_TRANSPORT.sub("", topic[0]), name):
            return topic
    problem = "several image topics" if name is None else f"no images on {name}"
    raise InputError(f"the bag has {problem}; choose one with --topic:{listed(counts, choices)}")


def info_topic(counts: Counter[Topic], images: Topic, name: str | None) -> Topic:
    """The one named, or else the image topic's sibling, which need not exist."""
    if name is None:
        namespace, slash, _ = _TRANSPORT.sub("", images[0]).rpartition("/")
        beside = f"{images[0].rpartition('/')[0]}/camera_info", INFO  # for a camera that publishes /cam/compressed
        sibling = f"{namespace}{slash}camera_info", INFO
        return beside if counts[beside] and not counts[sibling] else sibling
    choices = [topic for topic, kind in counts if kind == INFO]
    for topic in choices:
        if _same(topic, name):
            return topic, INFO
    raise InputError(f"the bag has no CameraInfo on {name}; it has {', '.join(choices) or 'none'}")


def named_topic(counts: Counter[Topic], name: str, types: Collection[str], what: str) -> Topic:
    """Or its compressedDepth form, where the bag has only that."""
    choices = _with_messages(counts, types)
    for topic in choices:
        if _same(topic[0], name) or _same(topic[0].removesuffix(COMPRESSED_DEPTH), name):
            return topic
    held = "".join(f", but {kind}" for (topic, kind), count in counts.items() if count and _same(topic, name))
    raise InputError(
        f"the bag has no {what} on {name}{held}; it has {', '.join(each for each, _ in choices) or 'none'}"
    )


def tf_topics(counts: Counter[Topic], images: str) -> dict[Topic, int]:
    """Those in the namespaces round the images, each with its rank: 0 for the innermost."""
    return {
        topic: rank
        for rank, namespace in enumerate(tf_namespaces(images))
        for topic in _with_messages(counts, [TF_MESSAGE])
        if _same(topic[0].removesuffix("_static"), f"{namespace}/tf")
    }


def _with_messages(counts: Counter[Topic], types: Collection[str]) -> list[Topic]:
    return sorted(topic for topic, count in counts.items() if count and topic[1] in types)


def _same(topic: str, name: str | None) -> bool:
    return name is not None and topic.strip("/") == name.strip("/")
