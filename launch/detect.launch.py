"""The detector on a camera's topic, or on a bag."""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown, TimerAction
from launch_ros.actions import Node
from launch_ros.ros_adapters import get_ros_node
from rclpy.node import NodeNameNonExistentError

from moving_bg_ros.io.messages import NODE_NAME
from moving_bg_ros.ros.transport import profile_environment

# What is left empty is not passed on, so that it cannot undo params_file.
ARGUMENTS = {
    "image": ("image", "The camera's image topic."),
    "camera_info": ("", "Its CameraInfo topic, if that is not beside the image topic."),
    "image_transport": ("", "raw (the node's default) or compressed."),
    "preset": ("", "default, codebook, dobm_vibe, dobm_vibe_gray or dobm_gmm."),
    "params_file": ("", "A YAML file of parameters; config/moving_bg.yaml lists them."),
    "namespace": ("", "The node's namespace; one for each camera."),
    "use_sim_time": ("", "true or false; true when a bag is played."),
    "autostart": ("", "false leaves the node to a lifecycle manager."),
    "bag": ("", "A bag to play once the node is ready."),
    "rviz": ("false", "Whether to show the overlay in RViz."),
}


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def start(context):
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    if given["bag"]:
        given["use_sim_time"] = given["use_sim_time"] or "true"
    node = detector(given)
    actions = [node]
    if given["bag"]:
        actions.append(OpaqueFunction(function=when_listening, args=[node, player(given)]))
    if is_true(given, "rviz"):
        get_package_share_directory("rviz2")  # Fail now, before there is a node to leave behind.
        actions.append(OpaqueFunction(function=rviz, args=[node]))
    return actions


def detector(given):
    chosen = {name: given[name] for name in ("image_transport", "preset") if given[name]}
    chosen |= {name: is_true(given, name) for name in ("use_sim_time", "autostart") if given[name]}
    files = [existing(given, "params_file")] if given["params_file"] else []
    return Node(
        package="moving_bg_ros",
        executable="detector_node",
        name=NODE_NAME,
        namespace=given["namespace"],
        parameters=[*files, chosen] if chosen else files,
        remappings=[(name, given[name]) for name in ("image", "camera_info") if given[name]],
        additional_env=profile_environment(),
        output="screen",
        on_exit=end_launch if given["bag"] else None,  # A robot's larger launch is left running.
    )


def end_launch(event, context):
    """Or the bag would wait for ever for a node that failed to start."""
    return None if context.is_shutdown else Shutdown(reason="the detector ended")


def player(given):
    clock = ["--clock", "100"] if is_true(given, "use_sim_time") else []
    # The delay lets the node find the player's publishers, and match their QoS, before the first frame.
    command = ["ros2", "bag", "play", existing(given, "bag"), "--delay", "2", *clock]
    return ExecuteProcess(cmd=command, additional_env=profile_environment(), output="screen")


def when_listening(context, node, action):
    """Start `action` once the node has subscribed, which it does only when it is ready for a frame."""
    namespace, _, name = node.node_name.rpartition("/")
    try:
        topics = get_ros_node(context).get_subscriber_names_and_types_by_node(name, namespace or "/")
    except NodeNameNonExistentError:
        topics = []
    if any(kind.endswith("Image") for _, kinds in topics for kind in kinds):
        return [action]
    return [TimerAction(period=0.2, actions=[OpaqueFunction(function=when_listening, args=[node, action])])]


def rviz(context, node):
    config = Path(get_package_share_directory("moving_bg_ros"), "config", "moving_bg.rviz")
    remappings = [(f"/{NODE_NAME}/{name}", f"{node.node_name}/{name}") for name in ("overlay", "mask", "background")]
    return [Node(package="rviz2", executable="rviz2", arguments=["-d", str(config)], remappings=remappings)]


def is_true(given, name):
    if given[name].lower() not in ("true", "1", "false", "0"):
        raise ValueError(f"{name} must be true or false, not {given[name]!r}")
    return given[name].lower() in ("true", "1")


def existing(given, name):
    """launch_ros only warns of a missing parameter file, and the node would then run on its defaults."""
    path = Path(given[name]).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{name}: {path} does not exist")
    return str(path.absolute())
