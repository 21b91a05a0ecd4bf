"""Someone walks in and stops before a robot. They stay in its obstacles, whatever happens next, until they go."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from room import FPS, LENS, Person, as_stereo, box_of, pose_at, view

from moving_bg_ros import Detection, Detector, Result, State
from moving_bg_ros.core.depth.image import checked_depth
from moving_bg_ros.core.ground.view import GroundView
from moving_bg_ros.core.world.standing import Standing

STOP_S, EVENT_S = 1.3, 2.0
with_and_without_depth = pytest.mark.parametrize("has_depth", [False, True])


def since(t, longest=math.inf):
    return min(max(t - EVENT_S, 0), longest)


def walker(t):
    return Person(3.0, max(STOP_S - t, 0))


def gaps_m(
    has_depth, seconds, robot=lambda t: pose_at(), people=lambda t: [walker(t)], told=lambda t, pose: pose,
    spoil=lambda t, image: image, clock=lambda t: t,
):  # fmt: skip
    """For each frame: from the first person to the nearest point, seen from the robot. NaN without a cloud."""
    detector, gaps = Detector(), []
    detector.calibration = LENS
    for number in range(round(seconds * FPS)):
        t, pose = number / FPS, robot(number / FPS)
        (image, depth), given = view(pose, people(t), number), told(t, pose)
        result = detector.process(
            spoil(t, image), clock(t), given, depth=as_stereo(depth, number) if has_depth else None
        )
        if result.obstacles is None:
            gaps.append(math.nan)
        else:
            place = given @ np.linalg.inv(pose) @ (*people(min(t, EVENT_S))[0][:2], 0, 1)
            gaps.append(np.hypot(*(result.obstacles[:, :2] - place[:2]).T).min(initial=math.inf))
    return np.array(gaps)


def during(first_s, last_s, change):
    return lambda t, each: change(each) if EVENT_S + first_s <= t < EVENT_S + last_s else each


JUMP = np.array(
    [(math.cos(0.2), -math.sin(0.2), 0, 1), (math.sin(0.2), math.cos(0.2), 0, -0.5), (0, 0, 1, 0), (0, 0, 0, 1)]
)
STILL = view(pose_at(), [walker(STOP_S)])[0]
EVENTS = {
    "the lights go out for 4 s": (7, {"spoil": during(0, 4, np.zeros_like)}),
    "the lights dim": (3.5, {"spoil": during(0, 9, lambda image: image // 2)}),
    "frames repeat": (3.5, {"spoil": during(0, 0.7, lambda image: STILL)}),
    "the camera turns grey and larger": (
        3.5,
        {"spoil": during(0, 9, lambda image: cv2.resize(image.mean(axis=2).astype(np.uint8), (320, 240)))},
    ),
    "no frame comes for 10 s": (3.5, {"clock": lambda t: t + 10 * (t >= EVENT_S)}),
    "the pose jumps as the robot drives": (
        4.2,
        {"robot": lambda t: pose_at(0.4 * t), "told": during(0, 9, lambda pose: JUMP @ pose)},
    ),
    "the pose fails while they come and stop": (5, {"told": lambda t, pose: pose if t < 0.2 or t > 4.5 else None}),
    "the world is UTM": (3.5, {"told": lambda t, pose: pose + np.outer((5e5, 5.4e6, 0, 0), (0, 0, 0, 1))}),
    "a wheel slips": (5.5, {"told": lambda t, pose: pose_at(since(t, 1))}),
    "the robot drives up to them": (5.2, {"robot": lambda t: pose_at(0.8 * since(t))}),
    "it drives past them": (5, {"robot": lambda t: pose_at(since(t), -0.3 * since(t, 2))}),
    "it turns away and back": (
        6,
        {"robot": lambda t: pose_at(yaw=0.6 - 0.6 * math.cos(since(t, 3) * 2 * math.pi / 3))},
    ),
    "they slowly turn round": (5, {"people": lambda t: [walker(t)._replace(clothes=since(t, 2.5) / 2.5)]}),
    "another passes before them": (5, {"people": lambda t: [walker(t), Person(2, 2.2 - 0.8 * t + 0.7, clothes=1)]}),
    "they are half out of view": (3.5, {"people": lambda t: [Person(3.0, 2.1 - max(STOP_S - t, 0))]}),
    "the camera is tilted up": (4, {"robot": lambda t: pose_at(0.6 * since(t), pitch=0.45, height_m=0.4)}),
}


WITH_DEPTH_TOO = [name for name in EVENTS if any(word in name for word in ("drive", "slips", "another", "half"))]


@pytest.mark.parametrize(("event", "has_depth"), [*((n, False) for n in EVENTS), *((n, True) for n in WITH_DEPTH_TOO)])
def test_they_stay_marked(event, has_depth):
    seconds, changes = EVENTS[event]
    gaps = gaps_m(has_depth, seconds, **changes)[round(STOP_S * FPS) :]
    assert np.nanmax(gaps) < (0.2 if has_depth else 0.4) and gaps[-1] < math.inf, gaps.round(1).tolist()


@with_and_without_depth
@pytest.mark.parametrize(
    ("people", "spoil"),
    [
        (lambda t: [walker(t)._replace(y=walker(t).y - since(t))], lambda t, image: image),
        (lambda t: [walker(t)] * (t <= EVENT_S), during(0, 1, np.zeros_like)),
    ],
    ids=["walking on", "in the dark"],
)
def test_they_are_not_marked_once_they_have_gone(people, spoil, has_depth):
    gaps = gaps_m(has_depth, 4.5, people=people, spoil=spoil)
    assert gaps[18] < 0.4 and gaps[-1] > 1


@with_and_without_depth
def test_someone_who_walks_out_of_view_close_by_stays_marked_for_a_moment(has_depth):
    gaps = gaps_m(has_depth, 5, people=lambda t: [Person(1.0, 0.5 * t - 0.3)])  # They are out of view from 2.5 s.
    assert max(gaps[20:35]) < 0.4 and gaps[-1] == math.inf


def reporting(ground, box, age_s):
    prints = ground.footprints(np.array([box or (0, 0, 1, 1)]))
    found = Detection(box, 1, 1.0, (0, 0), age_s, (*prints.position[0], 0), size=tuple(prints.size[0]))
    return Result(State.OK, np.zeros((180, 240), np.uint8), (found,) if box else (), ground=ground)


def marked_s(people, box, reported_s, seconds, step_s=1 / FPS, depth=None):
    """For how long a box's object is marked, after it was reported from 1 s on."""
    standing, ground, count = Standing(), GroundView(LENS, pose_at(), 0.0, depth=depth), 0
    for t in np.arange(0, seconds, step_s):
        result = reporting(ground, box if 1 <= t < 1 + reported_s else None, t - 0.8)
        count += len(standing.update(people(t), result, step_s)) > 0 and not result.detections
    return count * step_s


