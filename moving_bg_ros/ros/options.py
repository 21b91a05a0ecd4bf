"""The node's parameters that are not the detector's settings. They are read at start-up only."""

from ..core.given_boxes import FITS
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
        Spec("boxes_size", "", "The picture that `boxes` are in, such as `640x640`; by default the image."),
        Spec("boxes_fit", FITS[0], "How the image was fitted into that picture.", choices=FITS),
    )
} | TF_OPTIONS
_SIM_TIME = Spec("use_sim_time", False, "Follow `/clock`; true when a bag is played.")
PARAMETERS = SPECS | OPTIONS | {_SIM_TIME.name: _SIM_TIME}  # all that a user may set
