"""Results and labels small enough that every expected figure can be counted by eye."""

import json
import shutil
import zipfile
from contextlib import closing

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros import Detection, Result, State
from moving_bg_ros.cli.main import main
from moving_bg_ros.evaluation.labels import read_labels
from moving_bg_ros.evaluation.labels.truth import mostly_inside
from moving_bg_ros.evaluation.metrics import Counts, as_boxes
from moving_bg_ros.evaluation.scoring import score
from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.recordings.recording import Offset
from moving_bg_ros.io.results.cvat import CvatWriter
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


def written(path, boxes_by_frame, recording="", **request):
    """A folder of results. The boxes are by the recording's frame numbers."""
    path.mkdir(parents=True, exist_ok=True)
    folder = ResultFolder(path)
    with closing(FrameWriter(folder)) as writer, closing(CvatWriter(folder.cvat_file)) as cvat:
        for number, boxes in boxes_by_frame.items():
            found = tuple(Detection(box, track, 1.0, (0, 0)) for track, box in enumerate(boxes, 1))
            mask = painted(*((box, 255) for box in boxes))
            writer.write(None, Result(State.OK, mask, found), 0.001, Offset(number, number / 10))
            cvat.write(number, found)
    folder.write_run(Run(recording, request, complete=True, frames=len(boxes_by_frame)))
    return folder


def steady(*boxes):
    return dict.fromkeys(range(1, FRAMES + 1), boxes)


def walking(numbers):
    return {number: [(5 * number, 2, 4, 10)] for number in numbers}


@pytest.fixture
def results(tmp_path_factory):
    return written(tmp_path_factory.mktemp("results"), steady(A, B))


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
        (Run(complete=True, frames=FRAMES, request={"start_s": 2.0}, format_version=1), "--start"),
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


WALK = "".join(f"{number},1,{5 * number + 1},3,4,10\n" for number in range(1, 10))


@pytest.mark.parametrize(
    ("numbers", "asked"),
    [
        (range(6, 10), {"start_s": 0.5}),
        (range(3, 6), {"start_s": 0.2, "duration_s": 0.3}),
        (range(1, 4), {"duration_s": 0.3}),
        ((1, 2, 5, 6), {"stream": True}),
    ],
)
def test_a_part_of_a_recording_is_judged_by_the_labels_of_its_own_frames(tmp_path, numbers, asked):
    part = written(tmp_path / "part", walking(numbers), **asked)
    scores = score(part, read_labels(mot(tmp_path, WALK)))
    assert (scores.by_overlap[-1], scores.span) == (Counts(tp=len(numbers)), (numbers[0], numbers[-1]))
    assert score(part, read_labels(tmp_path), numbers[1], numbers[2]).boxes == Counts(tp=2)
    masks = shutil.copytree(written(tmp_path / "whole", walking(range(1, 10))).masks_folder, tmp_path / "masks")
    assert score(part, read_labels(masks)).pixels == Counts(tp=40 * len(numbers))


def test_labels_of_just_the_part_are_taken_and_those_of_another_recording_are_not(tmp_path):
    part = written(tmp_path / "part", walking(range(6, 10)), start_s=0.5)
    assert score(part, read_labels(shutil.copy(part.detections_file, tmp_path / "a.txt"))).boxes == Counts(tp=4)
    with pytest.raises(InputError, match="12 frames, but the results are of frames 6 to 9"):
        score(part, read_labels(mot(tmp_path, WALK, (12, 64, 48))))


@pytest.mark.parametrize("name", ["detections.txt", "cvat.zip", "masks"])
def test_what_a_run_exports_reads_back_to_the_pixel(tmp_path, name):
    part = written(tmp_path / "part", walking(range(3, 6)) | {6: []}, start_s=0.2, duration_s=0.4)
    whole = written(tmp_path / "whole", walking([1, 2, 3, 4, 5]) | {6: [], 7: [A]})
    for judged in (part, whole):
        assert score(judged, read_labels(part.path / name), iou=1).boxes == Counts(tp=3)
    assert score(part, read_labels(whole.path / name), iou=1).boxes == Counts(tp=3)


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def test_cvat_counts_pixels_from_0_zipped_or_not_and_motchallenge_from_1(tmp_path, results):
    cvat = shutil.copy(results.cvat_file, tmp_path / "export.zip")
    shutil.unpack_archive(cvat, tmp_path / "export")
    challenge = zipped(tmp_path / "a.zip", {"a/gt/gt.txt": results.detections_file.read_text(), "a/img1/1.jpg": ""})
    for path in (cvat, tmp_path / "export", tmp_path / "export/gt/gt.txt", challenge):
        assert score(results, read_labels(path), iou=1).boxes == Counts(tp=8)


@pytest.mark.parametrize(
    ("files", "cut", "message"),
    [
        ({"annotations.xml": "<annotations/>"}, 0, "MOT 1.1"),
        ({"a/gt/gt.txt": GT, "b/gt/gt.txt": GT}, 0, "2 sequences"),
        ({"gt/gt.txt": GT}, 30, "cannot unpack"),
        ({"gt/gt.txt": GT + "?"}, 0, "a.zip/gt/gt.txt, line 9"),
    ],
)
def test_a_zip_that_cannot_be_used_gets_its_cause(tmp_path, files, cut, message):
    path = zipped(tmp_path / "a.zip", files)
    path.write_bytes(path.read_bytes()[: -cut or None])
    with pytest.raises(InputError, match=message):
        read_labels(path)


