import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from klv_packets import LOCAL_KEY, local_set, universal_set

from moving_bg_ros.io.earth import Earth
from moving_bg_ros.io.telemetry.klv import KlvReader

PLACE = {"latitude": -33.9, "longitude": 151.2, "altitude": 1500}
AIMED = PLACE | {"heading": 350, "azimuth": 100, "elevation": -30, "fov": 20}


def read(*packets):
    reader = KlvReader()
    return [sample for time_s, packet in enumerate(packets) for sample in reader.samples(time_s, packet)]


def test_the_standards_own_examples():
    (sample,) = read(local_set(bytes.fromhex("0d045595b66d 0e045b5360c4 0f02c221 1002cd9c"), 1224807209.913))
    assert (sample.latitude, sample.longitude) == pytest.approx((60.176822966978335, 128.42675904204452), abs=1e-9)
    assert sample.altitude_m == pytest.approx(14190.7195)
    assert 2 * math.degrees(math.atan(0.5 / sample.focal)) == pytest.approx(144.571298)
    assert sample.clock_at(0).isoformat().startswith("2008-10-24T00:13:29.91")


def test_the_gimbal_turns_on_the_aircraft_and_the_range_gives_the_ground():
    (sample,) = read(local_set(**AIMED | {"azimuth": 90}, roll=10, range=1000))
    assert (sample.yaw, sample.pitch, sample.roll) == pytest.approx((80, -40, 0), abs=0.01)  # Its right wing is down.
    assert sample.ranged_m == pytest.approx(1500 - 1000 * math.sin(math.radians(40)), abs=0.5)


@pytest.mark.parametrize(("azimuth", "expected"), [(92, 92), (140, 90)])
def test_a_stated_centre_corrects_the_aim_unless_it_is_far_off(azimuth, expected):
    towards = 2000 * math.sin(math.radians(azimuth)), 2000 * math.cos(math.radians(azimuth))
    ((latitude, longitude),) = Earth(-33.9, 151.2).degrees([towards])
    (sample,) = read(local_set(**AIMED, centre_latitude=latitude, centre_longitude=longitude, ground=345.3))
    assert (sample.yaw, sample.pitch, sample.ranged_m) == pytest.approx((expected, -30, 345.3), abs=0.2)


@pytest.mark.parametrize("obliquity", [-30, 210])
def test_the_universal_set(obliquity):
    keys = "0701020102040200 0701020102060200 0701020102020000 0701100102000000 0701100103000000 0701080101000000"
    (sample,) = read(universal_set(dict(zip(keys.split(), (38.25, -77.37, 1000, 124, obliquity, 1800), strict=True))))
    assert (*sample[1:3], sample.yaw, sample.pitch, sample.ranged_m) == pytest.approx((38.25, -77.37, 124, -30, 100))


def test_what_is_left_out_stays_and_what_is_marked_unknown_does_not():
    _, second, third = read(local_set(**AIMED), local_set(azimuth=110), local_set(bytes.fromhex("0d0480000000")))
    assert (second.latitude, second.yaw) == pytest.approx((-33.9, 100), abs=0.01) and not third.has_place


def test_sets_may_be_split_joined_wrapped_or_damaged():
    whole = local_set(b"\x81\x01\x81\x90" + bytes(144), **PLACE)  # with a long tag of a long value
    damaged = whole[:40] + b"\xff" + whole[41:]
    packets = whole[:30], whole[30:], b"\0\1\xdf\0\x10" + whole + whole, damaged, whole[:50], whole
    assert [each.time_s for each in read(*packets)] == [1, 2, 2, 5]


@given(st.lists(st.binary(max_size=40) | st.sampled_from([LOCAL_KEY, local_set(**AIMED)[:-4], universal_set({})])))
def test_no_bytes_stop_the_reader(pieces):
    assert read(b"".join(pieces), local_set(**PLACE))[-1].latitude == pytest.approx(-33.9)
