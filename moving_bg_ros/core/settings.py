"""Every setting, once: its type, default, range and help. Presets are bundles of them."""

from __future__ import annotations

import difflib
import numbers
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, cast

Value = bool | int | float | str

_AS_PUBLISHED: dict[str, Value] = {"motion_check": False, "min_area": 5e-5}
_DOBM: dict[str, Value] = {**_AS_PUBLISHED, "corners": "fast", "register_to": "background"}
PRESETS: dict[str, dict[str, Value]] = {
    "default": {},
    "codebook": {**_AS_PUBLISHED, "model": "codebook", "fit": "least_squares", "canvas_scale": 1.0},
    "dobm_vibe": {**_DOBM, "model": "vibe"},
    "dobm_vibe_gray": {**_DOBM, "model": "vibe", "grey": True},
    "dobm_gmm": {**_DOBM, "model": "gmm"},
}


class SettingError(ValueError):
    """A setting is unknown, or its value is not allowed. The message names it."""


@dataclass(frozen=True)
class Spec:
    """What one setting means and may be. ROS parameters, options and docs are made from these."""

    name: str
    default: Value
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    @property
    def type(self) -> type:
        return type(self.default)

    def checked(self, value: object) -> Value:
        """`value` in this setting's type. A whole number may be written either way: 1 or 1.0."""
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if self.limits is not None:
            return self._checked_number(value, *self.limits)
        if not isinstance(value, (bool, str)) or not isinstance(value, self.type):
            raise SettingError(f"{self.name} must be {'true or false' if self.type is bool else 'text'}, not {value!r}")
        if self.choices and value not in self.choices:
            raise SettingError(f"{self.name} must be one of {', '.join(self.choices)}, not {value!r}")
        return value

    def _checked_number(self, value: Any, low: float, high: float) -> int | float:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise SettingError(f"{self.name} must be a number, not {value!r}")
        if not low <= cast(float, value) <= high:
            raise SettingError(f"{self.name} must be from {low} to {high}, not {value}")
        if self.type is int and float(value) % 1:
            raise SettingError(f"{self.name} must be a whole number, not {value}")
        return int(float(value)) if self.type is int else float(value)


def _setting(default: Value, help: str, **allowed: Any) -> Any:
    return field(default=default, metadata={"help": help, **allowed})


@dataclass(frozen=True)
class Settings:
    """The settings in force. Make them with `Settings.resolve`, which applies the preset and checks each value."""

    preset: str = _setting("default", "A bundle of settings; what you set applies on top.", choices=tuple(PRESETS))
    sensitivity: float = _setting(0.5, "Higher finds fainter movers, with more false alarms.", limits=(0.0, 1.0))
    ignore_mask: str = _setting("", "Image file that is white where the picture is to be ignored.")
    min_area: float = _setting(2e-5, "Smallest object, as a share of the frame's area.", limits=(0.0, 1.0))
    frozen_after_s: float = _setting(
        1.0, "A picture that stays the same for this long is frozen; 0 turns the check off.", limits=(0.0, 3600.0)
    )
    threads: int = _setting(1, "Threads that work on each frame.", limits=(1, 64))
    working_pixels: int = _setting(
        0, "Frames are shrunk to at most this many pixels; 0 chooses by the frame's size.", limits=(0, 7680 * 4320)
    )

    # The parts that presets choose among.
    model: str = _setting("gaussian", "The background model.", choices=("gaussian", "codebook", "vibe", "gmm"))
    grey: bool = _setting(False, "Use brightness only, even in colour frames.")
    corners: str = _setting("shi_tomasi", "The corners that are tracked.", choices=("shi_tomasi", "fast"))
    register_to: str = _setting("previous", "What the corners are tracked into.", choices=("previous", "background"))
    fit: str = _setting("ransac", "How camera motion is fitted to the corners.", choices=("ransac", "least_squares"))
    motion_check: bool = _setting(True, "Let the judge decide what moves; otherwise all that differs does.")
    canvas_scale: float = _setting(1.2, "Size of the papers' models, relative to the frame.", limits=(1.0, 2.0))

    # The papers' models. Each threshold holds at sensitivity 0.5, and `threshold_scale` scales it.
    codebook_alpha: float = _setting(0.8, "Alpha: a match is at least this share as bright.", limits=(0.1, 1.0))
    codebook_beta: float = _setting(1.25, "Beta: a match is at most this many times as bright.", limits=(1.0, 3.0))
    codebook_distortion: float = _setting(
        9.0, "Colour distortion that still matches, in grey levels.", limits=(1.0, 100.0)
    )
    codebook_search_radius: int = _setting(2, "The search window reaches this many pixels each way.", limits=(0, 3))
    codebook_promote_after: int = _setting(7, "th1: matches that make a cache codeword background.", limits=(1, 10_000))
    codebook_forget_after: int = _setting(
        100, "th2: frames for which an unmatched codeword is kept.", limits=(1, 10_000)
    )
    vibe_radius: float = _setting(
        24.0, "R: a sample this near matches, in grey levels per channel.", limits=(1.0, 40.0)
    )
    vibe_subsampling: int = _setting(4, "Phi: a background pixel is learned once in this many frames.", limits=(1, 256))
    gmm_deviations: float = _setting(
        2.5, "A Gaussian matches within this many standard deviations.", limits=(0.5, 10.0)
    )
    gmm_learning_rate: float = _setting(0.05, "Alpha: the weight of each new frame.", limits=(0.0001, 0.5))
    gmm_background_share: float = _setting(0.7, "T: the share of the weight that is background.", limits=(0.01, 0.99))

    @property
    def threshold_scale(self) -> float:
        """The factor on thresholds: 2 at sensitivity 0, 1 at 0.5, and a half at 1."""
        return 2 ** (1 - 2 * self.sensitivity)

    @classmethod
    def resolve(cls, /, **chosen: object) -> Settings:
        """The defaults, then the preset, then what the user chose."""
        values = {name: spec_of(name).checked(value) for name, value in chosen.items()}
        resolved: dict[str, Any] = PRESETS[str(values.get("preset", "default"))] | values
        return cls(**resolved)


SPECS: dict[str, Spec] = {each.name: Spec(each.name, each.default, **each.metadata) for each in fields(Settings)}  # type: ignore[arg-type]


def spec_of(name: str) -> Spec:
    if name not in SPECS:
        raise SettingError(unknown_name_message(name, SPECS))
    return SPECS[name]


def unknown_name_message(name: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f"unknown setting {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