def test_a_false_alarm_on_what_was_always_there_is_not_remembered():
    empty, box = view(pose_at())[0], (106, 39, 28, 96)
    assert marked_s(lambda t: STILL, box, 0.2, 3) == 0
    assert marked_s(lambda t: STILL if t > 0.7 else empty, box, 0.2, 3) > 1.6


@pytest.mark.parametrize(("there", "stays"), [([], False), ([Person(2.2, 0, height_m=0.25)], True)])
def test_a_false_alarm_on_the_floor_is_forgotten_as_the_robot_drives_on_and_a_low_object_is_not(there, stays):
    standing, box = Standing(), (100, 132, 40, 20)
    for number in range(8):
        ground = GroundView(LENS, pose_at(0.08 * number), 0.0)
        result = reporting(ground, None if number else box, 2.0)
        areas = standing.update(view(ground.world_from_camera, there)[0], result, 1 / FPS)
    assert bool(len(areas)) == stays


def test_depth_refutes_a_false_alarm_on_the_floor_at_once():
    image, depth = view(pose_at())
    assert marked_s(lambda t: image, (100, 132, 40, 20), 2, 4) > 0.5
    assert marked_s(lambda t: image, (100, 132, 40, 20), 2, 4, depth=checked_depth(as_stereo(depth), 180, 240)) == 0


def test_a_near_mark_does_not_leap_away_when_the_box_loses_the_legs():
    standing, ground, nearest_m = Standing(), GroundView(LENS, pose_at(), 0.0), []
    for number, height in enumerate([180, 180, 180, 100, 100, 100]):
        result = reporting(ground, (75, 0, 90, height), 2.0)
        areas = standing.update(view(pose_at(), [Person(1.0, 0, clothes=number % 3)])[0], result, 1 / FPS)
        nearest_m.append(replace(result, standing=areas).obstacles[:, 0].min())
    assert max(nearest_m) == nearest_m[0] < result.obstacles[:, 0].min() - 0.25


def marks_after_a_part_ends(part, has_depth, person_at):
    """A part of a walker is reported with them for a moment, as if it came at the robot. Each later frame's points."""
    standing, points = Standing(), []
    for number in range(16):
        person, pose = person_at(number / FPS), pose_at()
        image, depth = view(pose, [person], number)
        ground = GroundView(LENS, pose, 0.0, depth=checked_depth(depth, 180, 240) if has_depth else None)
        result = reporting(ground, tuple(np.rint(box_of(person, pose)).astype(int)), 2.0)
        if number < 3:
            (own,) = reporting(ground, part, 2.0).detections
            result = replace(result, detections=(*result.detections, replace(own, id=2, world_velocity=(-1.2, 0, 0))))
        points.append(replace(result, standing=standing.update(image, result, 1 / FPS)).obstacles)
    return points


@with_and_without_depth
def test_a_limb_that_was_tracked_by_itself_neither_walks_on_nor_stays_behind(has_depth):
    turning = marks_after_a_part_ends((108, 90, 24, 45), has_depth, lambda t: Person(3, 0, clothes=int(t > 0.25)))
    assert min(each[:, 0].min() for each in turning) > 2.2
    leaving = marks_after_a_part_ends((114, 130, 12, 7), has_depth, lambda t: Person(3, 2 * min(0.5 - t, 0)))
    assert leaving[-1][:, 1].max() < -1


def test_the_farther_of_many_who_stop_stay_marked_too():
    standing, ground = Standing(), GroundView(LENS, pose_at(), 0.0)
    for number in range(14):
        people = [Person(3 + 0.3 * i, 0.75 * i - 1.6 + 0.06 * min(number - 7, 0), clothes=i % 3) for i in range(6)]
        boxes = [tuple(np.rint(box_of(each, pose_at())).astype(int)) for each in people if number <= 7]
        found = tuple(replace(reporting(ground, box, 2.0).detections[0], id=i + 1) for i, box in enumerate(boxes))
        result = replace(reporting(ground, None, 0), detections=found)
        areas = standing.update(view(pose_at(), people, number)[0], result, 1 / FPS)
    points = replace(result, standing=areas).obstacles
    assert all(np.hypot(*(points[:, :2] - each[:2]).T).min() < 0.2 for each in people)


def test_the_memory_lasts_a_minute():
    assert marked_s(lambda t: STILL, (106, 39, 28, 96), 2, 70, step_s=1) == pytest.approx(60, abs=2)
