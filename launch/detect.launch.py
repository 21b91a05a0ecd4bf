"""The detector on a camera's topic, or on a bag."""

import sys
from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, OpaqueFunction, Shutdown, TimerAction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.ros_adapters import get_ros_node
from rclpy.node import NodeNameNonExistentError

from moving_bg_ros.io.messages import NODE_NAME
from moving_bg_ros.ros.launching import (
    ARGUMENTS,
    Replay,
    existing,
    is_a_robots_model,
    is_true,
    misspelt,
    node_arguments,
)
from moving_bg_ros.ros.middleware import profile_environment

LAST_RESULTS_S = 1.0  # for the frames that still wait in the node when the bag ends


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
    replay = Replay(existing(given, "bag")) if given["bag"] else None
    remappings = []
    if replay:
        given["use_sim_time"] = given["use_sim_time"] or "true"
    if replay and not given["image"]:
        given["image"], given["image_transport"] = replay.camera(given["image_transport"])
        if given["image"] and given["image_transport"] == "compressed":  # whose name need not end in /compressed
            remappings.append((f"{given['image']}/compressed", given["image"]))
    node, ending = detector(given, remappings), Ending(given)
    actions = [node]
    if replay:
        actions.append(OpaqueFunction(function=play_when_listening, args=[node, replay, given, ending]))
    if is_true(given, "rviz"):
        actions.append(OpaqueFunction(function=rviz, args=[node, ending]))
    return actions


def arguments(context):
    given = {name: str(context.launch_configurations[name]) for name in ARGUMENTS}
    warnings = list(misspelt(context.launch_configurations))
    is_included = not {"detect.launch.py", "demo.launch.py"} & {Path(each).name for each in sys.argv}
    if is_included and is_a_robots_model(given["model"]):
        warnings.append(f"model:={given['model']} is no background model, so it is taken to be for another file")
        given["model"] = ""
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
        remappings=[(name, given[name]) for name in ("image", "camera_info") if given[name]] + remappings,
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
            raise RuntimeError(f"`ros2 bag play` failed with code {self.player_code}; its log above says why")
        return TimerAction(period=LAST_RESULTS_S, actions=[Shutdown(reason="the bag ended")])


def play_when_listening(context, node, replay, given, ending):
    """The node subscribes only when it is ready for a frame, and to its images last."""
    namespace, _, name = node.node_name.rpartition("/")
    try:
        topics = get_ros_node(context).get_subscriber_names_and_types_by_node(name, namespace or "/")
    except NodeNameNonExistentError:
        topics = []
    if not any(kind.endswith("Image") for _, kinds in topics for kind in kinds):
        again = OpaqueFunction(function=play_when_listening, args=[node, replay, given, ending])
        return None if context.is_shutdown else [TimerAction(period=0.2, actions=[again])]
    command = replay.command(topics, clock=is_true(given, "use_sim_time"))
    get_logger(NODE_NAME).info(" ".join(command))
    return [
        ExecuteProcess(cmd=command, additional_env=profile_environment(), output="screen", on_exit=ending.player_ended)
    ]


def rviz(context, node, ending):
    config = Path(get_package_share_directory("moving_bg_ros"), "config", "moving_bg.rviz")
    shown = ("overlay", "mask", "background", "objects/markers", "obstacles")
    remappings = [(f"/{NODE_NAME}/{name}", f"{node.node_name}/{name}") for name in shown]
    world_frame = context.launch_configurations.get("world_frame")
    arguments = ["-d", str(config), *(["-f", world_frame] if world_frame else [])]
    options = {"arguments": arguments, "remappings": remappings, "on_exit": ending.rviz_ended}
    return [Node(package="rviz2", executable="rviz2", **options)]
