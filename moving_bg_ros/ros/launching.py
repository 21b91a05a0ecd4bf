"""What detect.launch.py makes of its arguments. Nothing here needs launch itself."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..core.settings import SettingError, Spec
from ..io.errors import InputError
from ..io.recordings.bags import topics
from ..io.recordings.bags.bag_file import Topic
from ..io.recordings.bags.storage import open_storage
from ..io.settings_file import parse_value
from .options import PARAMETERS

# Each with its default and its description. What is left empty is not passed on, so that it cannot undo params_file.
ARGUMENTS = {
    "image": ("", "The camera's image topic; by default `image`, or a bag's only one."),
    "camera_info": ("", "Its CameraInfo topic, if that is not beside the image topic."),
    "params_file": ("", "A YAML file of parameters; config/moving_bg.yaml lists them."),
    "namespace": ("", "The node's namespace; one for each camera."),
    "bag": ("", "A bag, of which the topics that the node reads are played once it is ready."),
    "rviz": ("false", "Whether to show the overlay in RViz."),
} | {
    name: ("", spec.help + (f" One of {', '.join(spec.choices)}." if spec.choices else ""))
    for name, spec in PARAMETERS.items()
}
_TRANSPORTS = {topics.IMAGE: "raw", topics.COMPRESSED_IMAGE: "compressed"}
_NEVER_PLAYED = ("/clock", "/parameter_events")  # Every node reads these.


def misspelt(names: Iterable[object]) -> Iterator[str]:
    """launch takes any name, and an including file has arguments of its own, so a near miss is only warned of."""
    for name in names:
        if name not in ARGUMENTS and (near := difflib.get_close_matches(str(name), ARGUMENTS, n=1, cutoff=0.87)):
            yield f"{name} is not an argument of the detector's; did you mean {near[0]}?"


def is_a_robots_model(text: str) -> bool:
    """Many robots' launch files have a `model` of their own, which every file that they include inherits."""
    return bool(text) and not difflib.get_close_matches(text, PARAMETERS["model"].choices, cutoff=0.8)


def node_arguments(given: Mapping[str, str]) -> list[str]:
    """As `--set`, since ROS lets a parameter file beat later ones, by how it is keyed. Raises SettingError."""
    chosen = {name: given[name] for name in PARAMETERS if given[name]}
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


class Replay:
    """A bag of which only what the node reads is played: a recorded /cmd_vel must not drive the robot."""

    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == "metadata.yaml" else path
        if self.path.name.lower().endswith((".bag", ".bag.active")):
            raise InputError(f"ROS 2 cannot play {path}, a ROS 1 bag; `moving-bg detect` reads it")
        try:
            self._counts: Counter[Topic] = open_storage(self.path).counts
        except InputError as error:
            raise InputError(f"bag {path}: {error}") from None
        except ImportError as error:
            raise InputError(
                f"bag {path}: give its folder, with metadata.yaml; a bare file needs {error.name}"
            ) from None

    def camera(self, transport: str) -> tuple[str, str]:
        """The only image topic, and its transport. Of several, one that is called `image` is left to the node."""
        choices = topics.cameras(self._counts, [kind for kind, name in _TRANSPORTS.items() if transport in ("", name)])
        if len(choices) == 1:
            return choices[0][0], _TRANSPORTS[choices[0][1]]
        if any(name.removesuffix("/compressed").endswith("/image") for name, _ in choices):
            return "", transport
        raise InputError(self._no_choice("the bag has several image topics"))

    def command(self, subscriptions: Iterable[tuple[str, list[str]]], clock: bool) -> list[str]:
        """`subscriptions` are the running node's, and so follow every remapping and parameter."""
        read = [(name, kind) for name, kinds in subscriptions for kind in kinds if name not in _NEVER_PLAYED]
        played = sorted(topic for topic in read if self._counts[topic])
        if not any(kind in _TRANSPORTS for _, kind in played):  # Without a topic, the player would play them all.
            wanted = ", ".join(f"{name} ({kind})" for name, kind in read if kind in _TRANSPORTS)
            raise InputError(self._no_choice(f"the bag has no images on {wanted}"))
        # The delay lets the node find the player's publishers, and match their QoS, before the first frame.
        options = ["--delay", "2", "--wait-for-all-acked", "2000", *(["--clock", "100"] if clock else [])]
        return ["ros2", "bag", "play", str(self.path), *options, "--topics", *(name for name, _ in played)]

    def _no_choice(self, problem: str) -> str:
        if choices := topics.cameras(self._counts, _TRANSPORTS):
            return f"{problem}; choose one with image:= and image_transport:={topics.listed(self._counts, choices)}"
        if video := topics.cameras(self._counts):
            return f"{video[0][0]} is a video stream, which the node cannot decode; run `moving-bg detect` on the bag"
        return topics.no_images_message(self._counts)
