"""A shoot of any kind, from a seed."""

from __future__ import annotations

import math
from typing import NamedTuple

from . import flyers, rigs, things
from .camera import Camera, Size
from .chance import Chance
from .filming import Shoot
from .places import LANE_M, Builder, travelling
from .sensor import Sensor
from .world import Route

RIGS = {"drone": 34, "hand": 24, "car": 14, "robot": 13, "mast": 8, "roaming": 9}
_SUBJECTS: dict[str, dict[str, float]] = {
    "street": {"vehicle": 7, "rider": 2, "person": 1},
    "country": {"person": 3, "athlete": 2.5, "rider": 2, "vehicle": 2, "animal": 2.5, "bird": 0.6, "oddity": 1.2},
    "water": {"boat": 4, "bird": 1.5, "athlete": 1, "animal": 0.6},
}


class Brief(NamedTuple):
    """What a shoot must have. All that is left empty is drawn at random."""

    rig: str = ""
    place: str = ""
    subject: str = ""
    subject_px: tuple[float, float] | None = None  # for a drone
    weather: str = ""
    foreground: bool = False  # close poles and trees, whose feet are out of view
    event: str = ""  # one of `flyers.EVENTS`; "oncoming", for a car; "walkers", for a robot; "held", for a drone
    filling: str = ""  # round the subject: "groups", "jam", "town", "rocks" or "blank"
    fixture: str = ""


ANYTHING = Brief()
# Scenes that are rare among random ones, and that the judge gets wrong without practice.
HARD = (
    Brief("drone", "country", "person", (14, 50), "harsh"),  # long shadows
    Brief("drone", "country", "person", (14, 50), "harsh"),
    Brief("drone", "street", "rider", (14, 50), "harsh"),
    Brief("drone", "street", "vehicle", (12, 36), "night"),  # dark bodies behind bright lamps
    Brief("drone", "street", "vehicle", (18, 50)),  # neighbours
    Brief("robot"),
    Brief("robot", "corridor"),
    Brief("robot", "street", event="walkers"),
    Brief("drone", "country", "slab", (3, 24)),
    Brief("drone", "country", subject_px=(8, 50), filling="blank"),
    Brief("mast", event="hovering"),
    Brief("roaming", foreground=True),
    Brief("drone", subject_px=(2.5, 7)),  # the smallest
    Brief("drone", subject_px=(3, 10)),
    Brief("drone", event="held"),
    Brief("car"),
    Brief("car", event="oncoming"),
    Brief("car", event="head_on"),
    Brief(event="head_on"),
    Brief(event="fast"),
    Brief(event="large"),
    Brief("hand"),
    Brief(place="water"),
    Brief("drone", "water", "bird", (12, 60)),
    Brief("hand", "water"),
    Brief("drone", "street", "vehicle", (8, 24)),
    Brief("hand", "country", filling="rocks"),
    Brief("drone", "country", "person", (14, 50), "harsh", filling="groups"),
    Brief("drone", "street", "vehicle", (14, 50), "harsh", filling="jam"),
    Brief(fixture="dirt"),
    Brief(fixture="text"),
)


def random_shoot(seed: int, size: Size, seconds: float, brief: Brief = ANYTHING) -> Shoot:
    chance = Chance(seed)
    rig, busy = brief.rig or chance.weighted(**RIGS), chance.choice((0.0, 0.5, 0.7, 0.8, 0.9, 0.9, 0.9))
    busy = busy or 0.8 * bool(brief.subject or brief.subject_px or brief.event)
    if rig == "roaming":
        camera = rigs.roaming(chance, size)
        builder = Builder(chance, camera, seconds, busy * chance.happens(0.4))
        if chance.happens(0.2 if brief.foreground else 0.6):
            builder.room()
        else:
            builder.country({"person": 2, "oddity": 1, "animal": 1})
    elif rig == "robot" and (brief.place == "corridor" or (not brief.place and chance.happens(0.15))):
        camera, builder = _indoors(chance, size, seconds, busy)
    elif rig in ("car", "robot"):
        camera, builder = _driving(chance, rig, size, seconds, busy, brief.event)
    else:
        camera, builder = _watching(chance, brief._replace(rig=rig), size, seconds, busy)
    if brief.foreground:
        builder.foreground()
    in_the_sky = brief.event in ("distant", "hovering")
    looks_up = 0.8 if in_the_sky else 0.3 if brief.event in flyers.EVENTS else 0.02
    if rig in ("drone", "hand", "mast") and chance.happens(looks_up):
        rigs.look_up(chance, camera)
    for _ in range(chance.randint(1, 5) * chance.happens(0.25 * busy)):
        flyers.passing(chance, camera, seconds, builder.world)
    if brief.event in flyers.EVENTS:
        flyers.EVENTS[brief.event](chance, camera, seconds, builder.world)
    camera.roll = chance.choice((math.pi, chance.angle())) if chance.happens(0.1) else chance.within(0.04)
    camera.barrel = chance.choice((0, 0, chance.uniform(0, 0.08), chance.uniform(0, 0.25)))
    camera.readout_s = chance.choice((0, 0.01, 0.025))
    weather = brief.weather or chance.weighted(sunny=5.5, overcast=3.3, night=2.2 if rig == "drone" else 0.7)
    sensor = Sensor.random(chance, weather == "night")
    sensor.fixture = brief.fixture or sensor.fixture
    if rig == "robot" and chance.happens(0.25):  # in dim light
        sensor.gain, sensor.veil, sensor.noise = chance.uniform(0.22, 0.5), 0.0, chance.uniform(1.5, 5.5)
    if in_the_sky and chance.happens(0.25):  # a thermal camera
        sensor.grey, sensor.negative, sensor.blur_px = True, True, chance.uniform(0.4, 1.2)
    return Shoot(builder.finished(), camera, seed, weather, sensor, rig=rig)


