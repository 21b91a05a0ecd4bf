import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from sample_recordings import cut, images, write_images

from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.recording import UnreadableFrame
from moving_bg_ros.io.recordings.selection import Selection


def read(path, **selection):
    return list(open_recording(path, Selection(**selection)).frames())


@pytest.mark.parametrize("name", ["frame{}.png", "{}.BMP", "img ({}).tiff", "{:04}.ppm"])
def test_frames_come_in_natural_order_without_strays(tmp_path, name):
    write_images(tmp_path, name=name)
    for stray in ("Thumbs.db", "notes.txt", f"._{name.format(1)}", "metadata.yaml"):
        (tmp_path / stray).write_text("not a frame")
    cv2.imwrite(str(tmp_path / "preview.jpg"), images()[0])
    assert np.array_equal([frame.image for frame in read(tmp_path)], images())
    assert "preview.jpg" in open_recording(tmp_path, Selection()).warnings[0]


def test_names_that_are_decimal_stamps_sort_by_value(tmp_path):
    for name, image in zip(["9.9", "10", "10.25", "10.5"], images(), strict=False):
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
    assert np.array_equal([frame.image for frame in read(tmp_path)], images()[:4])


def test_a_data_set_sequence_means_its_frames(tmp_path):
    write_images(tmp_path / "input")
    cv2.imwrite(str(tmp_path / "ROI.bmp"), images()[0])
    assert len(read(tmp_path)) == len(images())


def test_stamps_exist_only_with_a_rate(tmp_path):
    write_images(tmp_path)
    assert {frame.stamp for frame in read(tmp_path)} == {None}
    assert [frame.stamp for frame in read(tmp_path, fps=10, start_s=0.1, duration_s=0.2)] == [0.1, 0.2]


def test_half_a_jpeg_keeps_its_place(tmp_path):
    cut(write_images(tmp_path, images()[:3], "{}.jpg") / "2.jpg")
    frames = read(tmp_path)
    assert [isinstance(frame, UnreadableFrame) for frame in frames] == [False, True, False]
    assert "2.jpg" in frames[1].reason


@pytest.mark.parametrize("name", ["{}.png", "{}.pgm", "{}.tiff"])
def test_thermal_files_keep_their_contrast(tmp_path, name):
    write_images(tmp_path, [7000 + image[..., 1].astype(np.uint16) for image in images()[:2]], name)
    assert read(tmp_path)[0].image.std() > 0.8 * images()[0][..., 1].std()


def test_a_folder_without_images_says_so(tmp_path):
    with pytest.raises(InputError, match="no images"):
        read(tmp_path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_comes_as_viewers_show_it(tmp_path, orientation):
    tags = PIL.Image.Exif()
    tags[0x0112] = orientation
    PIL.Image.fromarray(images()[0]).save(tmp_path / "1.jpg", exif=tags)
    with PIL.Image.open(tmp_path / "1.jpg") as photo:
        upright = np.asarray(PIL.ImageOps.exif_transpose(photo))[..., ::-1]
    assert np.abs(read(tmp_path)[0].image.astype(int) - upright).mean() < 1
