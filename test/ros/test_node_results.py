"""What comes out, for what goes in."""

import cv2
import numpy as np
import pytest
from camera_forms import LOSSLESS_COLOUR, LOSSLESS_GREY, LOSSY, compressed, grey, raw
from rclpy.qos import DurabilityPolicy, QoSProfile
from rig import expected, frames, message, pixels, stream
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from visualization_msgs.msg import ImageMarker

from moving_bg_ros import Calibration
from moving_bg_ros.evaluation.fly_over import fly_over
from moving_bg_ros.io.messages import TRACK_ROW
from tools.ros_harness import values_of


def test_every_output_equals_the_apis_result(rig):
    messages = stream()
    results = expected(messages)
    status = values_of(rig.check(messages, results)[-1])
    assert (int(status["inliers"]), status["reason"]) == (results[-1].inliers, results[-1].reason)
    assert float(status["fit_error_px"]) == pytest.approx(results[-1].fit_error_px, abs=1e-3)
    assert float(status["processing_ms"]) > 0 and np.isfinite(float(status["latency_ms"]))

    detections, tracks = rig.heard["moving_bg/detections"][-1], rig.heard["moving_bg/tracks"][-1]
    assert {each.results[0].hypothesis.class_id for each in detections.detections} == {"moving"}
    assert [(each.name, each.offset) for each in tracks.fields] == [(n, at) for n, (_, at) in TRACK_ROW.fields.items()]
    rows = np.frombuffer(tracks.data, TRACK_ROW).tolist()
    assert len(rows) == tracks.width
    bearing, metres = [np.nan] * 3, [np.nan] * 17
    wanted = [(d.id, *d.centre, *d.velocity, d.score, *bearing, d.age_s, *metres) for d in results[-1].detections]
    np.testing.assert_allclose(rows, wanted, rtol=1e-6)


@pytest.mark.parametrize("form", ["rgb8", "rgba16", "mono8", "32FC1 up to 1"])
def test_a_lossless_form_gives_identical_results(rig, form):
    images = [grey(frame) for frame in frames()] if form in LOSSLESS_GREY else frames()
    messages = stream(lambda bgr: (LOSSLESS_COLOUR | LOSSLESS_GREY)[form](bgr, padding=4, big_endian=True))
    rig.check(messages, expected(messages, images))


def thermal(bgr):
    return raw("mono16", (21_000 + grey(bgr) * 1.6).astype(np.uint16))


@pytest.mark.parametrize("form", [LOSSY["bayer_grbg8"], LOSSY["yuv422"], LOSSY["nv21"], thermal])
def test_a_lossy_form_gives_the_same_objects(rig, form):
    last = rig.send(stream(form))[-1]
    masks = rig.heard["moving_bg/mask"]
    rig.until(lambda: masks and masks[-1].header == last.header)
    found, plain = pixels(masks[-1]) > 0, expected(stream())[-1].mask > 0
    assert (found & plain).sum() > 0.5 * (found | plain).sum()


@pytest.mark.parametrize(
    "then",
    [lambda: stream(), lambda: stream(first=9000), lambda: stream(LOSSLESS_COLOUR["rgb8"], first=len(frames()))],
    ids=["stamps go back", "long gap", "other encoding"],
)
def test_a_break_in_the_stream_restarts_cleanly(rig, then):
    first = rig.states(stream())
    assert rig.states(then()) == first
    masks = rig.heard["moving_bg/mask"]
    seen = sum(state in ("ok", "degraded") for state in first)
    rig.until(lambda: len(masks) == 2 * seen)
    assert masks[-1].data == masks[seen - 1].data


def test_a_change_of_size_restarts_cleanly(rig):
    rig.send(stream()[:6])
    states = rig.states(stream(lambda bgr: raw("bgr8", bgr[:201, :301]), first=6))
    assert states[0] == "warming_up" and states[-1] in ("ok", "degraded")
    rig.until(lambda: rig.heard["moving_bg/mask"][-1].width == 301)


def test_zero_stamps_are_copied_and_detection_goes_on(rig):
    messages = stream()
    for each in messages:
        each.header = Header()
    assert values_of(rig.check(messages, expected(messages))[-1])["latency_ms"] == "nan"