def _indoors(chance: Chance, size: Size, seconds: float, busy: float) -> tuple[Camera, Builder]:
    half_width_m, turn_rate = (
        chance.scale(1.1, 3.5),
        chance.within(0.3 if chance.happens(0.2) else 0.03) / max(seconds, 1),
    )
    speed = chance.uniform(0.2, 1.5) * chance.happens(0.85)
    route = Route(0, chance.within(half_width_m - 0.8), 0, -turn_rate * seconds / 2, speed, turn_rate)
    camera = rigs.wheels(chance, size, route, chance.uniform(0.25, 1.4), chance.scale(0.0002, 0.002), ahead=True)
    builder = Builder(chance, camera, seconds, busy)
    builder.corridor(half_width_m, chance.uniform(19, 40))
    builder.walkers(route, half_width_m - abs(route.y))
    return camera, builder


def _driving(chance: Chance, rig: str, size: Size, seconds: float, busy: float, event: str) -> tuple[Camera, Builder]:
    lanes, turn_rate = chance.choice((1, 1, 2)), chance.within(0.35 if chance.happens(0.25) else 0.03)
    if rig == "car":
        y = -LANE_M * chance.uniform(0.2, lanes - 0.2)
        speed = chance.uniform(1.5, 13)
        height = chance.uniform(1.1, 2)
        crowd = chance.scale(0.03, 0.3)
    else:
        y = chance.sign() * ((lanes + 0.7) * LANE_M + 1.3)
        speed = chance.uniform(0.4, 2)
        height = chance.uniform(0.4, 1.5)
        crowd = chance.scale(0.1, 0.7)
    route = Route(0, y, 0, -turn_rate * seconds / 2, speed * chance.happens(0.93), turn_rate)
    camera = rigs.wheels(chance, size, route, height, chance.scale(0.0004, 0.004), ahead=event == "walkers")
    builder = Builder(chance, camera, seconds, busy * (0.7 if rig == "car" else 1))
    builder.street(lanes, crowd, (0, y))
    for _ in range(chance.randint(0, 3) if busy else 0):  # Those ahead keep about the camera's pace, or come at it.
        body = things.MAKERS[chance.weighted(rider=2, vehicle=1.5, person=0.5) if rig == "car" else "person"](chance)
        body = body._replace(speed=min(speed * chance.uniform(0.6, 1.3), 2 * body.speed))
        ahead, heading = body.size[0] + chance.scale(2.5, 16) + 0.4 * speed, chance.choice((0, 0, 0, math.pi))
        builder.world.add_body(body, travelling(chance, body, ahead, y + chance.within(2), heading, seconds, True))
    if event == "walkers":
        builder.walkers(route, 1.8)
    for lane in range(2 * (event == "oncoming")):
        body = things.MAKERS[chance.weighted(vehicle=5, rider=1)](chance)._replace(speed=chance.uniform(3, 14))
        ahead = (speed + body.speed) * seconds * chance.uniform(0.7, 1.3) + chance.scale(5, 25)
        aside = chance.uniform(2.3, 3.8) if lane == 0 else chance.within(1)
        if lane == 0 or chance.happens(0.4):
            builder.world.add_body(body, Route(ahead + 4 * lane, y + aside, 0.02, math.pi, body.speed))
    return camera, builder


def _watching(chance: Chance, brief: Brief, size: Size, seconds: float, busy: float) -> tuple[Camera, Builder]:
    """A camera that is set up round one subject."""
    place = brief.place or chance.weighted(street=1.5 if brief.rig == "hand" else 5, country=4.5, water=1.4)
    body, lanes = things.MAKERS[brief.subject or chance.weighted(**_SUBJECTS[place])](chance), chance.randint(1, 4)
    y, heading = (-LANE_M / 2, 0.0) if place == "street" else (0.0, chance.angle())
    route = travelling(chance, body, 0, y, heading, seconds, place == "street")._replace(z=body.altitude)
    if body.cadence and chance.happens(0.12):  # It jumps.
        route = route._replace(bounce_m=body.size[2] * chance.uniform(0.1, 0.4))
    if brief.rig == "drone":
        camera = rigs.drone(chance, size, body, route, brief.subject_px, brief.event == "held")
    else:
        camera = {"hand": rigs.hand, "mast": rigs.mast}[brief.rig](chance, size, body, route)
    builder = Builder(chance, camera, seconds, busy)
    if brief.filling == "blank":
        builder.blank()
    elif place == "street":
        builder.street(lanes, chance.scale(0.02, 0.2), (0, y), brief.filling == "jam")
    elif place == "country":
        builder.country({brief.subject: 1} if brief.subject else _SUBJECTS[place])
    else:
        builder.water()
    if brief.filling == "groups":
        builder.groups(route, brief.subject)
    elif brief.filling == "town":
        builder.town((lanes + 3) * LANE_M)
    elif brief.filling == "rocks":
        builder.rocks()
    builder.world.add_body(body, route if busy else Route(0, y, 0.02, heading))
    if busy and place == "water" and body.altitude < 0.1:
        builder.wake(body, route)
        if chance.happens(0.3):  # It tows someone.
            x, y, *_ = route.state(-(body.size[0] + chance.uniform(3, 12)) / route.speed)
            builder.world.add_body(things.person(chance), route._replace(x=x, y=y + chance.within(2), cadence=0))
    elif busy and body.headlights and chance.happens(0.06):
        builder.wake(body, route, chance.shade_of((0.6, 0.66, 0.72), 0.3))
    return camera, builder
