"""A camera that plays a video file, or the synthetic fly-over, and the detector on it."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from moving_bg_ros.ros.middleware import profile_environment


def generate_launch_description():
    video = DeclareLaunchArgument("video", default_value="", description="A video file; empty for the fly-over.")
    image = DeclareLaunchArgument("image", default_value="/camera/image_raw", description="The camera's topic.")
    camera = Node(
        package="moving_bg_ros",
        executable="camera_node",
        namespace="camera",
        parameters=[{"video": ParameterValue(LaunchConfiguration("video"), value_type=str)}],
        remappings=[("image_raw", LaunchConfiguration("image"))],
        additional_env=profile_environment(),
        output="screen",
        on_exit=lambda event, context: None if context.is_shutdown else Shutdown(reason="the camera ended"),
    )
    detector = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(Path(__file__).with_name("detect.launch.py"))),
    )
    return LaunchDescription([GroupAction([video, image, detector, camera])])  # The group keeps our arguments to us.
