"""The detector on a camera's topic, or on a bag."""

import sys
from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, OpaqueFunction, Shutdown, TimerAction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from moving_bg_ros.io.messages import NODE_NAME
from moving_bg_ros.ros.launching import (
    ARGUMENTS,
    TOPICS,
    camera_of,
    existing,
    is_true,
    meant_for_others,
    misspelt,
    node_arguments,
    parse_rate,
    recorded_topics,
)
from moving_bg_ros.ros.middleware import profile_environment
from moving_bg_ros.ros.playlist import open_bag

LAST_RESULTS_S = 1.0  # for the last results to reach their subscribers


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in ARGUMENTS.items()
    ]
    # In a group, or our defaults would become those of every file that is included after this one.
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start)])])


def start(context):
    given = arguments(context)
    node_arguments(given)  # Fail now, before there is a node to leave behind.
    if is_true(given, "rviz"):
        get_package_share_directory("rviz2")
    remappings = prepare_replay(context, given) if given["bag"] else []
    node, ending = detector(given, remappings), Ending(given)
    actions = [node]
    if given["bag"]:
        actions.append(OpaqueFunction(function=player, args=[node, given, ending]))
    if is_true(given, "rviz"):
        actions.append(OpaqueFunction(function=rviz, args=[node, ending]))
    return actions


def prepare_replay(context, given):
    """Checks the bag, and chooses its camera. Returns the remappings that this needs."""
    parse_rate(given["rate"])
    bag = open_bag(existing(given, "bag"))
    given |= recorded_topics(bag, given, context.launch_configurations.get("ros_namespace", ""))
    if not given["image"]:
        given["image"], given["image_transport"] = camera_of(bag, given)
        if given["image"] and given["image_transport"] == "compressed":  # whose name need not end in /compressed
            return [(f"{given['image']}/compressed", given["image"])]
    return []


def arguments(context):
    given = {name: str(context.launch_configurations[name]) for name in ARGUMENTS}
    warnings = list(misspelt(context.launch_configurations))
    is_included = not {"detect.launch.py", "demo.launch.py"} & {Path(each).name for each in sys.argv}
    for name in meant_for_others(given) if is_included else ():
        warnings.append(f"{name}:={given[name]} does not suit the detector, so it is taken to be for another file")
        given[name] = ""
    for warning in warnings:
        get_logger(NODE_NAME).warning(warning)
    return given


def detector(given, remappings):
    return Node(
        package="moving_bg_ros",
        executable="detector_node",
        name=NODE_NAME,
        namespace=given["namespace"],
        arguments=node_arguments(given),
        parameters=[str(existing(given, "params_file"))] if given["params_file"] else [],
        remappings=[(name, given[name]) for name in TOPICS if given[name]] + remappings,
        additional_env=profile_environment(),
        output="screen",
        on_exit=detector_ended if given["bag"] else None,  # A robot's larger launch is left running.
    )


def detector_ended(event, context):
    """Or the bag would wait for ever for a node that failed to start. An error gives the launch its exit code."""
    if not context.is_shutdown:
        raise RuntimeError(f"the detector ended before the bag, with code {event.returncode}")


class Ending:
    """Ends the launch once the player has ended and RViz is not open."""

    def __init__(self, given):
        self.rviz_is_open, self.player_code = is_true(given, "rviz"), None

    def player_ended(self, event, context):
        self.player_code = event.returncode
        return self.end(context)

    def rviz_ended(self, event, context):
        self.rviz_is_open = False
        return self.end(context)

    def end(self, context):
        if context.is_shutdown or self.rviz_is_open or self.player_code is None:
            return None
        if self.player_code:
            raise RuntimeError(f"the bag's player failed with code {self.player_code}; its log above says why")
        return TimerAction(period=LAST_RESULTS_S, actions=[Shutdown(reason="the bag ended")])


def player(context, node, given, ending):
    """Not a `Node`, which would inherit remappings: it takes its topics' names from the detector."""
    executable = ExecutableInPackage("bag_player", "moving_bg_ros")
    command = [executable, str(existing(given, "bag")), node.node_name, f"--rate={given['rate']}"]
    return [ExecuteProcess(cmd=command, output="screen", on_exit=ending.player_ended)]


def rviz(context, node, ending):
    config = Path(get_package_share_directory("moving_bg_ros"), "config", "moving_bg.rviz")
    shown = ("overlay", "mask", "background", "objects/markers", "obstacles")
    remappings = [(f"/{NODE_NAME}/{name}", f"{node.node_name}/{name}") for name in shown]
    world_frame = context.launch_configurations.get("world_frame")
    arguments = ["-d", str(config), *(["-f", world_frame] if world_frame else [])]
    options = {"arguments": arguments, "remappings": remappings, "on_exit": ending.rviz_ended}
    return [Node(package="rviz2", executable="rviz2", **options)]
