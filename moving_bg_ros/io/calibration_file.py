"""A camera's calibration, as ROS, OpenCV, Kalibr, ORB-SLAM or VINS saves it, or as `ros2 topic echo` prints it."""

from __future__ import annotations

import math
import re
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

import yaml

from ..core.calibration import Calibration
from .errors import InputError
from .messages import calibration_of
from .text_files import read_text
from .wide_lenses import PARAMETER_COUNTS, as_equidistant

_LARGEST_BYTES = 2**20
_KINDS = "the YAML file that ROS's camera_calibration, Kalibr, ORB-SLAM or VINS saves, or OpenCV's YAML, XML or JSON"
_NOT_TEXT = {
    (".tar.gz", ".tgz"): "unpack it, and give the ost.yaml inside, or a stereo pair's left.yaml or right.yaml",
    (".npz", ".npy", ".pkl", ".p", ".pickle", ".mat"): f"expected {_KINDS}",
}
# The tools' names for each entry; the first is the one that messages use.
_WIDTH, _HEIGHT = ("image_width", "width"), ("image_height", "height")
_SIZE = ("resolution", "camera_resolution", "image_size", "dim")
_MATRIX, _PROJECTION = ("camera_matrix", "k", "mtx"), ("projection_matrix", "p")
_COEFFICIENTS = ("distortion_coefficients", "d", "distortion_coeffs", "dist_coeffs", "dist_coeff", "dist")
_NAMED_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_PINHOLE = (("fx", "mu", "gamma1"), ("fy", "mv", "gamma2"), ("cx", "u0"), ("cy", "v0"))
_OTHER_MODEL_NAMES = ("camera_model", "model_type", "type", "model", "calibration_model")
_VINS_GROUPS = ("projection_parameters", "distortion_parameters", "mirror_parameters")
_REGION = ("x_offset", "y_offset", "width", "height")


def read_calibration(path: Path, image_topic: str = "") -> Calibration:
    try:
        calibration = _calibration(_camera(_parsed(path), image_topic), image_topic)
    except InputError:
        raise
    except (yaml.YAMLError, ElementTree.ParseError, ValueError, RecursionError) as error:
        raise InputError(f"cannot use the calibration {path}: {' '.join(str(error).split())}") from None
    if calibration is None:
        raise InputError(f"{path} is of an uncalibrated camera: its focal length is 0")
    return calibration


def _parsed(path: Path) -> dict[str, Any]:
    """With every value as text, since YAML 1.1 takes 1e-05 for that anyway."""
    for suffixes, advice in _NOT_TEXT.items():
        if path.name.lower().endswith(suffixes):
            raise ValueError(advice)
    text = read_text(path, _LARGEST_BYTES).expandtabs()
    if text.lstrip().startswith("<"):
        entries = _from_xml(ElementTree.fromstring(text.lstrip()))
    else:  # JSON is YAML too, but OpenCV's first line is not.
        entries = next(filter(None, yaml.load_all(re.sub(r"\A\s*%YAML:.*", "", text), yaml.BaseLoader)), None)
    if not isinstance(entries, dict):
        raise ValueError(f"expected {_KINDS}")
    return entries


def _from_xml(element: ElementTree.Element) -> Any:
    if len(element):
        return {child.tag: _from_xml(child) for child in element}
    words = (element.text or "").split()
    return words[0].strip('"') if len(words) == 1 else words


class _Entries:
    """Names match whatever their case and punctuation."""

    def __init__(self, entries: dict[str, Any]) -> None:
        self._values = {_plain(re.sub(r"^Camera1?\.", "", name)): value for name, value in entries.items()}
        for group in _VINS_GROUPS:
            self._values |= self.group(group)

    def has(self, *names: str) -> bool:
        return any(_plain(name) in self._values for name in names)

    def group(self, name: str) -> dict[str, Any]:
        value = self._values.get(_plain(name))
        return value if isinstance(value, dict) else {}

    def text(self, name: str) -> str:
        value = self._values.get(_plain(name))
        return value if isinstance(value, str) else ""

    def number(self, *names: str) -> float:
        return self.numbers(names, 1)[0]

    def numbers(self, names: tuple[str, ...], count: int | None = None) -> list[float]:
        name = next((each for each in names if self.has(each)), None)
        if name is None:
            raise ValueError(f"it has no {names[0]}; expected {_KINDS}")
        value = self._values[_plain(name)]
        value = value.get("data") if isinstance(value, dict) else value
        try:
            numbers = [float(each) for row in _listed(value) for each in _listed(row)]
        except (TypeError, ValueError):
            raise ValueError(f"{name} must hold numbers, with points for decimals") from None
        if count not in (None, len(numbers)) or not all(map(math.isfinite, numbers)):
            raise ValueError(f"{name} must hold {count or 'only'} finite numbers, not {numbers[:16]}")
        return numbers


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _listed(value: Any) -> list[Any]:
    return value[:100] if isinstance(value, list) else [value]


