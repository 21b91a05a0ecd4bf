"""Small real videos, bags and image folders of one synthetic scene, and what the API finds in it."""

import functools
import json
from fractions import Fraction

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from moving_bg_ros import Detector
from moving_bg_ros.evaluation.fly_over import fly_over
from moving_bg_ros.io.messages import seconds

SIZE = (320, 240)
EPOCH_NS = 1_700_000_000_123_456_789
STEP_NS = 50_000_000
LATENCY_NS = 7_000_000  # from a frame's stamp to its recording
IMAGE, COMPRESSED, INFO = (f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo"))


@functools.cache
def scene():
    return list(fly_over(frames=16, size=SIZE))


def images():
    return [frame.image for frame in scene()]


def stamp_ns(index):
    return EPOCH_NS + index * STEP_NS


def bag_stamps():
    return [seconds(*divmod(stamp_ns(index), 10**9)) for index in range(len(scene()))]


def api_results(frames, stamps, calibration=None, **settings):
    detector = Detector(**settings)
    detector.calibration = calibration
    return [detector.process(frame, stamp) for frame, stamp in zip(frames, stamps, strict=True)]


def records(folder):
    return [json.loads(line) for line in (folder / "frames.jsonl").read_text().splitlines()]


def run_of(folder):
    return json.loads((folder / "run.json").read_text())


def assert_same_as_api(folder, results):
    assert any(result.detections for result in results), "the comparison would be empty"
    assert len(list((folder / "masks").iterdir())) == len(results)
    for number, (record, result) in enumerate(zip(records(folder), results, strict=True), 1):
        mask = cv2.imread(str(folder / "masks" / f"{number:06}.png"), cv2.IMREAD_UNCHANGED)
        assert np.array_equal(mask, result.mask)
        assert record["state"] == result.state
        for written, found in zip(record["detections"], result.detections, strict=True):
            assert (written["id"], tuple(written["xywh"]), written["score"]) == (found.id, found.xywh, found.score)
            np.testing.assert_array_equal(np.array(written["velocity"], float), found.velocity)


def write_video(path, frames=None, milliseconds=None, codec="ffv1", rotation=0, **container_options):
    """FFV1 is lossless."""
    frames = images() if frames is None else frames
    with av.open(str(path), "w", options=container_options) as container:
        stream = container.add_stream(codec, rate=20, options={"g": "4"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = {"ffv1": "bgr0", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(image, format="bgr24")
            picture.pts = milliseconds[index] if milliseconds else index
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def write_images(folder, frames=None, name="frame{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images() if frames is None else frames, 1):
        assert cv2.imwrite(str(folder / name.format(number)), image)
    return folder


def packets(codec="libx264", frames=None, **options):
    """A bare stream's packets, each with the index of the frame that it shows."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = *SIZE, "yuv420p", Fraction(1, 20)
    encoder.options = {"g": "4", "bf": "0", "crf": "12", "x265-params": "log-level=none"} | options
    made = []
    for index, image in enumerate(images() if frames is None else frames):
        picture = av.VideoFrame.from_ndarray(image, format="bgr24")
        picture.pts = index
        made += encoder.encode(picture)
    return [(each.pts, bytes(each)) for each in made + encoder.encode(None)]


def shown(frames):
    """Which of the scene's images each frame shows, after a lossy codec; None for an unreadable one."""
    return [
        int(np.argmin([cv2.norm(frame.image, each) for each in images()])) if hasattr(frame, "image") else None
        for frame in frames
    ]


def cut(path, share=0.6):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


class BagMaker:
    """A ROS 1 bag if `path` ends in .bag. Each message's `index` sets its stamp and its place in the bag."""

    def __init__(self, path, storage="MCAP", compression="NONE"):
        self.ros1 = path.suffix == ".bag"
        self.store = get_typestore(Stores.ROS1_NOETIC if self.ros1 else Stores.ROS2_HUMBLE)
        if self.ros1:
            self.writer = rosbag1.Writer(path)
        else:
            self.writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
            self.writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        self.connections = {}

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def image(self, index, pixels, topic="/cam/image_raw", encoding="bgr8", **changes):
        height, width = pixels.shape[:2]
        data = np.frombuffer(pixels.tobytes(), np.uint8)
        fields = {"height": height, "width": width, "is_bigendian": 0, "step": len(data) // height, "data": data}
        self.add(index, topic, IMAGE, encoding=encoding, **(fields | changes))

    def png(self, index, pixels, topic="/cam/image_raw/compressed"):
        self.add(index, topic, COMPRESSED, format="png", data=cv2.imencode(".png", pixels)[1].ravel())

    def info(self, index, focal=300.0, topic="/cam/camera_info"):
        k = np.array([focal, 0, 160, 0, focal, 120, 0, 0, 1.0])
        matrices = {"d": np.zeros(5), "k": k, "r": np.eye(3).ravel(), "p": np.zeros(12)}
        fields = {name.upper() if self.ros1 else name: value for name, value in matrices.items()}
        fields |= {"roi": self.store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)}
        self.add(
            index, topic, INFO, height=240, width=320, distortion_model="plumb_bob", binning_x=0, binning_y=0, **fields
        )

    def add(self, index, topic, kind, header_ns=None, **fields):
        types = self.store.types
        stamp = types["builtin_interfaces/msg/Time"](
            *divmod(stamp_ns(index) if header_ns is None else header_ns, 10**9)
        )
        header = types["std_msgs/msg/Header"](stamp=stamp, frame_id="optical", **({"seq": index} if self.ros1 else {}))
        serialize = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        self.raw(index, topic, kind, serialize(types[kind](header=header, **fields), kind))

    def raw(self, index, topic, kind, data):
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        self.writer.write(self.connections[topic], stamp_ns(index) + LATENCY_NS, data)


def write_bag(path, indices=None, **options):
    with BagMaker(path, **options) as bag:
        for index in range(len(scene())) if indices is None else indices:
            bag.image(index, images()[index])
    return path
