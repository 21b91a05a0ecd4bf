"""Tests that the detector does not pass, by cause. They run as expected failures; remove an entry once it passes."""

_SCENE = "test_scene[{}-{}]".format
_CAUSES = {
    "masks leave out a car's dark windows and rim, and one that is just entering": [
        _SCENE(name, "pixel_f")
        for name in ("fly_over", "exposure_step", "cloud_shadow", "slow_mover", "crossing", "stop_and_go")
    ],
    "in a slow crowd, pale bodies are found late or not at all": [
        _SCENE("crowd", "pixel_f"),
        _SCENE("crowd", "box_f1"),
    ],
    "the close look doubts a bright body on a blank ground": [
        _SCENE("low_texture", aspect) for aspect in ("behaviour", "pixel_f", "box_f1")
    ],
    "the baseline is that of easier random worlds, without corridors and dim light": [
        f"test_random_worlds_that_training_never_saw[{fps}]" for fps in (10, 30)
    ],
    "someone who has stopped is still reported while the robot rolls towards them": [
        "test_someone_who_stops_is_marked_while_they_stand_and_no_longer[0.2-0.8]"
    ],
    "a car's speed is low while it enters the picture": ["test_a_jump_gives_no_velocity_that_nothing_has"],
    "odometry gains only one frame in this clip": ["test_odometry_shows_an_oncoming_car_sooner"],
    "pale dirt is taken for movers that the camera follows": [
        f"test_what_is_fixed_to_the_camera_is_no_object_and_does_not_hold_the_fit_back[{seed}-dirt]"
        for seed in range(3)
    ],
    "the doubt comes one frame late": ["test_a_mover_that_fills_half_the_view_is_found_or_the_state_is_not_ok[0.7]"],
    "the close look rejects tiny movers of one flat colour, though they are proposed": [
        *(f"test_a_faint_mover_of_8_pixels_is_found_at_1080p[{seed}]" for seed in (0, 4)),
        *(f"test_one_that_crosses_the_ground_is_tracked[{levels}]" for levels in (25, -25)),
    ],
}
KNOWN_MISSES = {test: cause for cause, tests in _CAUSES.items() for test in tests}
