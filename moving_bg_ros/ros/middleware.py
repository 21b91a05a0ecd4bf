"""What each middleware needs for large images. For Fast DDS that is a profile, which is chosen here."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

# Fast DDS 2 reads the first and Fast DDS 3 the second; both also read this file in the working directory.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_DEFAULT_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_OTHER_CHOICES = ("FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER")
_BEFORE_KILTED = ("humble", "iron", "jazzy")  # They have Fast DDS 2, and honour ROS_LOCALHOST_ONLY.


def profile_environment(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables that select our profile. None under another middleware, or if the user has set Fast DDS up."""
    set_up = any(name in environment for name in PROFILE_VARIABLES + _OTHER_CHOICES)
    if set_up or any(map(os.path.exists, _DEFAULT_FILES)) or not _is_fast_dds(environment.get("RMW_IMPLEMENTATION")):
        return {}
    # Later releases warn of the old variable. Without a name, the release may be either.
    distro = environment.get("ROS_DISTRO")
    variables = PROFILE_VARIABLES if not distro else [PROFILE_VARIABLES[0 if distro in _BEFORE_KILTED else 1]]
    profile = _config_file(_profile_name(environment))
    return dict.fromkeys(variables, str(profile)) if profile else {}


def large_image_advice(middleware: str, environment: Mapping[str, str] = os.environ) -> str:
    if _is_fast_dds(middleware):
        return f"give the camera's process config/{_profile_name(environment)}"
    if "cyclone" in middleware:
        return "raise net.core.rmem_max, and Cyclone's SocketReceiveBufferSize"
    if "zenoh" in middleware:
        return "turn on Zenoh's shared memory in the camera's process and in this one"
    return "see the middleware's advice on large messages"


def discovery_advice(middleware: str) -> str:
    if "zenoh" in middleware:
        return "it has another ROS_DOMAIN_ID, or no Zenoh router runs (ros2 run rmw_zenoh_cpp rmw_zenohd)"
    return "it has another ROS_DOMAIN_ID, discovery range or middleware"


def _is_fast_dds(middleware: str | None) -> bool:
    return not middleware or "fast" in middleware  # It is ROS's default.


def _profile_name(environment: Mapping[str, str]) -> str:
    """The one without UDP only where ROS adds a local UDP transport of its own."""
    distro = environment.get("ROS_DISTRO") or "jazzy"  # as the ROS 2 wheels are
    local = distro in _BEFORE_KILTED and environment.get("ROS_LOCALHOST_ONLY") == "1"
    local |= distro != "humble" and environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    return "fastdds_localhost.xml" if local else "fastdds.xml"


def _config_file(name: str) -> Path | None:
    """In a checkout, or under the prefix that this package is installed in."""
    parents = Path(__file__).resolve().parents
    folders = [parents[2] / "config", *(prefix / "share/moving_bg_ros/config" for prefix in parents)]
    return next((folder / name for folder in folders if (folder / name).is_file()), None)
