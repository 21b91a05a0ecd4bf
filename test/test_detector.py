"""The public interface, and what the detector does when a video is not well behaved."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from films import assert_same, film, run
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros import Calibration, Detector, FrameError, SettingError, State
from moving_bg_ros.core.settings import PRESETS


@pytest.fixture(scope="module")
def frames():
    return film("fly_over", 24)


@pytest.fixture(scope="module")
def usual(frames):
    results = run(Detector(), frames)
    assert len(results[-1].detections) >= 4
    return results


@pytest.fixture
def running(frames):
    detector = Detector()
    run(detector, frames[:12])
    return detector


def test_warming_up_reports_nothing_and_ends_when_objects_can_be_reported(usual):
    blind = [result for result in usual if not result.state.can_see]
    assert blind == usual[: len(blind)] and 1 <= len(blind) <= 5
    assert all(each.state == "warming_up" and not each.detections and not each.mask.any() for each in blind)
    assert usual[len(blind)].detections
    assert usual[0].homography is None


def test_masks_and_boxes_tell_the_same_story(usual):
    for result in usual[5:]:
        assert result.mask.shape == (480, 640) and set(np.unique(result.mask)) == {0, 255}
        outside = result.mask.copy()
        for detection in result.detections:
            left, top, width, height = detection.xywh
            assert result.mask[top : top + height, left : left + width].any() and 0 <= detection.score <= 1
            outside[top : top + height, left : left + width] = 0
        assert not outside.any()


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        (np.zeros((48, 64, 3), np.float32), "float32"),
        (np.zeros((48, 64, 4), np.uint8), r"\(48, 64, 4\)"),
        (np.zeros(64, np.uint8), "shape"),
        (np.zeros((0, 64), np.uint8), "empty"),
        (np.zeros((4, 64), np.uint8), "at least 16"),
        (np.broadcast_to(np.uint8(0), (4321, 7680)), "8K"),
        (None, "NoneType"),
    ],
)
def test_a_wrong_frame_is_named_and_changes_nothing(frame, named, running, frames, usual):
    with pytest.raises(FrameError, match=named):
        running.process(frame, 99.0)
    assert_same(run(running, frames[12:]), usual[12:])


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_are_the_same_at_any_thread_count_and_after_a_reset(threads, frames, usual):
    detector = Detector(threads=threads)
    run(detector, frames[10:20])
    detector.reset()
    assert_same(run(detector, frames), usual)


def test_detectors_side_by_side_do_not_disturb_each_other(frames, usual):
    with ThreadPoolExecutor(3) as pool:
        for results in pool.map(lambda threads: run(Detector(threads=threads), frames), (1, 2, 2)):
            assert_same(results, usual)


def test_the_caller_may_reuse_its_buffer_and_scribble_on_results(frames, usual):
    detector, padded = Detector(), np.zeros((480, 700, 3), np.uint8)
    for frame, expected in zip(frames, usual, strict=True):
        padded[:, :640] = frame.image
        result = detector.process(padded[:, :640], frame.stamp)
        assert_same([result], [expected])
        result.mask[:] = 255


@pytest.mark.parametrize("stamp", [None, 0.0, 1234.5, math.nan])
def test_without_usable_stamps_time_counts_at_30_frames_a_second(stamp, frames, usual):
    detector = Detector()
    results = [detector.process(frame.image, stamp) for frame in frames]
    assert [each.xywh for each in results[-1].detections] == [each.xywh for each in usual[-1].detections]
    assert np.isnan([each.velocity for each in results[-1].detections]).all()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda frame: (frame.image, frame.stamp - 0.3), "went back"),
        (lambda frame: (frame.image, frame.stamp + 60), "no frame for 60"),
        (lambda frame: (frame.image[:400], frame.stamp), "size"),
        (lambda frame: (frame.image[..., 1], frame.stamp), "channels"),
    ],
)
def test_a_break_in_the_video_restarts_it_with_new_ids(change, reason, running, frames, usual):
    results = [running.process(*change(frame)) for frame in frames[12:]]
    assert results[0].state is State.WARMING_UP and reason in results[0].reason
    assert min(each.id for each in results[-1].detections) > max(each.id for each in usual[11].detections)


def test_repeats_are_answered_again_and_tracks_live_on(running, frames, usual):
    for number in range(1, 6):
        repeat = running.process(frames[11].image, frames[11 + number].stamp)
        assert repeat.repeated and repeat.detections == usual[11].detections
        assert np.array_equal(repeat.mask, usual[11].mask)
    after = run(running, frames[17:])[-1]
    assert {each.id for each in usual[11].detections} <= {each.id for each in after.detections}


def test_a_frozen_camera_is_lost_after_a_second_and_recovers(running, frames):
    results = [running.process(frames[11].image, (11 + number) / 30) for number in range(1, 40)]
    assert {each.state for each in results[:29]} == {State.OK} and {each.state for each in results[31:]} == {State.LOST}
    assert "frozen_after_s" in results[-1].reason and not results[-1].detections
    assert [running.process(frame.image, frame.stamp + 39 / 30) for frame in frames[12:]][-1].detections


def test_a_simulators_identical_frames_can_be_allowed(frames):
    detector = Detector(frozen_after_s=0)
    results = [detector.process(frames[0].image, number / 30) for number in range(50)]
    assert all(each.state is State.OK and not each.detections for each in results[5:])


@pytest.mark.parametrize("preset", ["default", "codebook", "dobm_vibe"])
@pytest.mark.parametrize("level", [0, 16, 255])
def test_a_blank_frame_is_lost_and_then_recovered_from(preset, level, frames):
    detector = Detector(preset)
    run(detector, frames[:10])
    assert detector.process(np.full_like(frames[0].image, level), frames[10].stamp).state is State.LOST
    results = run(detector, frames[11:])
    assert results[5].state is State.OK and all(np.mean(each.mask > 0) < 0.05 for each in results)


def test_pure_noise_is_never_trusted():
    detector, random = Detector(), np.random.default_rng(0)
    results = [detector.process(random.integers(0, 256, (240, 320), np.uint8)) for _ in range(10)]
    assert {each.state for each in results[1:]} == {State.LOST}


def test_an_empty_sky_is_degraded_but_a_bird_in_it_is_found():
    detector, random = Detector(), np.random.default_rng(0)
    for number in range(20):
        sky = (np.linspace(170, 200, 480)[:, None] + random.normal(0, 1.5, (480, 640))).astype(np.uint8)
        result = detector.process(cv2.circle(sky, (100 + 5 * number, 200), 12, 40, -1))
    assert result.state is State.DEGRADED and "corners" in result.reason
    assert [each.centre for each in result.detections] == [pytest.approx((195, 200), abs=4)]


@settings(max_examples=25)
@given(st.integers(16, 150), st.integers(16, 900), st.sampled_from([(), (1,), (3,)]), st.sampled_from(list(PRESETS)))
def test_any_size_gives_results_of_that_size(height, width, channels, preset):
    detector = Detector(preset, working_pixels=20_000)
    for frame in film("fly_over", 6, (320, 240)):
        image = cv2.resize(frame.image if channels == (3,) else frame.image[..., 1], (width, height))
        result = detector.process(image.reshape(height, width, *channels))
        assert result.mask.shape == (height, width)
        for left, top, box_width, box_height in (each.xywh for each in result.detections):
            assert 0 <= left < left + box_width <= width and 0 <= top < top + box_height <= height


def test_what_travels_with_the_camera_can_be_ignored(frames, usual, tmp_path):
    hidden = cv2.rectangle(np.zeros((240, 320), np.uint8), (10, 10, 140, 50), 255, -1)  # Any size will do.
    cv2.imwrite(str(tmp_path / "text.png"), hidden)
    plain, masked = Detector(), Detector(ignore_mask=tmp_path / "text.png")
    for number, frame in enumerate(frames):  # The text scrolls, since the judge passes over text that stands.
        image = cv2.putText(frame.image.copy(), "ALT", (30 + 6 * number, 85), 0, 1.4, (255, 255, 255), 9)
        disturbed, result = plain.process(image, frame.stamp), masked.process(image, frame.stamp)
    assert disturbed.mask[:130, :320].any() and not result.mask[:130, :320].any()
    assert len(result.detections) == len(usual[-1].detections)


@pytest.mark.parametrize(
    ("contents", "named"),
    [(None, "cannot read"), (b"", "not an image"), (b"text", "not an image"), (b"P5 1 1 255 \xff", "whole picture")],
)
def test_a_wrong_ignore_mask_is_named(contents, named, tmp_path):
    if contents is not None:
        (tmp_path / "mask").write_bytes(contents)
    with pytest.raises(SettingError, match=f"ignore_mask.*{named}"):
        Detector(ignore_mask=tmp_path / "mask")


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_calibration_for_another_size_is_scaled(fisheye, frames):
    full = Calibration(640, 480, 500, 500, 319.5, 239.5, (-0.02, 0.0, 0.0, 0.0), fisheye)
    one, other = Detector(), Detector()
    one.calibration, other.calibration = full, full.scaled_to(1280, 960)
    results = run(one, frames)
    assert_same(results, run(other, frames))
    assert len(results[-1].detections) >= 4


def test_the_background_shows_the_road_under_the_cars():
    frames, detector = film("still_camera", 45), Detector()
    assert detector.background() is None
    run(detector, frames)
    difference = cv2.absdiff(detector.background(), frames[-1].image).max(axis=2)
    assert np.median(difference[frames[-1].mask == 0]) < 8 and np.median(difference[frames[-1].mask > 0]) > 30


NOTHING_COMPILES_LATER = """
import sys
from moving_bg_ros.core.compiled.decorators import Kernel
from films import film, run
from posed_films import flight, run_posed
from test_depth import as_stereo, walked
from moving_bg_ros import Detector

