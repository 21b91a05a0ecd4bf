import av
import numpy as np
import pytest
from sample_recordings import cut, images, shown, write_images, write_video

from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.recordings import opencv_video
from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.recording import TimeWindow
from moving_bg_ros.io.recordings.selection import Selection
from moving_bg_ros.io.recordings.video import Video, read_video
from moving_bg_ros.io.video_writer import VideoWriter


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


def test_frames_keep_their_pixels_and_their_uneven_timestamps(tmp_path):
    milliseconds = [0, 40, 50, 300, 333]
    frames = list(read_video(write_video(tmp_path / "a: b.mkv", images()[:5], milliseconds)))
    assert [frame.stamp for frame in frames] == pytest.approx([each / 1000 for each in milliseconds])
    assert np.array_equal([frame.image for frame in frames], images()[:5])


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_turned_video_comes_upright(tmp_path, degrees):
    path = write_video(tmp_path / "phone.mov", images()[:2], codec="libx264", rotation=degrees)
    assert difference(next(read_video(path)).image, np.rot90(images()[0], degrees // 90)) < 8


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.avi", "mjpeg"), ("a.h264", "libx264")],
)
def test_a_window_is_exactly_that_part_of_the_whole(tmp_path, name, codec):
    path = write_video(tmp_path / name, codec=codec)
    whole, part = list(read_video(path)), list(Video(path, TimeWindow(0.3, 0.25)).frames())
    assert len(whole) == len(images())
    assert np.array_equal([frame.image for frame in part], [frame.image for frame in whole[6:11]])
    assert [frame.offset.number for frame in part] == [7, 8, 9, 10, 11]
    assert part[0].offset.time_s == pytest.approx(0.3)


@pytest.mark.parametrize("share", [0.6, 0.9])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("a.mp4", "libx264", {"movflags": "faststart"}), ("a.mkv", "ffv1", {}), ("a.avi", "mjpeg", {})],
)
def test_a_cut_video_gives_its_frames_and_then_says_so(tmp_path, name, codec, options, share):
    frames = []
    with pytest.raises(InputError, match="damaged"):
        frames.extend(read_video(cut(write_video(tmp_path / name, codec=codec, **options), share)))
    assert 4 < len(frames) <= len(images())


def test_reordered_frames_in_an_avi_get_rising_stamps(tmp_path):
    stamps = [frame.stamp for frame in read_video(write_video(tmp_path / "a.avi", codec="libx264"))]
    assert np.diff(stamps) == pytest.approx([0.05] * (len(images()) - 1))


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.mkv", images()[:2])
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert len(list(read_video(path))) == 2


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        video, audio = container.add_stream("mjpeg", rate=20), container.add_stream("pcm_s16le", rate=8000)
        codec = video.codec_context
        codec.width, codec.height, codec.pix_fmt = 320, 240, "yuvj420p"
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.int16), layout="stereo")
        sound.sample_rate, sound.pts = 8000, 0
        container.mux(video.encode(av.VideoFrame.from_ndarray(images()[0], format="bgr24")) + audio.encode(sound))
    assert len(list(read_video(tmp_path / "a.mkv"))) == 1


@pytest.mark.parametrize(
    ("name", "content"), [("a.mp4", b""), ("a.mp4", b"no video" * 99), ("notes.txt", b"some notes\n" * 999)]
)
def test_other_files_are_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        list(read_video(tmp_path / name))


def test_a_video_past_8k_is_refused_before_it_is_read(tmp_path):
    with pytest.raises(InputError, match="8K"):
        Video(write_video(tmp_path / "a.mkv", [np.zeros((16, 7700, 3), np.uint8)]))