@pytest.mark.parametrize(
    ("ending", "region_ending", "region_file"),
    [
        ("1,4,0,0", "0,0,0,0", "a_gt.txt"),  # VisDrone's ignored region
        ("1,4,0,1", "0,11,0,0", "a_gt.txt"),  # and its "others"
        ("1,1,1", "0,13,1", "a_gt.txt"),  # MOT20's crowd
        ("1,1,-1", "1,-1,-1", "a_gt_ignore.txt"),  # UAVDT
    ],
)
def test_what_is_found_in_ignored_regions_is_not_false(tmp_path, results, ending, region_ending, region_file):
    frames = range(1, FRAMES + 1)
    (tmp_path / "a_gt.txt").write_text("".join(f"{frame},1,3,3,10,10,{ending}\n" for frame in frames))
    with (tmp_path / region_file).open("a") as file:  # B lies half in each.
        file.writelines(f"{frame},0,{left},1,16,40,{region_ending}\n" for frame in frames for left in (30, 46))
    scores = score(results, read_labels(tmp_path / "a_gt.txt"))
    assert scores.boxes == scores.tracks == Counts(tp=4)


def test_visdrone_wants_no_object_inside_an_ignored_region(tmp_path, results):
    labels = read_labels(mot(tmp_path, "4,1,21,31,10,10,1,4,0,0\n4,0,1,1,64,48,0,0,0,0\n"))
    assert score(results, labels, 4).boxes == Counts()


small_box = st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(1, 20), st.integers(1, 20))


@given(st.lists(small_box, max_size=3), st.lists(small_box, max_size=4))
def test_a_box_is_inside_regions_as_its_pixels_are(boxes, regions):
    mask = painted(*((each, 1) for each in regions))
    expected = [(mask & painted((box, 1))).sum() > box[2] * box[3] / 2 for box in boxes]
    assert mostly_inside(as_boxes(boxes), as_boxes(regions)).tolist() == expected


@pytest.fixture
def evaluate(tmp_path, capsys, monkeypatch):
    """The command's exit code, output and messages. `good` finds all of two sequences, and `poor` a half of one."""
    monkeypatch.chdir(tmp_path)
    for name in ("road", "field"):
        (tmp_path / "labels" / name).mkdir(parents=True)
        mot(tmp_path / "labels" / name)
        written(tmp_path / "good" / name, steady(A, C), f"/data/{name}.mp4")
        written(tmp_path / "poor" / name, steady(A, C if name == "road" else (20, 30, 4, 10)), f"/data/{name}/img1")
    return lambda words: (main(["evaluate", *words.split()]), *capsys.readouterr())


def rows_of(text):
    return [(row["run"], row["sequence"], row["boxes"]["f1"], row["tracks"]["idf1"]) for row in json.loads(text)]


@pytest.mark.parametrize(
    "words",
    [
        "good poor --truth labels",
        "good/field good/road poor/field poor/road --truth labels/road labels/field/gt/gt.txt",
        "--truth labels/field labels/road good poor",
    ],
)
def test_runs_and_sequences_are_paired_by_name_and_each_run_has_a_total(evaluate, words):
    code, out, err = evaluate(f"{words} --json")
    assert (code, err) == (0, "")
    good = [("good/*", name, 1, 1) for name in ("field", "road", "all")]
    assert rows_of(out) == [
        *good,
        ("poor/*", "field", 0.5, 0.5),
        ("poor/*", "road", 1, 1),
        ("poor/*", "all", 0.75, 0.75),
    ]


def test_the_table_and_the_overlap_that_counts_as_a_hit(evaluate):
    words = "good/field poor/field --truth labels/field"
    assert [line.split() for line in evaluate(words)[1].splitlines()[-2:]] == [
        ["good/field", "field", "4", "1.000", "1.000", "1.000", "1.000", "0", "1.0"],
        ["poor/field", "field", "4", "0.500", "0.500", "0.500", "0.500", "0", "1.0"],
    ]
    assert rows_of(evaluate(f"{words} --iou 0.4 --json")[1])[1] == ("poor/field", "field", 1, 1)
    assert json.loads(evaluate("--truth labels/field poor/field --iou 0.41 --json")[1])["boxes"]["f1"] == 0.5
    with pytest.raises(SystemExit):
        evaluate(f"{words} --iou 50")


def test_no_total_hides_a_sequence_that_failed_or_is_missing(evaluate, tmp_path):
    ResultFolder(tmp_path / "poor/field").write_run(Run("/data/field"))
    code, out, err = evaluate("good poor --truth labels --json")
    assert (code, rows_of(out)[3:]) == (1, [("poor/*", "road", 1, 1)])
    assert "poor/field are incomplete" in err
    assert "not all judged on the same frames" in evaluate("good poor/road --truth labels")[2]
    assert "good/field is left out" in evaluate("good --truth labels/road")[2]