def _camera(entries: dict[str, Any], image_topic: str) -> _Entries:
    """Of a rig's cameras, the one on the images' topic."""
    if "Camera2.fx" in entries:
        raise ValueError("it has two cameras; keep only the one that took these images, as Camera1")
    rig = {name: each for name, each in entries.items() if re.fullmatch(r"cam\d+", name) and isinstance(each, dict)}
    cameras = {name: _Entries(each) for name, each in rig.items()} or {"": _Entries(entries)}
    topics = {name: each.text("rostopic").strip("/") for name, each in cameras.items()}
    wanted = image_topic.strip("/").removesuffix("/compressed")
    chosen = [name for name, topic in topics.items() if topic and topic.removesuffix("/compressed") == wanted]
    if len(cameras) > 1 and len(chosen) != 1:
        listed = ", ".join(f"{name} on /{topic}" if topic else name for name, topic in topics.items())
        raise ValueError(f"it has several cameras ({listed}); keep only the one that took these images")
    return cameras[next(iter(chosen or cameras))]


def _calibration(entries: _Entries, image_topic: str) -> Calibration | None:
    wide_model, wide_parameters, k = _projection(entries)
    model, d = _distortion(entries)
    if model == "fov":
        wide_model, wide_parameters, model, d = model, d, "", []
    (width, height), region = _size(entries), _Entries(entries.group("roi"))
    info = SimpleNamespace(
        width=round(width),
        height=round(height),
        k=k,
        d=d,
        p=entries.numbers(_PROJECTION, 12) if entries.has(*_PROJECTION) else [0.0] * 12,
        distortion_model=model,
        roi=SimpleNamespace(**{name: int(region.number(name)) if region.has(name) else 0 for name in _REGION}),
    )
    calibration = calibration_of(info, image_topic)
    if calibration is None or not wide_model:
        return calibration
    if calibration.fisheye or len(wide_parameters) != PARAMETER_COUNTS[wide_model]:
        raise ValueError(f"its {wide_model} model does not go with its distortion")
    return as_equidistant(calibration, wide_model, wide_parameters)


def _size(entries: _Entries) -> list[float]:
    if entries.has(*_SIZE) and not entries.has(*_WIDTH):
        return entries.numbers(_SIZE, 2)
    if not entries.has(*_WIDTH):
        raise ValueError("it has no image_width and image_height; add those of the images that it was made from")
    return [entries.number(*_WIDTH), entries.number(*_HEIGHT)]


def _projection(entries: _Entries) -> tuple[str, list[float], list[float]]:
    """Which of the wide lenses' models it has, if any; that model's parameters; and the camera matrix."""
    wide_model, parameters = ("omni", [entries.number("xi")]) if entries.has("xi") else ("", [])
    if entries.has("intrinsics") and not entries.has(*_MATRIX):
        name = entries.text("camera_model").lower() or "pinhole"
        if name not in ("pinhole", *PARAMETER_COUNTS):
            raise ValueError(f"its camera_model is {name}; known are pinhole, omni, eucm and ds")
        wide_model = name if name in PARAMETER_COUNTS else ""
        *parameters, fx, fy, cx, cy = entries.numbers(("intrinsics",), 4 + PARAMETER_COUNTS.get(name, 0))
    elif entries.has(*_PINHOLE[0]) and not entries.has(*_MATRIX):
        fx, fy, cx, cy = (entries.number(*names) for names in _PINHOLE)
    else:
        fx, _, cx, _, fy, cy, *last_row = entries.numbers(_MATRIX, 9)
        if any(last_row[:2]):
            raise ValueError("its camera_matrix is transposed, as MATLAB's is: the last row must be 0, 0, 1")
    return wide_model, parameters, [fx, 0, cx, 0, fy, cy, 0, 0, 1]


def _distortion(entries: _Entries) -> tuple[str, list[float]]:
    """The lens model's name, and its coefficients in OpenCV's order."""
    model = entries.text("distortion_model").lower()
    others = " ".join(map(entries.text, _OTHER_MODEL_NAMES)).lower()
    flag = entries.text("fisheye_model").lower()
    is_fisheye = flag in ("1", "true") or _names_fisheye(others)
    if model and flag and _names_fisheye(model) != is_fisheye:
        raise ValueError(f"its fisheye_model is {flag}, but its distortion_model is {model}; remove the wrong one")
    model = model or ("equidistant" if is_fisheye else "plumb_bob" if flag or entries.has("p1", "xi") else "")
    if model == "none" or "rectified" in others:
        return "", []
    if entries.has(*_COEFFICIENTS) or not entries.has("k2"):
        coefficients = entries.numbers(_COEFFICIENTS)
    elif entries.has("k4") and not entries.has("p1"):  # VINS counts a fisheye's from k2.
        coefficients = [entries.number(name) for name in filter(entries.has, _NAMED_COEFFICIENTS)]
    else:
        coefficients = [entries.number(name) if entries.has(name) else 0.0 for name in _NAMED_COEFFICIENTS]
    if not model and len(coefficients) == 4:
        raise ValueError(
            "it has 4 distortion coefficients and names no lens model, so it may be of a fisheye; "
            "add the line 'distortion_model: equidistant' if it is, and else 'distortion_model: plumb_bob'"
        )
    return model, coefficients


def _names_fisheye(text: str) -> bool:
    return bool(re.search("fisheye|equi|kannala|kb4", text))
