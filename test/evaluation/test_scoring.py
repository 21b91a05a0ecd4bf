"""Results and labels small enough that every expected figure can be counted by eye."""

from contextlib import closing

import cv2
import numpy as np
import PIL.Image
import pytest

from moving_bg_ros import Detection, Result, State
from moving_bg_ros.evaluation.labels import read_labels
from moving_bg_ros.evaluation.metrics import Counts
from moving_bg_ros.evaluation.scoring import score
from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.results.folder import ResultFolder, Run
from moving_bg_ros.io.results.frame_writer import FrameWriter

FRAMES = 4
A, B, C = (2, 2, 10, 10), (40, 2, 10, 10), (20, 30, 10, 10)  # The results have A and B in every frame.
GT = "".join(f"{frame},1,3,3,10,10,1,1,1\n{frame},2,21,31,10,10,1,1,0.5\n" for frame in range(1, FRAMES + 1))


def painted(*areas, size=(64, 48)):
    image = np.zeros(size[::-1], np.uint8)
    for (left, top, width, height), value in areas:
        image[top : top + height, left : left + width] = value
    return image


@pytest.fixture
def results(tmp_path_factory):
    folder = ResultFolder(tmp_path_factory.mktemp("results"))
    found = tuple(Detection(box, number, 1.0, (0, 0)) for number, box in enumerate((A, B), 1))
    with closing(FrameWriter(folder)) as writer:
        for _ in range(FRAMES):
            writer.write(None, Result(State.OK, painted((A, 255), (B, 255)), found), 0.001)
    folder.write_run(Run(complete=True, frames=FRAMES))
    return folder


def cdnet(folder, image, count=FRAMES):
    (folder / "groundtruth").mkdir()
    for number in range(1, count + 1):
        cv2.imwrite(str(folder / "groundtruth" / f"gt{number:06}.png"), image)
    return folder


def davis(folder, image, mode="L", count=FRAMES):
    picture = PIL.Image.fromarray(image)
    if mode == "P":
        picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, *[9, 9, 9] * 252, 224, 224, 192])
    for number in range(count):
        picture.convert(mode).save(folder / f"{number:05}.png")
    return folder


def mot(folder, text=GT, info=None):
    (folder / "gt").mkdir()
    (folder / "gt" / "gt.txt").write_bytes(text.encode())
    if info:
        (folder / "seqinfo.ini").write_text("[Sequence]\nseqLength={}\nimWidth={}\nimHeight={}\n".format(*info))
    return folder


def test_cdnet_counts_shadow_as_background_and_leaves_outlines_out(tmp_path, results):
    cdnet(tmp_path, painted((A, 170), ((3, 3, 8, 8), 255), (B, 50), (C, 255)))
    (tmp_path / "temporalROI.txt").write_bytes(b"\xef\xbb\xbf2 3\r\n")
    for path in (tmp_path, tmp_path / "groundtruth"):
        scores = score(results, read_labels(path))
        assert [each.number for each in scores.frames] == [2, 3]
        assert (scores.pixels, scores.boxes) == (Counts(128, 200, 200), Counts(2, 2, 2))


@pytest.mark.parametrize("by_file", [True, False])
def test_cdnet_judges_nothing_outside_the_region_of_interest(tmp_path, results, by_file):
    cdnet(tmp_path, painted((A, 255), (B, 0 if by_file else 85)))
    if by_file:
        PIL.Image.fromarray(255 - painted((B, 255))).convert("1").save(tmp_path / "ROI.bmp")
    scores = score(results, read_labels(tmp_path))
    assert (scores.pixels, scores.boxes) == (Counts(tp=400), Counts(tp=4))


@pytest.mark.parametrize("mode", ["L", "1", "LA", "RGB"])
def test_davis_2016_keeps_a_parted_object_whole(tmp_path, results, mode):
    scores = score(results, read_labels(davis(tmp_path, painted((A, 255), ((6, 2, 1, 10), 0), (C, 255)), mode)))
    assert (scores.pixels, scores.boxes) == (Counts(360, 440, 400), Counts(4, 4, 4))
    assert scores.mean_iou == pytest.approx(0.3)


def test_davis_2017_tells_touching_objects_apart_and_leaves_void_out(tmp_path, results):
    scores = score(results, read_labels(davis(tmp_path, painted((A, 1), ((12, 2, 20, 10), 2), (B, 255)), "P")))
    assert (scores.pixels, scores.boxes) == (Counts(400, 0, 800), Counts(4, 0, 4))


@pytest.mark.parametrize(
    "text",
    [
        GT,
        "\ufeff" + GT.replace("\n", "\r\n\r\n"),
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,class,visibility\n" + GT + ",,,,,,,,\n",
        GT.replace(",", ";").replace(".", ","),
        GT.replace(",", ", "),
        GT.replace(",", "  "),
        "".join(reversed(GT.splitlines(keepends=True))),
    ],
)
def test_mot_files_as_people_save_them(tmp_path, results, text):
    scores = score(results, read_labels(mot(tmp_path, text)))
    assert scores.pixels is None
    assert set(scores.by_overlap) == {Counts(4, 4, 4)}  # at an IoU of 0.95 too, so pixels count from 1