def test_repeats_get_a_status_and_a_frozen_camera_is_lost_and_named(rig):
    rig.send(stream())
    statuses = rig.send([message(raw("bgr8", frames()[-1]), len(frames()) + index) for index in range(35)])
    assert values_of(statuses[0])["repeated"] == "true"
    assert (statuses[0].status[0].message, statuses[-1].status[0].message) == ("ok", "lost")
    rig.until_logged("frozen_after_s")


def test_a_black_frame_gets_a_status_and_nothing_else(rig):
    images = [each.image for each in fly_over(frames=30, size=(320, 240))]
    images[10] = np.zeros_like(images[10])
    messages = [message(raw("bgr8", image), index) for index, image in enumerate(images)]
    statuses = rig.check(messages, expected(messages, images))
    assert statuses[10].status[0].message == "lost" and values_of(statuses[10])["reason"]


def test_the_views_for_people(rig):
    kinds = {"overlay": Image, "overlay/compressed": CompressedImage, "background": Image, "marker": ImageMarker}
    subscriptions = [rig.listen(kind, f"moving_bg/{name}") for name, kind in kinds.items()]
    rig.pause(1)
    messages = stream()
    rig.send(messages)
    overlays, jpegs, backgrounds, markers = (rig.heard[f"moving_bg/{name}"] for name in kinds)
    rig.until(
        lambda: (
            backgrounds and all(each and each[-1].header == messages[-1].header for each in (overlays, jpegs, markers))
        )
    )
    for each in subscriptions:
        rig.destroy_subscription(each)

    result, overlay = expected(messages)[-1], pixels(overlays[-1])
    changed = (overlay != frames()[-1]).any(axis=2)
    assert changed[result.mask > 0].mean() > 0.9 and changed.mean() < 0.5
    assert cv2.absdiff(cv2.imdecode(np.frombuffer(jpegs[-1].data, np.uint8), cv2.IMREAD_COLOR), overlay).mean() < 10
    assert pixels(backgrounds[-1]).shape[:2] == overlay.shape[:2]
    assert markers[-1].type == ImageMarker.LINE_LIST
    assert [(p.x, p.y) for p in markers[-1].points[::8]] == [each.xywh[:2] for each in result.detections]


def test_two_cameras_side_by_side_one_compressed_and_calibrated(rig, start):
    other = start(image_transport="compressed")
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = other.create_publisher(CameraInfo, "cam/camera_info", latched)
    info.publish(CameraInfo(width=640, height=480, k=[500.0, 0, 320, 0, 500, 240, 0, 0, 1] * np.ones(9)))
    other.connect(CompressedImage, "cam/image_raw/compressed")
    other.until_diagnosed(calibrated="true")

    messages = stream(lambda bgr: compressed("rgb8; png compressed bgr8", bgr))
    other.check(messages, expected(messages, calibration=Calibration(640, 480, 500, 500, 320, 240)))
    rig.check(stream(), expected(stream()))
    rows = np.frombuffer(other.heard["moving_bg/tracks"][-1].data, TRACK_ROW)
    np.testing.assert_allclose(rows["bearing_x"] / rows["bearing_z"], (rows["u"] - 159.75) / 250, atol=1e-5)
    np.testing.assert_allclose(rows["bearing_x"] ** 2 + rows["bearing_y"] ** 2 + rows["bearing_z"] ** 2, 1, atol=1e-5)

    info.publish(CameraInfo(width=640, height=480, k=np.full(9, np.nan)))
    other.until_logged("going on without the calibration")
    info.publish(CameraInfo())
    other.reset()
    other.check(messages, expected(messages))


def test_the_detections_type_is_upstreams(rig):
    (publisher,) = rig.get_publishers_info_by_topic(rig.resolve_topic_name("moving_bg/detections"))
    if not hasattr(publisher, "topic_type_hash"):
        pytest.skip("Humble has no type hashes")
    assert publisher.topic_type == "vision_msgs/msg/Detection2DArray"
    assert str(publisher.topic_type_hash) == "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
