import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros import SettingError, Settings
from moving_bg_ros.core.settings import SPECS
from moving_bg_ros.io.settings_file import read_settings, write_settings

CLEAN = "/**:\n  ros__parameters:\n    min_area: 0.0001\n    grey: true\n    threads: 2\n"
OURS = "ros__parameters: {min_area: 0.0001, grey: true, threads: 2}"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.yaml").write_bytes(text.encode(encoding))
    return read_settings(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "---\n# tuned\n" + CLEAN.replace("0.0001", "1e-4").replace("true", "On").replace("2", "2.0  # cores"),
        CLEAN.replace("/**", "front_detector"),
        CLEAN + "    use_sim_time: true\n    image_transport: compressed\n",
        CLEAN + "    qos_overrides:\n      /parameter_events:\n        publisher: {depth: 1000}\n",
        "min_area: 0.0001\ngrey: true\nthreads: 2\n",
        f"front:\n  moving_bg:\n    {OURS}\n",
        f"camera:\n  ros__parameters: {{fps: 30, threads: 4}}\n/front/moving_bg:\n  {OURS}\n",
        f"/**:\n  ros__parameters: {{threads: 8}}\nmoving_bg:\n  {OURS}\n",
        f"/**:\n  ros__parameters: {{robot_name: r2}}\ncamera:\n  ros__parameters: {{fps: 3}}\nmoving_bg:\n  {OURS}\n",
        CLEAN + "camera:\n  ros__parameters: {fps: 30, threads: 4}\n",
    ],
)
def test_files_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == {"min_area": 0.0001, "grey": True, "threads": 2}


def test_our_section_may_be_an_alias_of_another_nodes(tmp_path):
    assert read(tmp_path, "left: &both\n  ros__parameters: {threads: 2}\nmoving_bg: *both\nright: *both\n") == {
        "threads": 2
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("threads", "treads"), "line 5.*did you mean 'threads'"),
        (CLEAN.replace("0.0001", "0,0001"), "line 3: min_area must be a number"),
        (CLEAN.replace("2", "200"), "line 5: threads must be from"),
        (CLEAN.replace("2", "[2]"), "single value"),
        (CLEAN + "    threads: 3\n", "line 6: threads is given twice"),
        (CLEAN.replace("ros__", "ros_"), "two underscores"),
        (CLEAN + "  sensitivity: 0.9\n", "line 6: sensitivity must be indented"),
        (CLEAN + "sensitivty: 0.9\n", "line 6: sensitivty must be indented"),
        (CLEAN.replace("    ", "\t"), "not valid YAML"),
        ("", "no settings"),
        ("threads:2", "space after the colon"),
        (f"a/moving_bg:\n  {OURS}\nb/moving_bg:\n  {OURS}\n", "several nodes"),
        ("a: &a\n  b: *a\n", "not valid YAML"),
        ("[" * 5000, "not valid YAML"),
        ("#" * 2**21, "limit"),
    ],
    ids=lambda value: value[-24:],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(SettingError, match=message):
        read(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(SettingError, match="UTF-8"):
        read(tmp_path, CLEAN, "utf-16")


def values_of(spec):
    if spec.limits:
        return (st.integers if spec.type is int else st.floats)(*spec.limits)
    return st.sampled_from(spec.choices) if spec.choices else st.from_type(spec.type)


@settings(max_examples=40)
@given(st.fixed_dictionaries({}, optional={name: values_of(spec) for name, spec in SPECS.items()}))
def test_any_settings_come_back_as_they_were_saved(tmp_path_factory, chosen):
    path, saved = tmp_path_factory.getbasetemp() / "saved.yaml", Settings.resolve(**chosen)
    write_settings(path, saved)
    assert Settings.resolve(**read_settings(path)) == saved
