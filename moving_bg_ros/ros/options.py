"""The node's parameters that are not the detector's settings. They are read at start-up only."""

from ..core.settings import SPECS, Spec
from ..io.tf_poses import TF_OPTIONS

OPTIONS = {
    spec.name: spec
    for spec in (
        Spec("image_transport", "raw", "`compressed` reads `<image>/compressed`.", choices=("raw", "compressed")),
        Spec(
            "reliability",
            "auto",
            "Of the image subscription; `auto` follows the publishers.",
            choices=("auto", "reliable", "best_effort"),
        ),
        Spec("autostart", True, "Configure and activate at once; false leaves that to a lifecycle manager."),
    )
} | TF_OPTIONS
_SIM_TIME = Spec("use_sim_time", False, "Follow `/clock`; true when a bag is played.")
PARAMETERS = SPECS | OPTIONS | {_SIM_TIME.name: _SIM_TIME}  # all that a user may set
