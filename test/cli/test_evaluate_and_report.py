import base64
import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pytest
import sample_recordings as samples
from command import moving_bg
from sample_recordings import BagMaker, api_results, bag_stamps, images, records, scene

from moving_bg_ros.io.recordings.video import read_video

NAME, TOPIC = "<b onclick='x'>$body & \"co\"", "/cam/<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        assert not {"href", "onclick"} & set(attributes)
        if "src" in attributes:
            kind, data = attributes["src"].split(",")
            assert kind.startswith("data:image/")
            self.pictures[attributes["alt"]] = base64.b64decode(data)

    def handle_data(self, data):
        self.text += data

    def photos(self, prefix):
        named = {name: data for name, data in self.pictures.items() if name.startswith(prefix)}
        return {name: cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) for name, data in named.items()}


@pytest.fixture
def results(tmp_path, capsys):
    with BagMaker(tmp_path / NAME) as bag:
        for index, image in enumerate(images()):
            bag.image(index, image, TOPIC)
    assert moving_bg("detect", tmp_path / NAME, "--out", tmp_path / "out") == 0
    capsys.readouterr()
    return tmp_path / "out"


@pytest.fixture
def masks(tmp_path):
    return samples.write_images(tmp_path / "groundtruth", [frame.mask for frame in scene()], "gt{:06}.png")


def test_the_table_and_the_json_give_the_figures_of_the_apis_masks(results, masks, capsys):
    found = np.array([result.mask for result in api_results(images(), bag_stamps())])[5:] > 0
    moving = np.array([frame.mask for frame in scene()])[5:] > 0
    assert moving_bg("evaluate", results, "--truth", masks, "--frames", "6-", "--json") == 0
    pixels = json.loads(capsys.readouterr().out)["pixels"]
    assert pixels["iou"] == pytest.approx((found & moving).sum() / (found | moving).sum())
    assert pixels["recall"] == pytest.approx((found & moving).sum() / moving.sum())
    assert moving_bg("evaluate", results, "--truth", masks, "--frames", "6-") == 0
    assert f"{pixels['iou']:.3f}" in capsys.readouterr().out


def test_labels_that_do_not_fit_give_no_figure(results, masks, capsys):
    (masks / "gt000016.png").unlink()
    for command in ("evaluate", "report"):
        assert moving_bg(command, results, "--truth", masks) == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "15 frames" in printed.err


def test_the_report_is_self_contained_shows_each_track_and_keeps_names_as_text(results):
    assert moving_bg("report", results) == 0
    page = Page(results / "report.html")
    assert NAME in page.text
    assert TOPIC in page.text
    assert "script" not in page.tags
    ids = {found["id"] for record in records(results) for found in record["detections"]}
    assert ids
    assert {name for name, photo in page.photos("track").items() if photo.std() > 5} == {f"track {id}" for id in ids}


@pytest.mark.parametrize("boxes_only", [False, True])
def test_with_labels_it_has_the_curves_and_the_worst_frames_even_without_the_recording(results, masks, boxes_only):
    truth = masks.parent / "gt.txt" if boxes_only else masks
    (masks.parent / "gt.txt").write_text("".join(f"{number},1,9,9,30,30\n" for number in range(1, 17)))
    assert moving_bg("report", results, "--truth", truth) == 0
    page = Page(results / "report.html")
    assert sum(b"<svg" in data for data in page.pictures.values()) == 3
    shutil.rmtree(results.parent / NAME)
    assert moving_bg("report", results, "--truth", truth) == 0
    on_frames, on_grey = page.photos("frame"), Page(results / "report.html").photos("frame")
    assert on_frames
    assert on_frames.keys() == on_grey.keys()
    assert not any(np.array_equal(on_frames[name], on_grey[name]) for name in on_frames)


