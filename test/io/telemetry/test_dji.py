import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.io.telemetry.dji import read_subtitle_file, sample_of
from moving_bg_ros.io.telemetry.samples import Sample

NAN = math.nan
BRACKETS = "[iso : 100] [focal_len : 240] [latitude : 12.345678] [longtitude : -65.432100] [altitude: 310.500000]"
# Each form, and its altitude, ground, yaw, pitch and focal length in mm.
FORMS = {
    BRACKETS: (310.5, NAN, NAN, NAN, 24),
    "[focal_len: 70.00] [dzoom_ratio: 1.00], [latitude: 12.3457] [longitude: -65.4321] [rel_alt: 41.5 abs_alt: 90.1] "
    "[gb_yaw: -12.5 gb_pitch: -80.0 gb_roll: 0.0] </font>": (41.5, 0, -12.5, -80, 70),
    "[focal_len : 240] [dzoom_ratio: 20000, delta:0],[latitude: 12.3457] [longitude: -65.4321]": (NAN,) * 5,
    "HOME(-65.4000,12.3000) 2019.3.9 8:01:02\nGPS(-65.4321,12.3457,18) BAROMETER:41.5\nISO:100": (
        41.5,
        0,
        NAN,
        NAN,
        NAN,
    ),
    "GPS(-65.4321,12.3457,18) Hb:41.5 Hs:3.0\nISO:100": (41.5, 0, NAN, NAN, NAN),
    "GPS(12.3457,-65.4321,0.0M) BAROMETER:41.5M": (41.5, 0, NAN, NAN, NAN),
    "GPS(12.3457,-65.4321,69.800) BAROMETER(41.5) HOME(12.3,-65.4)": (41.5, 0, NAN, NAN, NAN),
    "ISO 100, GPS (-65.4321, 12.3457, 9), D 12.00m, H 100.00ft, H.S n/a, V.S n/a": (30.48, 0, NAN, NAN, NAN),
    "ISO 100, GPS (-65.4321, 12.3457, 9), HOME (-65.4, 12.3, 7.00m), D 9.00m, H 41.50m, H.S 1.00m/s, "
    "F.PRY (1.0°, 2.0°, 3.0°), G.PRY (-35.0°, 0.0°, 170.0°)": (41.5, 0, 170, -35, NAN),
}


@pytest.mark.parametrize("text", FORMS)
def test_each_form(text):
    sample = sample_of(0, text)
    assert (sample.latitude, sample.longitude) == pytest.approx((12.3457, -65.4321), abs=1e-4)
    found = sample.altitude_m, sample.ground_m, sample.yaw, sample.pitch, 35 * sample.focal
    assert found == pytest.approx(FORMS[text], nan_ok=True)


@given(st.sampled_from(list(FORMS)), st.floats(0, 1))
def test_a_line_that_is_cut_off_gives_no_wrong_place(text, share):
    sample = sample_of(0, text[: round(share * len(text))])
    assert not sample.has_place or sample[1:3] == sample_of(0, text)[1:3]


@pytest.mark.parametrize("text", ["[latitude: 0.000000] [longitude: 0.000000]", "ISO 100, GPS (n/a, n/a, 0)", "Hello"])
def test_without_a_fix_there_is_no_place(text):
    assert not sample_of(0, text).has_place


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_file_is_timed_by_its_subtitles_or_else_by_its_clock(tmp_path, encoding, newline):
    timed = f"1\n00:00:59,500 --> 00:00:60,000\n{BRACKETS}\n\n\n2\n00:00:60,000 --> 00:01:01,000\n{BRACKETS}"
    clocked = f"1\n2019.03.09 23:59:59,250,001\n{BRACKETS}\n\n2\n2019.03.10 00:00:00,750,002\n{BRACKETS}\n"
    for text, times_s in ((timed, [59.5, 60]), (clocked, [0, 1.5])):
        (tmp_path / "a.srt").write_text(text, encoding, newline=newline)
        samples = [Sample(*row) for row in read_subtitle_file(tmp_path / "a.srt").tolist()]
        assert [(each.time_s, each.latitude) for each in samples] == [(each, 12.345678) for each in times_s]
    assert samples[1].clock_at(2.5).isoformat() == "2019-03-10T00:00:01.750000"


def test_heights_above_the_sea_are_not_mixed_with_those_above_the_take_off_point(tmp_path):
    texts = [BRACKETS, *["GPS(-65.4321,12.3457,18) BAROMETER:41.5\n"] * 2]
    (tmp_path / "a.srt").write_text(
        "".join(f"{n}\n00:00:0{n},000 --> 00:00:09,000\n{text}\n\n" for n, text in enumerate(texts))
    )
    assert Sample(*read_subtitle_file(tmp_path / "a.srt").T).altitude_m == pytest.approx([NAN, 41.5, 41.5], nan_ok=True)
