"""ROS's calibration file, as camera_calibration saves it, or a CameraInfo as `ros2 topic echo` prints it."""

from __future__ import annotations

import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import yaml

from ..core.calibration import Calibration
from .errors import InputError
from .messages import calibration_of
from .text_files import read_text

_LARGEST_BYTES = 2**20
_FILE_NAMES = {  # of CameraInfo's fields
    "width": "image_width",
    "height": "image_height",
    "k": "camera_matrix",
    "d": "distortion_coefficients",
    "p": "projection_matrix",
}
_REGION = ("x_offset", "y_offset", "width", "height")


def read_calibration(path: Path, image_topic: str = "") -> Calibration:
    text = re.sub(r"\A%YAML:.*", "", read_text(path, _LARGEST_BYTES))  # OpenCV's first line, which is not YAML
    try:
        # As text, since YAML 1.1 takes 1e-05 for that anyway.
        entries = next((each for each in yaml.load_all(text, yaml.BaseLoader) if each), None)
        if not isinstance(entries, dict):
            raise ValueError("expected the YAML file that ROS's camera_calibration saves")
        calibration = calibration_of(_as_camera_info(entries), image_topic)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"cannot use the calibration {path}: {' '.join(str(error).split())}") from None
    if calibration is None:
        raise InputError(f"{path} is of an uncalibrated camera: its focal length is 0")
    return calibration


def _as_camera_info(entries: dict[str, Any]) -> SimpleNamespace:
    entries = {name.lower(): value for name, value in entries.items()}
    region = entries["roi"] if isinstance(entries.get("roi"), dict) else {}
    return SimpleNamespace(
        width=int(_numbers(entries, "width", 1)[0]),
        height=int(_numbers(entries, "height", 1)[0]),
        k=_numbers(entries, "k", 9),
        d=_numbers(entries, "d"),
        p=_numbers(entries, "p", 12) if {"p", _FILE_NAMES["p"]} & entries.keys() else [0.0] * 12,
        distortion_model=str(entries.get("distortion_model", "plumb_bob")),
        roi=SimpleNamespace(**{name: int(str(region.get(name, 0))) for name in _REGION}),
    )


def _numbers(entries: dict[str, Any], field: str, count: int | None = None) -> list[float]:
    name = field if field in entries else _FILE_NAMES[field]
    if name not in entries:
        raise ValueError(f"it has no {name}")
    value = entries[name]
    try:
        numbers = np.array(value["data"] if isinstance(value, dict) else value, float).ravel()
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{name} must hold numbers, with points for decimals") from None
    if count not in (None, len(numbers)) or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must hold {count or 'only'} finite numbers, not {numbers.tolist()}")
    return list(numbers.tolist())