def test_what_we_write_is_h264_that_survives_odd_sizes_and_broken_stamps(tmp_path):
    frames = [images()[0][:239, :319], images()[1][..., 0], images()[2][:100, :100], images()[3]]
    with VideoWriter(tmp_path / "a.mp4", fps=10) as writer:
        for frame, stamp in zip(frames, [100.0, 100.5, 3.0, None], strict=True):
            writer.write(frame, stamp)
    with av.open(str(tmp_path / "a.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 318, 238)
    back = list(read_video(tmp_path / "a.mp4"))
    assert [frame.stamp for frame in back] == pytest.approx([0, 0.5, 0.6, 0.7])
    assert difference(back[0].image, images()[0][:238, :318]) < 8


def add_video(container, frames, codec="mjpeg", pixels="yuvj420p", source="bgr24"):
    """Adds the stream now, and returns what encodes its packets once all streams are there."""
    stream = container.add_stream(codec, rate=20)
    encoder = stream.codec_context
    encoder.height, encoder.width, encoder.pix_fmt = *frames[0].shape[:2], pixels
    pictures = [av.VideoFrame.from_ndarray(np.ascontiguousarray(each), format=source) for each in frames]
    for index, picture in enumerate(pictures):
        picture.pts = index
    return lambda: [packet for picture in [*pictures, None] for packet in stream.encode(picture)]


@pytest.mark.parametrize("name", ["a.mkv", "a.mov"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_the_footage_is_taken_rather_than_a_larger_cover_or_a_small_preview(tmp_path, name, order):
    tracks = [[np.zeros((480, 640, 3), np.uint8)], [each[:64, :64] for each in images()], images()]
    with av.open(str(tmp_path / name), "w") as container:
        container.add_stream("pcm_s16le", rate=8000)
        for encode in [add_video(container, tracks[index]) for index in order]:
            container.mux(encode())
    assert shown(read_video(tmp_path / name)) == list(range(len(images())))
    assert shown(Video(tmp_path / name, TimeWindow(0.5, 0.1)).frames()) == [10, 11]


@pytest.mark.parametrize(("codec", "pixels"), [("ffv1", "gray16le"), ("png", "gray16be")])
def test_deep_grey_gives_the_frames_that_image_files_give(tmp_path, codec, pixels):
    thermal = [29_500 + 2 * image[:, :317, 1].astype(np.uint16) for image in images()[:3]]
    with av.open(str(tmp_path / "a.nut"), "w") as container:
        container.mux(add_video(container, thermal, codec, pixels, "gray16le")())
    files = open_recording(write_images(tmp_path / "files", thermal), Selection()).frames()
    assert np.array_equal([frame.image for frame in read_video(tmp_path / "a.nut")], [frame.image for frame in files])


@pytest.mark.parametrize(("name", "codec"), [("a.mjpeg", "mjpeg"), ("a.h264", "libx264"), ("a.m2v", "mpeg2video")])
def test_a_bare_stream_has_stamps_only_with_a_rate(tmp_path, name, codec):
    path = write_video(tmp_path / name, images()[:4], codec=codec)
    assert [frame.stamp for frame in read_video(path)] == [None] * 4
    assert [frame.stamp for frame in Video(path, TimeWindow(0.1), fps=10).frames()] == [0.1, 0.2, 0.3]


def joined(folder, **second_clip):
    first = write_video(folder / "1.ts", images()[:7], codec="libx264")
    second = write_video(folder / "2.ts", images()[7:], codec="libx264", **second_clip)
    (folder / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    return folder / "a.ts"


def test_a_joined_clip_with_other_stream_numbers_costs_one_frame_and_a_warning(tmp_path):
    video = Video(joined(tmp_path, mpegts_start_pid="300"))
    order = shown(video.frames())
    assert (len(set(order)), order[-9:], len(video.warnings)) == (15, list(range(7, 16)), 1)


@pytest.mark.parametrize("second_clip", [{}, {"output_ts_offset": "900"}])
def test_joined_clips_are_one_video(tmp_path, second_clip):
    frames = list(read_video(joined(tmp_path, **second_clip)))
    assert shown(frames) == list(range(16))
    assert np.diff([frame.stamp for frame in frames]) == pytest.approx([0.05] * 15)
    assert shown(Video(tmp_path / "a.ts", TimeWindow(0.2)).frames()) == list(range(4, 16))


def test_packets_lost_from_a_transport_stream_are_still_damage(tmp_path):
    path = write_video(tmp_path / "a.ts", codec="libx264")
    data = path.read_bytes()
    path.write_bytes(data[: 188 * 20] + data[188 * 25 :])
    with pytest.raises(InputError, match="damaged"):
        list(read_video(path))


@pytest.mark.parametrize("degrees", [0, 90, -90])
def test_opencv_gives_the_same_frames_where_there_is_no_pyav(tmp_path, degrees):
    path = write_video(tmp_path / "a: b.mov", images()[:4], codec="mjpeg", rotation=degrees)
    for plain, ours in zip(opencv_video.read_video(str(path)), read_video(path), strict=True):
        assert difference(plain.image, ours.image) < 3
        assert plain.stamp == pytest.approx(ours.stamp)
