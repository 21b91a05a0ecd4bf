"""Settings as ROS parameters: the preset applies first, then only what the user set."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from ..core.given_boxes import picture_shape
from ..core.settings import SPECS, SettingError, Spec, unknown_name_message
from ..detector import Detector
from ..io.settings_file import parse_value
from ..io.tf_poses import check_tf_frames
from .options import OPTIONS


class Parameters:
    """Declares them all, and hands `on_change` a new detector whenever the settings change."""

    def __init__(self, node: Node, on_change: Callable[[Detector], None]) -> None:
        self._node, self._on_change = node, on_change
        # rclpy has no public way to tell what the user set from what was left at its default.
        given = {each.name: _value(each) for each in node._parameter_overrides.values()}
        self.options = {name: spec.checked(given.get(name, spec.default)) for name, spec in OPTIONS.items()}
        check_tf_frames(self.options["world_frame"], self.options["ground_frame"])
        picture_shape(self.options["boxes_size"])
        self._chosen = {name: value for name, value in given.items() if name in SPECS}
        self.detector = Detector(**self._chosen)
        self._mirroring = False
        self._declare(OPTIONS, self.options, read_only=True)
        self._declare(SPECS, asdict(self.detector.settings), dynamic_typing=True)  # so that 1 is taken for 1.0
        self._fixed = _unlock_read_only(node)
        for name in filter(self._is_unknown, given):  # Not fatal: under `/**`, it may be meant for another node.
            node.get_logger().warning(f"{unknown_name_message(name, SPECS | OPTIONS)} (ignored)")
        node.add_on_set_parameters_callback(self._on_set)
        self._log_settings()

    def _declare(self, specs: Mapping[str, Spec], values: Mapping[str, Any], **traits: bool) -> None:
        for name, spec in specs.items():
            self._node.declare_parameter(name, values[name], _descriptor(spec, **traits), ignore_override=True)

    def _is_unknown(self, name: str) -> bool:
        return not self._node.has_parameter(name) and not name.startswith("qos_overrides.")

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        if not self._mirroring:
            try:
                self._apply({each.name: _value(each) for each in parameters})
            except SettingError as error:
                self._node.get_logger().warning(f"rejected a parameter: {error}")
                return SetParametersResult(successful=False, reason=str(error))
            # rclpy stores this very list next. Humble has no other way to have 1 stored as 1.0.
            parameters[:] = [self._in_force(each.name) if each.name in SPECS else each for each in parameters]
        return SetParametersResult(successful=True)

    def _apply(self, asked: dict[str, Any]) -> None:
        for name in filter(self._is_unknown, asked):
            raise SettingError(unknown_name_message(name, SPECS | OPTIONS))
        for name in self._fixed & asked.keys():
            if asked[name] != self._node.get_parameter(name).value:
                raise SettingError(f"{name} is read-only; set it when the node starts")
        if asked.keys().isdisjoint(SPECS):  # ROS's own, such as use_sim_time
            return
        chosen = self._chosen | {name: value for name, value in asked.items() if name in SPECS}
        detector = Detector(**chosen)
        self._chosen = chosen
        if detector.settings != self.detector.settings or asked.get("ignore_mask"):  # The file may have been edited.
            self._on_change(detector)
            self.detector = detector
            self._mirror([name for name in SPECS if name not in asked])
            self._log_settings()

    def _mirror(self, names: list[str]) -> None:
        """Show what a new preset did to the other parameters, without taking that for the user's choice."""
        stale = [each for each in map(self._in_force, names) if each.value != self._node.get_parameter(each.name).value]
        self._mirroring = True
        self._node.set_parameters(stale)
        self._mirroring = False

    def _in_force(self, name: str) -> Parameter:
        return Parameter(name, value=getattr(self.detector.settings, name))

    def _log_settings(self) -> None:
        in_force = asdict(self.detector.settings) | self.options
        self._node.get_logger().info("settings: " + ", ".join(f"{name}={value}" for name, value in in_force.items()))


def _value(parameter: Parameter) -> Any:
    """ROS's tools and launch's XML read YAML 1.1, in which `1e-4` is text."""
    spec = SPECS.get(parameter.name)
    is_number_as_text = spec is not None and spec.limits is not None and isinstance(parameter.value, str)
    return parse_value(spec, parameter.value) if spec and is_number_as_text else parameter.value


def _unlock_read_only(node: Node) -> set[str]:
    """rclpy refuses even their present values, which `ros2 param load` sets. Returns their names."""
    descriptors = [node.describe_parameter(name) for name in node.get_parameters_by_prefix("")]
    fixed = [each for each in descriptors if each.read_only]
    for each in fixed:
        each.read_only, each.additional_constraints = (
            False,
            f"Read at start-up only. {each.additional_constraints}".strip(),
        )
    return {each.name for each in fixed}


def _descriptor(spec: Spec, **traits: bool) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=spec.help, **traits)
    if spec.choices:
        descriptor.additional_constraints = "One of: " + ", ".join(spec.choices)
    if spec.limits is not None:
        low, high = map(spec.type, spec.limits)
        if spec.type is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
