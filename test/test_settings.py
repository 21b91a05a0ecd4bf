from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros.core.settings import PRESETS, SPECS, SettingError, Settings


@pytest.mark.parametrize("preset", PRESETS)
def test_every_presets_values_are_allowed(preset):
    for name, value in vars(Settings.resolve(preset=preset)).items():
        assert SPECS[name].checked(value) == value and type(value) is SPECS[name].type


def test_the_preset_applies_first_and_then_what_was_chosen():
    chosen = Settings.resolve(fit="ransac", preset="codebook")
    assert (chosen.model, chosen.fit) == ("codebook", "ransac")


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("threads", 2.0, 2),
        ("threads", np.int64(2), 2),
        ("sensitivity", 1, 1.0),
        ("ignore_mask", Path("a.png"), "a.png"),
    ],
)
def test_a_value_takes_its_settings_type(name, value, expected):
    resolved = getattr(Settings.resolve(**{name: value}), name)
    assert resolved == expected and type(resolved) is type(expected)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("sensitivty", 0.5, "unknown setting 'sensitivty'; did you mean 'sensitivity'"),
        ("sensitivity", 1.5, "sensitivity must be from 0.0 to 1.0"),
        ("sensitivity", float("nan"), "sensitivity must be from"),
        pytest.param("threads", 10**400, "threads must be from", id="huge"),
        ("threads", 1.5, "threads must be a whole number"),
        ("threads", True, "threads must be a number"),
        ("grey", "yes", "grey must be true or false"),
        ("preset", "vibe", "preset must be one of default, codebook"),
    ],
)
def test_a_bad_setting_is_named(name, value, message):
    with pytest.raises(SettingError, match=message):
        Settings.resolve(**{name: value})


@settings(deadline=None, derandomize=True)
@given(st.sampled_from(list(SPECS)), st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5))
def test_any_value_is_taken_as_it_is_or_refused_by_name(name, value):
    try:
        assert getattr(Settings.resolve(**{name: value}), name) == value
    except SettingError as error:
        assert str(error).startswith(name)


def test_threshold_scale_leaves_the_thresholds_alone_at_the_default_sensitivity():
    assert [Settings(sensitivity=at).threshold_scale for at in (0, 0.5, 1)] == [2, 1, 0.5]
