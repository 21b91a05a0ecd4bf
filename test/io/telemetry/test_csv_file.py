import math

import numpy as np
import pytest

from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.telemetry.csv_file import read_csv
from moving_bg_ros.io.telemetry.samples import Sample

PLAIN = (
    "time,latitude,longitude,height,yaw,pitch\n0.5,47.400001,8.500002,30.48,90,-45\n1.5,47.400011,8.500012,,180,-45\n"
)


def read(tmp_path, text):
    (tmp_path / "log.csv").write_bytes(text.encode())
    return read_csv(tmp_path / "log.csv")


def test_a_plain_file(tmp_path):
    first, second = (Sample(*row) for row in read(tmp_path, PLAIN).tolist())
    assert first[:8] == pytest.approx((0.5, 47.400001, 8.500002, 1e-6, 30.48, 0, 90, -45))
    assert math.isnan(second.altitude_m) and first.clock_at(0) is None


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace("-", "\N{MINUS SIGN}"),
        PLAIN.replace("30.48", '"30,48"'),
        PLAIN.replace(",", ", "),
        "Flight 7\n\n" + PLAIN.replace("\n1.5", "\n,,,,,\n\n# paused\n1.5") + "\n\n",
        "\n".join(PLAIN.splitlines()[index] for index in (0, 2, 1)),
        "Time (ms),Lat,Lng,height_above_takeoff(feet),roll,yaw,Gimbal Yaw [rad],gimbal_pitch(degrees),note\n"
        f'500,47.400001,8.500002,100,9,9,{math.pi / 2},-45,"a, b"\n1500,47.400011,8.500012,n/a,9,9,{math.pi},-45,\n',
        PLAIN.replace("\n0.5", "\n00:00.5").replace("\n1.5", "\n0:00:01.5"),
    ],
)
def test_files_as_they_are_saved_give_the_same(tmp_path, text):
    np.testing.assert_allclose(read(tmp_path, text), read(tmp_path, PLAIN))


def test_dates_keep_their_zone(tmp_path):
    table = read(tmp_path, "time,lat,lon,alt\n2026-05-04T12:00:00.25+02:00,1,2,400\n2026-05-04 10:00:01Z,1,2,400")
    assert table[1, 0] - table[0, 0] == 0.75 and math.isnan(Sample(*table[0]).ground_m)
    assert Sample(*table[0]).clock_at(table[0, 0]).isoformat() == "2026-05-04T10:00:00.250000+00:00"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("longitude", "x", "no column named longitude"),
        ("47.400011", "474000110", "line 3: the latitude 474000110 is not between -90 and 90"),
        ("30.48", "30 m", "line 2: the height '30 m' is not a number"),
        ("30.48", "30,48", "line 2: it has more cells than the header"),
        ("\n1.5", "\n01/02/2026 10:00", "line 3: the time '01/02/2026 10:00' is neither"),
        (",-45", ",-4", "nearly level, as an aircraft's is: .* --mount-pitch"),
        ("30.48", '"1,030"', "line 2: the height '1,030' seems to have a thousands separator"),
        (
            "0.5,47.400001,8.500002,30.48,90,-45\n1.5",
            "46156.41666,47.4,8.5,30,90,-45\n46156.41668",
            "spreadsheet's days",
        ),
        ("180", "inf", "line 3: the yaw inf is not between"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, PLAIN.replace(old, new))