def test_results_without_masks_are_judged_by_their_boxes(tmp_path, results, masks, capsys):
    assert moving_bg("evaluate", results, "--truth", masks, "--json") == 0
    boxes = json.loads(capsys.readouterr().out)["boxes"]
    for _ in ("made", "skipped"):
        assert moving_bg("detect", tmp_path / NAME, "--out", tmp_path / "lean", "--no-masks") == 0
    assert "skipped" in capsys.readouterr().out
    assert not (tmp_path / "lean/masks").exists()
    assert moving_bg("evaluate", tmp_path / "lean", "--truth", masks, "--json") == 0
    printed = capsys.readouterr()
    assert (json.loads(printed.out)["boxes"], json.loads(printed.out)["pixels"]) == (boxes, None)
    assert "--no-masks" in printed.err
    assert moving_bg("report", tmp_path / "lean", "--truth", masks) == 0


def test_the_timeline_is_in_the_recordings_seconds(tmp_path):
    frames = samples.write_images(tmp_path / "frames")
    assert moving_bg("detect", frames, "--out", tmp_path / "out", "--fps", 0.01, "--start", 700) == 0
    assert moving_bg("report", tmp_path / "out") == 0
    (chart,) = (data for data in Page(tmp_path / "out/report.html").pictures.values() if b"<svg" in data)
    assert all(text in chart for text in (b"seconds from", b"<!-- 1500 -->")) and b"<!-- 600 -->" not in chart


@pytest.mark.parametrize(("version", "frames"), [(1, 8), (2, 10)])
def test_a_folder_of_an_earlier_release_opens_whole(tmp_path, capsys, version, frames):
    """215ad28 wrote format_1, and a3ce88f format_2, with --start and --world-frame. Their exports are the labels."""
    old = shutil.copytree(Path(__file__).with_name(f"format_{version}"), tmp_path / "old")
    assert samples.run_of(old)["format_version"] == version
    boxes = sum(len(record["detections"]) for record in records(old))
    for labels in (old / "detections.txt", *old.glob("cvat.zip")):
        assert moving_bg("evaluate", old, "--truth", labels, "--iou", 1, "--json") == 0
        scores = json.loads(capsys.readouterr().out)
        assert (scores["frames"], scores["boxes"]["tp"], scores["tracks"]["idf1"]) == (frames, boxes, 1)
    assert moving_bg("evaluate", old, "--truth", old / "masks", "--json") == 0
    assert json.loads(capsys.readouterr().out)["pixels"]["iou"] == 1
    assert moving_bg("report", old, "--truth", old / "masks") == 0
    assert len(Page(old / "report.html").photos("track")) == samples.run_of(old)["tracks"] > 0


def test_a_run_from_a_later_start_is_judged_and_drawn_by_the_whole_recordings_labels(results, masks, capsys):
    part = results.parent / "part"
    assert moving_bg("detect", results.parent / NAME, "--out", part, "--start", 0.2) == 0
    assert moving_bg("report", part, "--truth", masks, "--iou", 0.3) == 0
    assert "from 5 to 16" in Page(part / "report.html").text
    capsys.readouterr()
    assert moving_bg("evaluate", part, "--truth", masks, "--json") == 0
    found = np.array([result.mask for result in api_results(images()[4:], bag_stamps()[4:])]) > 0
    moving = np.array([frame.mask for frame in scene()[4:]]) > 0
    assert json.loads(capsys.readouterr().out)["pixels"]["tp"] == (found & moving).sum() > 0


def test_a_report_replaces_no_other_file_unasked(results, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    assert moving_bg("report", results, "--out", tmp_path / "mine.html") == 2
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_a_folder_of_many_results_points_to_one(results, capsys):
    assert moving_bg("report", results.parent) == 1
    assert str(results) in capsys.readouterr().err


def test_the_demo_needs_no_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert moving_bg("demo") == 0
    out = tmp_path / "moving-bg-demo"
    assert sum(1 for _ in read_video(out / "overlay.mp4")) == len(records(out))
    assert Page(out / "report.html").photos("track")
