import shutil
import sqlite3
from contextlib import closing

import mcap.reader
import mcap.writer
import numpy as np
import pytest
import yaml
from sample_recordings import IMAGE, BagMaker, bag_stamps, cut, images, write_bag

from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.recording import RecordedFrame
from moving_bg_ros.io.recordings.selection import Selection


def frames_of(path, **selection):
    return open_recording(path, Selection(**selection)).frames()


def assert_whole(path):
    frames = list(frames_of(path))
    assert np.array_equal([frame.image for frame in frames], images())
    assert [frame.stamp for frame in frames] == bag_stamps()


def data_file(bag):
    return next(each for each in bag.iterdir() if each.name != "metadata.yaml")


def split_bag(folder, storage="MCAP", compression="NONE"):
    """Twelve files, so that plain sorting would put the eleventh before the third."""
    bag, names = write_bag(folder / "run", storage=storage, compression=compression), []
    suffix = data_file(bag).name.removeprefix("run")
    data_file(bag).unlink()
    for number, indices in enumerate(np.array_split(range(len(images())), 12)):
        part = write_bag(folder / f"part{number}", indices.tolist(), storage=storage, compression=compression)
        names.append(data_file(part).rename(bag / f"run_{number}{suffix}").name)
    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = names
    (bag / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return bag


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", each) for each in ("NONE", "STORAGE", "FILE", "MESSAGE")]
    + [("SQLITE3", each) for each in ("NONE", "FILE", "MESSAGE")],
)
def test_ros2_bags_read_as_folders_as_bare_files_and_without_metadata(tmp_path, storage, compression):
    bag = write_bag(tmp_path / "run", storage=storage, compression=compression).rename(tmp_path / "run #1?")
    assert_whole(bag)
    assert_whole(data_file(bag))
    (bag / "metadata.yaml").write_text("")
    assert_whole(bag)
    (bag / "metadata.yaml").unlink()
    assert_whole(bag)


def test_a_bag_of_many_chunks(tmp_path):
    with BagMaker(tmp_path / "one") as bag:
        bag.image(0, images()[0][:16, :16])
    with data_file(tmp_path / "one").open("rb") as file:
        data = next(mcap.reader.make_reader(file).iter_messages())[2].data
    times = [index * 10**8 for index in range(5000)]
    with (tmp_path / "long.mcap").open("wb") as file:
        writer = mcap.writer.Writer(file, chunk_size=1)
        writer.start("ros2")
        channel = writer.register_channel("/image", "cdr", writer.register_schema(IMAGE, "ros2msg", b""))
        for time_ns in times:
            writer.add_message(channel, time_ns, data, time_ns)
        writer.finish()
    assert [frame.time_ns for frame in frames_of(tmp_path / "long.mcap")] == times
    assert [frame.time_ns for frame in frames_of(tmp_path / "long.mcap", start_s=0.5, duration_s=1)] == times[5:15]


@pytest.mark.parametrize("name", ["run.bag", "split", "db3"])
def test_a_window_keeps_the_bags_own_numbers_and_times(tmp_path, name):
    bag = split_bag(tmp_path) if name == "split" else write_bag(tmp_path / name, storage="SQLITE3")
    offsets = [frame.offset for frame in frames_of(bag, start_s=0.5, duration_s=0.1)]
    assert [(each.number, each.time_s) for each in offsets] == [(11, 0.5), (12, 0.55)]


def test_an_actions_feedback_topic_does_not_matter_in_sqlite(tmp_path):
    file = data_file(write_bag(tmp_path / "run", storage="SQLITE3"))
    with closing(sqlite3.connect(file)) as database:
        database.executescript(
            "INSERT INTO topics VALUES (9, '/go/_action/feedback', 'nav/action/Go_FeedbackMessage', 'cdr', '{', '');"
            "INSERT INTO message_definitions VALUES (9, 'nav/action/Go_FeedbackMessage', 'unknown', '', '');"
            "INSERT INTO messages VALUES (99, 9, 1, x'00')"
        )
    assert_whole(file)


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag"])
def test_a_file_of_another_kind_is_not_called_damaged(tmp_path, name):
    (tmp_path / name).write_text("<html>Sign in to download</html>" * 9)
    with pytest.raises(InputError, match="it is not a") as refusal:
        frames_of(tmp_path / name)
    assert "damaged" not in str(refusal.value).replace(tmp_path.name, "")


def test_our_own_recorded_results_are_not_taken_for_a_second_camera(tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        bag.image(0, images()[0])
        bag.image(0, images()[1], "/left/moving_bg/overlay")
    assert np.array_equal(next(frames_of(tmp_path / "run")).image, images()[0])


def test_metadata_may_spell_a_type_as_ros_1_does(tmp_path):
    metadata = write_bag(tmp_path / "run") / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("/msg/", "/"))
    assert_whole(tmp_path / "run")


def test_a_ros1_bag(tmp_path):
    assert_whole(write_bag(tmp_path / "run.bag"))


def test_a_humble_bag_has_no_message_definitions(tmp_path):
    bag = write_bag(tmp_path / "run", storage="SQLITE3")
    with closing(sqlite3.connect(data_file(bag))) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;")
    assert_whole(bag)


