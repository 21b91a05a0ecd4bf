from pathlib import Path

import pytest

from moving_bg_ros.ros.middleware import PROFILE_VARIABLES, large_image_advice, profile_environment


@pytest.mark.parametrize(
    ("environment", "adds_udp"),
    [
        ({}, True),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, False),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1"}, False),
        ({"ROS_DISTRO": "humble", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, True),
        ({"ROS_DISTRO": "jazzy", "ROS_LOCALHOST_ONLY": "1"}, False),
        ({"ROS_DISTRO": "kilted", "ROS_LOCALHOST_ONLY": "1"}, True),
        ({"ROS_DISTRO": "lyrical", "ROS_LOCALHOST_ONLY": "1"}, True),
        ({"ROS_DISTRO": "lyrical", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, False),
    ],
)
def test_the_profile_adds_udp_only_where_ros_does_not_add_its_local_one(environment, adds_udp):
    (profile,) = set(profile_environment(environment).values())
    assert ("UDPv4" in Path(profile).read_text()) == adds_udp


@pytest.mark.parametrize("name", PROFILE_VARIABLES)
def test_a_users_own_profile_stays(name):
    assert profile_environment({name: "mine.xml"}) == {}


def test_so_does_one_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "DEFAULT_FASTRTPS_PROFILES.xml").touch()
    monkeypatch.chdir(tmp_path)
    assert profile_environment({}) == {}


@pytest.mark.parametrize(("distro", "prefix"), [("humble", "FASTRTPS"), ("jazzy", "FASTRTPS"), ("lyrical", "FASTDDS")])
def test_each_release_gets_only_the_variable_that_it_reads(distro, prefix):
    assert list(profile_environment({"ROS_DISTRO": distro})) == [f"{prefix}_DEFAULT_PROFILES_FILE"]


@pytest.mark.parametrize(
    ("middleware", "advice"),
    [("rmw_fastrtps_cpp", "fastdds.xml"), ("rmw_cyclonedds_cpp", "rmem_max"), ("rmw_zenoh_cpp", "shared memory")],
)
def test_only_fast_dds_gets_a_profile(middleware, advice):
    assert advice in large_image_advice(middleware, {})
    assert bool(profile_environment({"RMW_IMPLEMENTATION": middleware})) == (advice == "fastdds.xml")
