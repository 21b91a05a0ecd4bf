"""The package's version, which is written in package.xml and nowhere else."""

from __future__ import annotations

import functools
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

_NAME = "moving_bg_ros"


@functools.cache
def version() -> str:
    """A checkout's own file comes first: an editable install's record is only as new as the last `pip install`."""
    with suppress(OSError, ElementTree.ParseError):
        manifest = ElementTree.parse(Path(__file__).resolve().parents[2] / "package.xml")
        if manifest.findtext("name") == _NAME:
            return manifest.findtext("version", "").strip()
    try:
        return metadata.version(_NAME)  # which setup.py took from that file, for pip and for colcon
    except metadata.PackageNotFoundError:
        return "unknown"