@pytest.mark.parametrize(("storage", "compression"), [("MCAP", "NONE"), ("SQLITE3", "FILE")])
def test_a_split_bag(tmp_path, storage, compression):
    bag = split_bag(tmp_path, storage, compression)
    assert_whole(bag)
    (bag / "metadata.yaml").unlink()
    assert_whole(bag)


@pytest.mark.parametrize(
    ("name", "options", "repair"),
    [
        ("run", {}, "mcap recover"),
        ("run", {"storage": "SQLITE3"}, ".recover"),
        ("run", {"compression": "FILE"}, "zstd -d"),
        ("run.bag", {}, "rosbag reindex"),
    ],
)
def test_a_cut_bag_names_the_repair(tmp_path, name, options, repair):
    bag = write_bag(tmp_path / name, **options)
    cut(data_file(bag) if bag.is_dir() else bag)
    with pytest.raises(InputError, match=f"cut off.*{repair}"):
        list(frames_of(bag))


def test_a_power_loss_costs_only_the_last_file_of_a_split_bag(tmp_path):
    bag, frames = split_bag(tmp_path), []
    (bag / "metadata.yaml").unlink()
    cut(bag / "run_11.mcap")
    with pytest.raises(InputError, match=r"run_11\.mcap"):
        frames.extend(frames_of(bag))
    assert len(frames) == len(images()) - 1


@pytest.mark.parametrize("with_metadata", [True, False])
def test_a_missing_part_is_never_passed_over(tmp_path, with_metadata):
    bag = split_bag(tmp_path)
    (bag / "run_5.mcap").unlink()
    if not with_metadata:
        (bag / "metadata.yaml").unlink()
    with pytest.raises(InputError, match="missing"):
        list(frames_of(bag))


def test_fewer_frames_than_the_metadata_lists_are_noticed(tmp_path):
    bag = write_bag(tmp_path / "run")
    shutil.copy(data_file(write_bag(tmp_path / "short", range(5))), data_file(bag))
    with pytest.raises(InputError, match="lists 16 frames, but holds 5"):
        list(frames_of(bag))


def test_messages_left_in_sqlites_log_are_noticed(tmp_path):
    file = data_file(write_bag(tmp_path / "run", storage="SQLITE3"))
    with closing(sqlite3.connect(file)) as recorder:
        recorder.executescript(
            "PRAGMA journal_mode = WAL;"
            "INSERT INTO messages (topic_id, timestamp, data) SELECT topic_id, timestamp + 1, data FROM messages;"
        )
        with pytest.raises(InputError, match="wal_checkpoint"):
            list(frames_of(file))
        recorder.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert len(list(frames_of(file))) == 2 * len(images())


def test_unrelated_bags_in_a_folder_are_not_joined(tmp_path):
    write_bag(tmp_path / "monday.bag", [0])
    write_bag(tmp_path / "tuesday.bag", [1])
    with pytest.raises(InputError, match="several bags"):
        frames_of(tmp_path)


def test_choosing_the_topic(tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        bag.image(0, images()[0], "/left/image")
        bag.png(0, images()[1], "/right/image/compressed")
    for topic in (None, "/rear"):
        with pytest.raises(InputError, match="(?s)--topic.*/left/image.*/right/image/compressed"):
            frames_of(tmp_path / "run", topic=topic)
    for topic, index in (("left/image", 0), ("/right/image", 1), ("/right/image/compressed", 1)):
        assert np.array_equal(next(frames_of(tmp_path / "run", topic=topic)).image, images()[index])


def test_a_bag_without_images_lists_what_it_has(tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        bag.info(0)
    with pytest.raises(InputError, match="no image topic.*/cam/camera_info"):
        frames_of(tmp_path / "run")


@pytest.mark.parametrize("name", ["run", "run.bag"])
def test_the_cameras_own_info_is_used_even_if_sent_once_outside_the_window(tmp_path, name):
    with BagMaker(tmp_path / name) as bag:
        bag.info(0, 111.0, "/other/camera_info")
        for index in range(8):
            bag.png(index, images()[index])
            if index in (0, 5):
                bag.info(index, 300.0 + index)
    assert next(frames_of(tmp_path / name)).calibration.fx == 300
    part = list(frames_of(tmp_path / name, start_s=0.2, duration_s=0.15))
    assert [frame.stamp for frame in part] == bag_stamps()[4:7]
    assert (part[0].calibration.fx, part[-1].calibration.fx) == (300, 305)
    assert next(frames_of(tmp_path / name, camera_info="/other/camera_info")).calibration.fx == 111


@pytest.mark.parametrize("name", ["run", "run.bag"])
def test_bad_messages_keep_their_places(tmp_path, name):
    with BagMaker(tmp_path / name) as bag:
        bag.image(0, images()[0])
        bag.image(1, images()[1], data=np.zeros(10, np.uint8))
        for index, data in enumerate([b"", b"\0\1\0\0", b"\0\1\0\0" + b"\xff" * 40], 2):
            bag.raw(index, "/cam/image_raw", IMAGE, data)
        bag.image(5, images()[5])
    assert [isinstance(each, RecordedFrame) for each in frames_of(tmp_path / name)] == [
        True,
        False,
        False,
        False,
        False,
        True,
    ]
