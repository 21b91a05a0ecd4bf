"""What detect.launch.py makes of its arguments. Nothing here needs launch itself."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from ..core.settings import SettingError, Spec
from ..io.errors import InputError
from ..io.recordings.bags import topics
from ..io.recordings.bags.storage import Storage
from ..io.settings_file import parse_value
from ..io.tf_poses import FIX_MESSAGE, POSE_MESSAGES
from .options import PARAMETERS
from .playlist import PICTURES, absolute

TOPICS = {
    "image": "The camera's image topic; by default `image`, or a bag's only one.",
    "camera_info": "Its CameraInfo topic, if that is not beside the image topic.",
    "depth": "A depth image topic that is registered to the image.",
    "pose": "A PoseStamped or Odometry topic with the body's pose, where tf has none.",
    "fix": "A NavSatFix topic, for latitudes and longitudes.",
    "boxes": "Another detector's Detection2DArray topic.",
}
_TOPIC = re.compile(r"(?!(true|false)$)[a-z_/~{][\w/{}]*", re.IGNORECASE)
_RATE = Spec("rate", 1.0, "How many times its recorded speed a bag is played at, at most.", (0.001, 1000.0))
# Each with its default and its description. What is left empty is not passed on, so that it cannot undo params_file.
ARGUMENTS = {
    **{name: ("", about) for name, about in TOPICS.items()},
    "params_file": ("", "A YAML file of parameters; config/moving_bg.yaml lists them."),
    "namespace": ("", "The node's namespace; one for each camera."),
    "bag": ("", "A bag, of which the topics that the node reads are played, with no frame lost."),
    "rate": ("1", _RATE.help),
    "rviz": ("false", "Whether to show the overlay in RViz."),
} | {
    name: ("", spec.help + (f" One of {', '.join(spec.choices)}." if spec.choices else ""))
    for name, spec in PARAMETERS.items()
}
_MUST_BE_RECORDED = {  # Another node may well supply the calibration, or boxes.
    "depth": (PICTURES, "depth image"),
    "pose": (POSE_MESSAGES, "PoseStamped or Odometry"),
    "fix": ((FIX_MESSAGE,), "NavSatFix"),
}
_TRANSPORTS = {topics.IMAGE: "raw", topics.COMPRESSED_IMAGE: "compressed"}


def misspelt(names: Iterable[object]) -> Iterator[str]:
    """launch takes any name, and an including file has arguments of its own, so a near miss is only warned of."""
    for name in names:
        if name not in ARGUMENTS and (near := difflib.get_close_matches(str(name), ARGUMENTS, n=1, cutoff=0.87)):
            yield f"{name} is not an argument of the detector's; did you mean {near[0]}?"


def meant_for_others(given: Mapping[str, str]) -> list[str]:
    """Robots' launch files have a `model`, a `depth` or a `pose` of their own, which every included file inherits."""
    names = [name for name in TOPICS if given[name] and not _TOPIC.fullmatch(given[name])]
    is_ours = not given["model"] or difflib.get_close_matches(given["model"], PARAMETERS["model"].choices, cutoff=0.8)
    return names + ["model"] * (not is_ours)


def node_arguments(given: Mapping[str, str]) -> list[str]:
    """As `--set`, since ROS lets a parameter file beat later ones, by how it is keyed. Raises SettingError."""
    # A robot's parameter file may say best effort, for its camera's sake.
    chosen = {"use_sim_time": "true", "reliability": "reliable"} if given["bag"] else {}
    chosen |= {name: given[name] for name in PARAMETERS if given[name]}
    for name, text in chosen.items():
        parse_value(PARAMETERS[name], text)
    return [f"--set={name}={text}" for name, text in chosen.items()] + ["--replay"] * bool(given["bag"])


def is_true(given: Mapping[str, str], name: str) -> bool:
    return bool(given[name] and parse_value(Spec(name, False, ""), given[name]))


def existing(given: Mapping[str, str], name: str) -> Path:
    """launch_ros only warns of a missing parameter file, and the node would then run on its defaults."""
    path = Path(given[name]).expanduser()
    if not path.exists():
        raise SettingError(f"{name}: {path} does not exist")
    return path.absolute()


def parse_rate(text: str) -> float:
    return float(parse_value(_RATE, text))


def camera_of(bag: Storage, given: Mapping[str, str]) -> tuple[str, str]:
    """The only image topic, and its transport. Of several, one that is called `image` is left to the node."""
    transport = given["image_transport"]
    choices = topics.cameras(bag.counts, [kind for kind, name in _TRANSPORTS.items() if transport in ("", name)])
    choices = [topic for topic in choices if absolute(topic[0]) != absolute(given["depth"])]
    if len(choices) == 1:
        return absolute(choices[0][0]), _TRANSPORTS[choices[0][1]]
    if any(name.removesuffix("/compressed").endswith("/image") for name, _ in choices):
        return "", transport
    raise InputError(no_camera_message(bag, f"the bag has {'several' if choices else 'no such'} image topics"))


def recorded_topics(bag: Storage, given: Mapping[str, str], outer_namespace: str = "") -> dict[str, str]:
    """The bag's names for the topics that were given. One that it lacks would quietly give other results."""
    found = {}
    for name, (types, what) in _MUST_BE_RECORDED.items():
        if given[name]:
            path = PurePosixPath("/", outer_namespace, given["namespace"], given[name])
            found[name] = absolute(topics.named_topic(bag.counts, str(path), types, what)[0])
    return found


def no_camera_message(bag: Storage, problem: str) -> str:
    if choices := topics.cameras(bag.counts, _TRANSPORTS):
        return f"{problem}; choose one with image:= and image_transport:={topics.listed(bag.counts, choices)}"
    if video := topics.cameras(bag.counts):
        return f"{video[0][0]} is a video stream, which the node cannot decode; run `moving-bg detect` on the bag"
    return topics.no_images_message(bag.counts)
