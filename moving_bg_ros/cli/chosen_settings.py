"""The settings that a command's preset, file and options come to."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..core.settings import SPECS, Settings, Value
from ..detector import Detector
from ..io.settings_file import parse_value, read_settings, read_tf_frames
from ..io.tf_poses import TF_OPTIONS, check_tf_frames


def chosen_settings(arguments: Namespace) -> Settings:
    given = {name: getattr(arguments, name) for name in SPECS}
    options = {name: parse_value(SPECS[name], text) for name, text in given.items() if text is not None}
    saved = read_settings(arguments.settings) if arguments.settings else {}
    if options.get("preset", saved.get("preset")) != saved.get("preset") and saved.keys() == SPECS.keys():
        saved = _changes_from_preset(saved)
    chosen = saved | options
    if chosen.get("ignore_mask"):  # so that the saved settings, and a cluster's workers, find it from anywhere
        chosen["ignore_mask"] = str(Path(str(chosen["ignore_mask"])).expanduser().absolute())
    return Detector(str(chosen.pop("preset", "default")), **chosen).settings  # which also tries the ignore mask


def chosen_tf_frames(arguments: Namespace) -> tuple[str | None, str | None]:
    """The world's frame and the ground's. An empty --world-frame turns off both of a file's."""
    saved = read_tf_frames(arguments.settings) if arguments.settings and arguments.world_frame != "" else {}
    world, ground = (saved.get(name) if (given := getattr(arguments, name)) is None else given for name in TF_OPTIONS)
    check_tf_frames(world, ground)
    return world or None, ground or None


def _changes_from_preset(saved: dict[str, Value]) -> dict[str, Value]:
    """A saved file spells out its whole preset, which would undo any other. Only what was tuned carries over."""
    preset = Settings.resolve(preset=saved["preset"])
    return {name: value for name, value in saved.items() if value != getattr(preset, name)}
