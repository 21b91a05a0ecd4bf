"""`detector_node`: the detector as a lifecycle node."""

from __future__ import annotations

import argparse
import sys
import traceback
from collections.abc import Callable, Sequence

import cv2
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.utilities import remove_ros_args
from std_srvs.srv import Trigger

from ..core.settings import SettingError, unknown_name_message
from ..detector import Detector
from ..io.messages import NODE_NAME
from ..io.settings_file import parse_value
from ..io.world_messages import WorldMessageBuilder
from .diagnostics import Diagnostics
from .frame_loop import FrameLoop
from .kernels import load_kernels
from .options import PARAMETERS
from .outputs import MESSAGES, Outputs
from .parameters import Parameters
from .process import StartError, run
from .receipts import Receipts
from .tf_input import gives_metres
from .viewer import Viewer

_FOLLOW_PERIOD_S = 0.2


class DetectorNode(LifecycleNode):
    """Configuring compiles the kernels; activating subscribes."""

    def __init__(self, overrides: Sequence[Parameter] = (), replay: bool = False) -> None:
        # Undeclared names reach `Parameters`, which refuses them with the nearest match.
        super().__init__(NODE_NAME, allow_undeclared_parameters=True, parameter_overrides=list(overrides))
        self._configured = False
        self._loop: FrameLoop | None = None
        try:
            self._config = Parameters(self, self._on_new_detector)
        except SettingError as error:
            self.destroy_node()
            raise StartError(error) from error
        world_frame, self._diagnostics = str(self._config.options["world_frame"]), Diagnostics(self, replay)
        self._receipts = Receipts(self) if replay else None
        world = WorldMessageBuilder(MESSAGES, world_frame) if gives_metres(self, world_frame) else None
        self._outputs, self._viewer = Outputs(self, world), Viewer(self, world)
        self.create_service(Trigger, "~/reset", self._on_reset)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # A paused simulation must not pause the watchdogs.
        self.create_timer(1.0, lambda: self._diagnostics.report(self._loop), clock=steady)
        self.create_timer(_FOLLOW_PERIOD_S, self._follow_publishers, clock=steady)
        self._refuse_impossible_transitions()

    def autostart(self) -> None:
        if self._config.options["autostart"]:
            for trigger in (self.trigger_configure, self.trigger_activate):
                if trigger() != TransitionCallbackReturn.SUCCESS:
                    raise StartError("the node could not activate itself; the log above says why")

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._configure)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._activate)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._deactivate)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._configured = False
        return self._transition(self._deactivate)

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self._deactivate()
        self._state_machine.destroy_when_not_in_use()  # It would keep the node, and its file in /dev/shm, alive.
        super().destroy_node()

    def _transition(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except Exception:  # noqa: BLE001 - rclpy would swallow it without a word.
            self.get_logger().error(traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _configure(self) -> None:
        self.get_logger().info("loading the kernels; the first start compiles them, which takes about a minute")
        _prepare(self._config.detector)
        self._configured = True

    def _activate(self) -> None:
        options = {name: str(value) for name, value in self._config.options.items()}
        self._loop = FrameLoop(self, self._config.detector, self._outputs, self._viewer, options)
        self.get_logger().info(f"ready: listening on {self._loop.camera.images.topic}")

    def _deactivate(self) -> None:
        if self._loop is not None:
            self._loop.close()
            self._diagnostics.losses.finish(self._loop.losses)
            self._loop = None
            self._config.detector.reset()

    def _on_new_detector(self, detector: Detector) -> None:
        if self._configured:
            _prepare(detector)
        if self._loop is not None:
            self._loop.restart(detector)

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._loop is not None:
            self._loop.restart(self._config.detector)
        return Trigger.Response(success=True, message="the next frame starts a new background")

    def _follow_publishers(self) -> None:
        if self._receipts is not None:
            self._receipts.follow(self._loop)
        elif self._loop is not None:
            self._loop.follow()

    def _refuse_impossible_transitions(self) -> None:
        """Asked, say, to configure an active node, rclpy raises, and leaves the caller waiting for ever."""
        service = next(each for each in self.services if each.srv_type is ChangeState)
        change_state = service.callback

        def answer(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
            try:
                return change_state(request, response)
            except RuntimeError as error:
                self.get_logger().warning(f"refused a lifecycle transition (is autostart still true?): {error}")
                return ChangeState.Response(success=False)

        service.callback = answer


def _prepare(detector: Detector) -> None:
    cv2.setNumThreads(detector.settings.threads)
    load_kernels(detector)


def _override(text: str) -> Parameter:
    name, _, value = text.partition("=")
    try:
        if name not in PARAMETERS:
            raise SettingError(unknown_name_message(name, PARAMETERS))
        return Parameter(name, value=parse_value(PARAMETERS[name], value))
    except SettingError as error:
        raise argparse.ArgumentTypeError(error) from error


def _from_command_line() -> DetectorNode:
    parser = argparse.ArgumentParser(prog="detector_node", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--set", type=_override, action="append", default=[], metavar="NAME=VALUE", help="wins over every file")
    add("--replay", action="store_true", help="for a bag: answer bag_player, and log no pause in the frames")
    arguments, others = parser.parse_known_args(remove_ros_args()[1:])
    node = DetectorNode(arguments.set, arguments.replay)
    if others:
        node.get_logger().warning(f"ignored {' '.join(others)}: a parameter is given as --ros-args -p NAME:=VALUE")
    return node


def main() -> int:
    return run(_from_command_line, DetectorNode.autostart)


if __name__ == "__main__":
    sys.exit(main())