def test_mot_boxes_flagged_zero_are_neither_wanted_nor_false(tmp_path, results):
    labels = mot(tmp_path, GT + "1,3,41,3,10,10,0,7,1\n2,4,1,30,5,5,0,7,1\n", (FRAMES, 64, 48))
    assert score(results, read_labels(labels)).boxes == Counts(4, 3, 4)


def test_our_own_files_score_perfectly_as_labels(results):
    assert score(results, read_labels(results.detections_file)).by_overlap[-1] == Counts(tp=8)
    assert score(results, read_labels(results.masks_folder)).pixels == Counts(tp=800)


def test_mot_labels_that_end_early_are_never_scored_silently(tmp_path, results):
    labels = read_labels(mot(tmp_path, "1,1,3,3,10,10\n"))
    with pytest.raises(InputError, match="--frames 1-1"):
        score(results, labels)
    assert score(results, labels, 1, 1).boxes == Counts(1, 1, 0)
    (tmp_path / "later.txt").write_text("3,1,3,3,10,10\n")
    assert "--frames 1-3" in score(results, read_labels(tmp_path / "later.txt")).notes[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: cdnet(path, painted(), FRAMES + 1), "5 frames, but the results have 4"),
        (lambda path: cdnet(path, painted((A, 1))), "marks motion with 255"),
        (lambda path: cdnet(path, painted(((0, 0, 64, 48), 85))), "none of these frames"),
        (lambda path: davis(path, painted(), count=FRAMES - 1), "3 frames, but the results have 4"),
        (lambda path: davis(path, painted(size=(32, 24))), "32x24.*64x48"),
        (lambda path: davis(path, painted((A, 255), (B, 128))), "grey"),
        (lambda path: (davis(path, painted()) / "00001.png").unlink(), "number 1 is missing"),
        (lambda path: (davis(path, painted()) / "00001.png").write_text("?"), r"00001\.png"),
        (lambda path: cv2.imwrite(str(davis(path, painted()) / "00002.png"), painted(size=(8, 8))), "frame 3.*8x8"),
        (lambda path: mot(path, info=(FRAMES, 128, 96)), "128x96.*64x48"),
        (lambda path: mot(path, info=(FRAMES + 1, 64, 48)), "5 frames"),
        (lambda path: mot(path, GT + "5,1,3,3,10,10,1,1,1\n"), "5 frames"),
        (lambda path: mot(path, GT.replace("21,31", "210,310")), "another size"),
        (lambda path: mot(path, "0,1,3,3,10,10\n"), "line 1.*from 1"),
        (lambda path: mot(path, GT + GT), "line 9.*twice"),
        (lambda path: mot(path, GT + "4,3,nan,3,10,10,1,1,1\n"), "line 9: 'nan' is not a number"),
        (lambda path: mot(path, GT + "4,3,3,3,10,1"), "line 9: it has 6 values"),
        (lambda path: mot(path, "frame,id,x1,y1,x2,y2\n" + GT), "line 1"),
        (lambda path: mot(path, "4,1,0.1,0.1,0.2,0.2\n"), "not fractions"),
        (lambda path: mot(path, ""), "no labels"),
        (lambda path: None, "no labels"),
    ],
)
def test_labels_that_do_not_fit_get_a_message(tmp_path, results, make, message):
    make(tmp_path)
    with pytest.raises(InputError, match=message):
        score(results, read_labels(tmp_path))


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (Run(cause="interrupted", frames=FRAMES), "incomplete.*interrupted"),
        (Run(complete=True, frames=FRAMES + 1), "4 of the run's 5"),
        (Run(complete=True, frames=FRAMES, request={"start_s": 2.0}), "--start"),
        (Run(format_version=99), "format 99"),
    ],
)
def test_results_that_do_not_fit_get_a_message(tmp_path, results, run, message):
    results.write_run(run)
    with pytest.raises(InputError, match=message):
        score(results, read_labels(mot(tmp_path, "3,1,3,3,10,10\n")))


def test_ids_are_judged_only_where_the_labels_have_them(results, tmp_path):
    rows = "".join(f"{frame},1,{3 if frame < 4 else 41},3,10,10,1\n" for frame in range(1, 5))  # A, A, A, then B
    ignored = "".join(f"{frame},9,41,3,10,10,0\n" for frame in range(1, 4))
    tracks = score(results, read_labels(mot(tmp_path, rows + ignored))).as_json()["tracks"]
    assert (tracks["tp"], tracks["fp"], tracks["fn"], tracks["id_switches"]) == (3, 2, 1, 1)
    assert tracks["idf1"] == pytest.approx(6 / 9)
    (tmp_path / "gt/gt.txt").write_text(rows.replace(",1,", ",-1,"))
    assert score(results, read_labels(tmp_path)).as_json()["tracks"] is None


def test_a_palettes_indices_are_ids(results, tmp_path):
    assert score(results, read_labels(davis(tmp_path, painted((A, 2), (B, 1)), "P"))).as_json()["tracks"]["idf1"] == 1
