"""Settings as text: the node's YAML parameter file, and single values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path

import yaml

from ..core.settings import SPECS, SettingError, Settings, Spec, Value, unknown_name_message
from .errors import InputError
from .messages import NODE_NAME
from .text_files import read_text
from .tf_poses import TF_OPTIONS

_READ = SPECS | TF_OPTIONS
# Parameters that say how the node runs, not what it finds.
NODE_ONLY = (
    "autostart",
    "boxes_fit",
    "boxes_size",
    "image_transport",
    "qos_overrides",
    "reliability",
    "start_type_description_service",
    "use_sim_time",
    *TF_OPTIONS,  # `read_tf_frames` gives these.
)
_PARAMETERS = "ros__parameters"
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "0"), False
)
_LARGEST_BYTES = 2**20

Entries = dict[str, yaml.Node]


def write_settings(path: Path, settings: Settings, tf_frames: Mapping[str, str] | None = None) -> None:
    """Under `/**`, so that the file suits a node of any name."""
    values = asdict(settings) | dict(tf_frames or {})
    text = yaml.safe_dump({"/**": {_PARAMETERS: values}}, sort_keys=False, allow_unicode=True, width=2**16)
    path.write_text(text, encoding="utf-8")


def parse_value(spec: Spec, text: str) -> Value:
    """The setting's type decides how its text is read, so `1e-4` is a number here as it is in ROS."""
    value: object = text
    if spec.type is bool:
        value = _BOOLEANS.get(text.strip().lower(), text)
    elif spec.limits is not None:
        try:
            value = float(text)
        except ValueError:
            raise SettingError(f"{spec.name} must be a number, not {text!r}") from None
    return spec.checked(value)


def read_settings(path: Path) -> dict[str, Value]:
    """The settings that a file chooses: a ROS parameter file, or plain `name: value` lines."""
    return {name: value for name, value in _read(path).items() if name in SPECS}


def read_tf_frames(path: Path) -> dict[str, str]:
    """The tf frames that such a file names."""
    return {name: str(value) for name, value in _read(path).items() if name in TF_OPTIONS}


def _read(path: Path) -> dict[str, Value]:
    try:
        root = yaml.compose(read_text(path, _LARGEST_BYTES), yaml.SafeLoader)
        if root is None:
            raise SettingError("it holds no settings")
        entries = _our_entries(root)
        wanted = (name for name in entries if name in _READ or name.split(".")[0] not in NODE_ONLY)
        return dict(_setting(name, entries[name]) for name in wanted)
    except InputError as error:
        raise SettingError(str(error)) from None
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise SettingError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def _setting(name: str, node: yaml.Node) -> tuple[str, Value]:
    try:
        if name not in _READ:
            raise SettingError(unknown_name_message(name, [*SPECS, *NODE_ONLY, _PARAMETERS]))
        if not isinstance(node, yaml.ScalarNode):
            raise SettingError(f"{name} must be a single value")
        return name, parse_value(_READ[name], node.value)
    except SettingError as error:
        raise SettingError(f"line {node.start_mark.line + 1}: {error}") from None


def _our_entries(root: yaml.Node) -> Entries:
    """A robot's file may hold many nodes. Wildcards apply to ours, in the file's order, as they do in ROS."""
    if not any(isinstance(each, yaml.MappingNode) for each in _entries(root).values()):
        return _entries(root)
    sections = dict(_sections(root, ""))
    if not sections:
        raise SettingError(f"it has no {_PARAMETERS} section")
    named = [name for name in sections if not name.endswith("*")]
    ours = [name for name in named if name.rpartition("/")[2] == NODE_NAME]
    ours = ours or [name for name in named if _mostly_ours(sections[name])]
    if len(ours) > 1:
        raise SettingError(f"it has settings for several nodes ({', '.join(ours)}); keep one")
    if not ours and len(named) == len(sections):
        if len(named) > 1:
            raise SettingError(f"it has no section for {NODE_NAME} or /**, only for {', '.join(named)}")
        ours = named
    chosen: Entries = {}
    for name, entries in sections.items():
        if name in ours or not named:
            chosen |= entries
        elif name not in named:  # Shared with other nodes, so only a near miss is taken for a mistake.
            chosen |= {
                key: node for key, node in entries.items() if key in _READ or get_close_matches(key, SPECS, cutoff=0.8)
            }
    return chosen


def _mostly_ours(entries: Entries) -> bool:
    """For a node that was given another name."""
    return len(entries.keys() & SPECS.keys()) > len(entries.keys() - {*SPECS, *NODE_ONLY})


def _sections(node: yaml.Node, name: str) -> Iterator[tuple[str, Entries]]:
    """Each node's name and parameters. Namespaces may be nested, or written as one path."""
    for key, child in _entries(node).items():
        if key == _PARAMETERS:
            yield name, _entries(child)
        elif isinstance(child, yaml.MappingNode):
            yield from _sections(child, f"{name}/{key.strip('/')}")
        elif isinstance(child, yaml.ScalarNode) and child.value:
            line = child.start_mark.line + 1
            raise SettingError(f"line {line}: {key} must be indented under {_PARAMETERS} (with two underscores)")


def _entries(node: yaml.Node) -> Entries:
    if isinstance(node, yaml.ScalarNode) and not node.value:
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise SettingError(f"line {node.start_mark.line + 1}: expected `name: value`, with a space after the colon")
    entries: Entries = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise SettingError(f"line {key.start_mark.line + 1}: expected a name")
        if key.value in entries:
            raise SettingError(f"line {key.start_mark.line + 1}: {key.value} is given twice")
        entries[key.value] = value
    return entries