def variants():
    modules = [module for name, module in sys.modules.items() if name.startswith("moving_bg_ros")]
    return {(name, str(kind)) for module in modules for name, each in vars(module).items()
            if isinstance(each, Kernel) and each.dispatcher for kind in each.dispatcher.signatures}

for preset in sys.argv[1:]:
    detector = Detector(preset)
    detector.compile()
    ready = variants()
    for name in "fly_over", "street", "grey", "low_texture", "exposure_step":
        frames = film(name, 36, (200, 150))
        for frame in frames:
            frame.image.flags.writeable = name == "grey"
        run(detector, frames)
        detector.process(frames[0].image[::-1], frames[-1].stamp + 0.03)  # a cut
        detector.background()
    run(detector, film("slow_zoom", 150, (200, 150))[::5])
    assert run_posed(*flight(12), preset=preset)[-1].ground
    for depth_of in as_stereo, lambda depth, _: depth:
        assert len(walked(depth_of, count=16, preset=preset)[0][-1].obstacles)
    detector.process(frames[0].image.repeat(4, axis=0).repeat(4, axis=1))
    assert variants() == ready, (preset, variants() - ready)
"""


def test_nothing_is_compiled_after_compile():
    path = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    subprocess.run([sys.executable, "-c", path + NOTHING_COMPILES_LATER, *PRESETS], check=True)
