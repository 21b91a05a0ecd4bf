"""Fills what a camera will see with a street, open country, water, a room or a corridor."""

from __future__ import annotations

import math

import numpy as np

from . import scenery, textures, things
from .camera import Camera
from .chance import Chance, Colour
from .solids import BALL, Material, Solid, patterned, plain
from .things import Body
from .world import NEVER, Route, Stage, World

LANE_M = 3.3
GROUNDS: tuple[Colour, ...] = (
    (0.2, 0.42, 0.32),
    (0.42, 0.52, 0.6),
    (0.4, 0.4, 0.4),
    (0.25, 0.33, 0.42),
    (0.6, 0.6, 0.62),
)


def travelling(chance: Chance, body: Body, x: float, y: float, heading: float, seconds: float, straight: bool) -> Route:
    """Most keep going. Some pause, stop for good, or only start during the clip."""
    stop_s = chance.uniform(0.1, 0.9) * seconds
    halts = {"no": (NEVER, NEVER), "pause": (stop_s, stop_s + chance.uniform(0.3, 3)), "start": (-9.0, 0.7 * stop_s)}
    turn_rate = 0.0 if straight else chance.within(min(body.speed / body.size[0], 1.5)) * chance.random() ** 2
    halt = halts[chance.weighted(no=8, pause=1.3, start=0.7)]
    bounce_m = 0.02 * body.size[2] * bool(body.cadence)
    return Route(x, y, 0.02, heading, body.speed, turn_rate, *halt, 0.0, bounce_m, body.cadence, chance.angle())


class Builder:
    """`busy` is the share of bodies that move."""

    def __init__(self, chance: Chance, camera: Camera, seconds: float, busy: float) -> None:
        self.world = World()
        self._chance, self._camera, self._seconds, self._busy = chance, camera, seconds, busy
        self._poses = [camera.pose(t) for t in np.linspace(0, seconds, 4)]
        self._distance = float(np.linalg.norm(camera.target(0) - camera.eye(0)))
        self._view_m = self._distance * camera.size[0] / camera.focal

    def street(self, lanes: int, crowd: float, kept_free: tuple[float, float], jammed: bool = False) -> None:
        """Along x, with `lanes` each way. Nothing is put at `kept_free`, where the camera or its subject starts."""
        chance, kerb = self._chance, (lanes + 0.7) * LANE_M
        self._ground(chance.choice(GROUNDS))
        reach, walk = min(max(2.5 * self._distance, 90), 350), chance.uniform(2, 6)
        asphalt = patterned(
            chance,
            chance.shade_of((0.38, 0.38, 0.38), 0.55),
            chance.scale(6, 60),
            chance.scale(0.06, 0.5),
            textures.NATURAL,
        )
        paving = patterned(chance, chance.near(chance.colour(0.1), 0.08), chance.scale(2, 12), chance.scale(0.1, 0.8))
        gap = chance.scale(1.5 if self._poses[0][2, 3] > 3 else 8, 60)
        dash = chance.uniform(1, 3)
        built = chance.choice((0, 0.5, 0.95, 0.95))
        leafy = chance.scale(3, 25)
        gap = chance.scale(0.3, 3) if jammed else gap
        if self._poses[0][2, 3] > 12:
            built *= chance.random()
        roads = [(0.0, 0.0)] + [(chance.uniform(-15, 35), math.pi / 2 + chance.within(0.3))] * chance.happens(0.4)
        for number, (at, heading) in enumerate(roads):
            self.world.add(
                [Solid((0, 0, 0), (900, kerb + walk, 0.004 + 0.001 * number), paving)], Route(at, heading=heading)
            )
            self.world.add([Solid((0, 0, 0), (900, kerb, 0.01 + 0.002 * number), asphalt)], Route(at, heading=heading))
            self._markings(Route(at, heading=heading), lanes, dash, reach)
            for lane in range(-lanes, lanes):
                self._traffic(at, heading, (lane + 0.5) * LANE_M, gap, reach, kept_free)
        for side in -1, 1:
            parked = chance.choice((0, 0.3, 0.85, 0.85))
            for x in self._spaced(reach, 5.2, 7.5, side * (kerb - 1)):
                if chance.happens(parked):
                    self._body(things.vehicle(chance), x, side * (kerb - 1.1), chance.choice((0, math.pi)), moves=False)
            for x in self._spaced(reach, leafy / 3, leafy, side * kerb):
                self._scenery(
                    chance.weighted(pole=4, tree=3, heap=0.5), x, side * (kerb + chance.choice((0.3, walk - 0.4)))
                )
            for x in self._spaced(reach, 11, 16, side * (kerb + walk)):
                if chance.happens(built) and abs(x - roads[-1][0]) > (kerb + 7) * (len(roads) - 1):
                    self.world.add(
                        scenery.house(chance, 14, 10), Route(x, side * (kerb + walk + 5 + chance.uniform(0, 1.5)))
                    )
                elif chance.happens(0.4):
                    self.world.add(scenery.fence(chance), Route(x, side * (kerb + walk)))
            for x in (
                self._spaced(min(reach, 55), 0.2, 2 / crowd, side * (kerb + walk / 2)) if self._view_m < 130 else []
            ):
                y, crosses = side * (kerb + chance.uniform(0.3, walk)), chance.happens(0.15)
                body = things.MAKERS[chance.weighted(person=12, rider=1, oddity=0.7)](chance)
                heading = chance.choice((0, math.pi))
                for friend in range(chance.choice((1, 1, 2, 3))):
                    companion = things.person(chance)._replace(speed=body.speed) if friend else body
                    self._body(
                        companion, x + chance.within(0.4), y - side * 0.7 * friend, heading + crosses * chance.angle()
                    )
        for x, y in self._spots(chance.randint(5, 45)):
            if abs(y) > kerb + walk + 5:
                self._scenery(chance.weighted(tree=4, house=2, heap=1, patch=3, fence=1, mound=1), x, y)

    def country(self, kinds: dict[str, float]) -> None:
        chance = self._chance
        self._ground(chance.choice(GROUNDS))
        self.world.mirror = chance.uniform(0.1, 0.35) * chance.happens(0.04)
        mix = {kind: chance.random() ** 2 for kind in ("tree", "house", "pole", "fence", "heap", "patch", "mound")}
        mix["house"] *= self._view_m > 40
        for x, y in self._spots(int(chance.scale(4, 70))):
            self._scenery(chance.weighted(**mix), x, y)
        self._skyline()
        for x, y in self._spots(int(chance.scale(1 + min(self._view_m, 40) / 12, 3 + min(self._view_m, 60) / 2.5))):
            self._body(things.MAKERS[chance.weighted(**kinds)](chance), x, y, chance.angle(), straight=False)

    def water(self) -> None:
        chance = self._chance
        colour = chance.shade_of(chance.near((0.36, 0.32, 0.16), 0.1), 0.6)
        tile_m = self._view_m * chance.scale(0.1, 1)
        waves = patterned(
            chance, colour, tile_m, chance.scale(0.15, 0.9), chance.choice((textures.NOISE, textures.STREAKS))
        )
        waves = waves._replace(
            grain=chance.choice(textures.NOISE),
            grain_strength=chance.scale(0.05, 0.6),
            ripple_m_s=chance.scale(0.15, 2),
        )
        self.world.add([Solid((0, 0, -1), (3000, 3000, 1), waves)], Route())
        self.world.mirror = chance.uniform(0.1, 0.5) * chance.happens(0.5)
        for x, y in self._spots(chance.randint(0, 10)):
            self._scenery(chance.weighted(heap=2, patch=1, pole=1, fence=1), x, y)
        self._skyline()
        for x, y in self._spots(chance.randint(0, 8)):
            body = things.MAKERS[chance.weighted(boat=3, bird=1)](chance)
            if self._body(body, x, y, chance.angle(), straight=False, moves=chance.happens(self._busy / 2)):
                self.wake(body, self.world.things[-1].route)

    def room(self) -> None:
        chance, reach = self._chance, self._chance.uniform(4, 12)
        self._ground(chance.colour(0.2))
        for side in range(4 * chance.happens(0.7)):
            wall = patterned(chance, chance.colour(0.2), chance.scale(2, 12), chance.scale(0.05, 1.3))
            self.world.add([Solid((reach, 0, 4), (0.1, reach, 4), wall)], Route(heading=side * math.pi / 2))
        spots = self._spots(chance.randint(10, 45)) + [(chance.within(reach), chance.within(reach)) for _ in range(25)]
        for x, y in spots:
            kind = chance.weighted(heap=6, table=2, pole=1, fence=0.4, tree=0.4, body=0.5)
            if kind == "heap":
                route = Route(x, y, chance.choice((0, 0, chance.uniform(0, 1.5))), chance.angle())
                self.world.add(scenery.heap(chance, chance.scale(0.15, 1.5)), route)
            elif kind == "body":
                self._body(
                    things.MAKERS[chance.weighted(person=3, oddity=1)](chance), x, y, chance.angle(), straight=False
                )
            else:
                self._scenery(kind, x, y)

    def corridor(self, half_width_m: float, length_m: float = 30.0) -> None:
        """Along x, from 8 m behind the origin, with doors and pictures, and things that stand along the walls."""
        chance, height = self._chance, self._chance.uniform(2.4, 4)
        self._ground(chance.colour(0.15))
        self.world.mirror = chance.uniform(0.05, 0.3) * chance.happens(0.3)
        wall, ceiling = (
            patterned(chance, chance.colour(0.15), chance.scale(2, 10), chance.scale(0.05, 0.9)) for _ in range(2)
        )
        shell = [
            Solid((0, side * (half_width_m + 0.1), height / 2), (length_m, 0.1, height / 2), wall) for side in (-1, 1)
        ]
        ends = [Solid((x, 0, height / 2), (0.1, half_width_m, height / 2), wall) for x in (-8, length_m)]
        # As parts of the ground they cast no shadow, and are never cleared out of the camera's way.
        self.world.things[0].solids.extend(
            [*shell, *ends, Solid((0, 0, height), (length_m, half_width_m, 0.01), ceiling)]
        )
        for x in np.arange(-6, length_m, chance.uniform(1.2, 3)).tolist():
            side, kind = chance.sign(), chance.weighted(door=3, picture=3, lamp=2, heap=1.5, person=0.4)
            face = patterned(chance, chance.colour(), chance.scale(0.7, 5), chance.scale(0.2, 1.5))
            if kind == "heap":
                self.world.add(scenery.heap(chance, chance.scale(0.3, 0.7)), Route(x, side * (half_width_m - 0.1)))
            elif kind == "person":
                self._body(things.person(chance), x, side * (half_width_m - 0.25), chance.angle(), moves=False)
            elif kind == "lamp":
                self.world.add([Solid((0, 0, height), (0.5, 0.15, 0.02), plain((1, 1, 1), glow=1))], Route(x))
            else:
                z, half = (1.0, (0.45, 0.03, 1.0)) if kind == "door" else (1.5, (chance.uniform(0.2, 0.8), 0.02, 0.4))
                self.world.add([Solid((0, 0, z), half, face)], Route(x, side * half_width_m))

    def walkers(self, robot: Route, half_width_m: float) -> None:
        """Within a few metres: those who come at the robot, go ahead of it, cross, or stop."""
        chance = self._chance
        for _ in range(chance.choice((1, 1, 2, 3, 6)) * bool(self._busy)):
            body, way = things.person(chance), chance.weighted(coming=5, going=2.5, crossing=1.5)
            heading = {"coming": math.pi, "going": 0.0, "crossing": chance.sign() * math.pi / 2}[way]
            closing = robot.speed - body.speed * math.cos(heading)
            x = chance.scale(1.2, 7) + max(closing, 0) * self._seconds * chance.uniform(0.6, 1)
            y = chance.within(half_width_m - 0.3) * chance.choice((0.2, 1, 1))
            y -= body.speed * math.sin(heading) * self._seconds / 2
            self._body(body, robot.x + x, robot.y + y, heading + chance.within(0.12), moves=True)

    def blank(self) -> None:
        """Calm water, sand or fog, with little for corners to hold."""
        chance = self._chance
        self._ground(chance.choice(GROUNDS), chance.scale(0.1, 0.4))
        for x, y in self._spots(chance.randint(0, 5)):
            self._scenery(chance.weighted(heap=1, patch=2), x, y)
        for x, y in self._spots(chance.randint(0, 5)):
            self._body(things.MAKERS[chance.weighted(vehicle=2, slab=1, boat=1)](chance), x, y, chance.angle())

    def wake(self, body: Body, route: Route, colour: Colour = (0.92, 0.92, 0.9)) -> None:
        """Foam or dust, which stays where it was thrown up, and swells."""
        chance, width = self._chance, max(body.size[1], 0.8)
        foam = patterned(chance, colour, 8 * width, 0.3, chance.choice((textures.NOISE, textures.STREAKS)))
        foam = foam._replace(grain_strength=chance.uniform(0.1, 0.5), ripple_m_s=chance.uniform(0, 0.4) * route.speed)
        spreading, length = chance.scale(0.03, 0.4), chance.uniform(1, 2.5)
        every_s, holes = max(0.6 * width / route.speed, 0.08), chance.uniform(0, 0.7)
        for born_s in np.arange(-min(30 * every_s, chance.uniform(1, 6)), self._seconds, every_s):
            x, y, _, heading, *_ = route.state(born_s)
            half = (
                width * length * chance.uniform(0.7, 1.3),
                width * chance.uniform(0.3, 0.6),
                width * chance.choice((0.02, 0.02, 0.15)),
            )
            side = chance.sign()
            puff = Solid((0, 0, 0), half, foam, BALL, holes=holes, hole_m=0.08 * width)
            drift = Route(x, y, 0, heading + side * 0.5, spreading * route.speed * chance.random(), born_s=born_s)
            self.world.add(
                [puff],
                drift._replace(
                    x=x - side * 0.3 * width * math.sin(heading), y=y + side * 0.3 * width * math.cos(heading)
                ),
            )

    def foreground(self) -> None:
        chance = self._chance
        for _ in range(chance.randint(2, 6)):
            x, y, *_ = chance.choice(self._poses) @ (
                np.array([chance.within(0.6), 0, 1, 0]) * chance.scale(1, 5) + (0, 0, 0, 1)
            )
            self._scenery(chance.weighted(tree=3, pole=2, fence=0.5), x, y)

    def rocks(self) -> None:
        """So near that they fill a lower corner of the picture."""
        chance, (width, height), side = self._chance, self._camera.size, self._chance.sign()
        for _ in range(chance.randint(2, 6)):
            ray = np.array([side * chance.uniform(0.15, 0.55) * width, chance.uniform(0.3, 0.6) * height, 0, 0])
            away_m = self._distance * chance.uniform(0.2, 0.7)
            x, y, z, _ = self._poses[1] @ (ray * away_m / self._camera.focal + (0, 0, away_m, 1))
            size = away_m * width / self._camera.focal * chance.uniform(0.15, 0.35)
            solids = scenery.mound(chance, size) if chance.happens(0.5) else scenery.heap(chance, size)
            self.world.add(solids, Route(x, y, z, chance.angle()))

    def town(self, clear_m: float) -> None:
        """Houses and trees as far as the eye sees, but for a strip along x."""
        chance = self._chance
        for x, y in self._spots(chance.randint(60, 200)):
            if abs(y) > clear_m:
                self._scenery(chance.weighted(house=3, tree=2, heap=1, pole=0.5), x, y)

    def groups(self, route: Route, kind: str) -> None:
        """Companions for what takes `route`, and other groups, who go side by side or one behind the other."""
        chance = self._chance
        others = (route._replace(x=x, y=y, heading=chance.angle()) for x, y in self._spots(chance.randint(0, 4)))
        for leader in [route, *others]:
            x, y = leader.x, leader.y
            for _ in range(chance.randint(1, 4)):
                body, bearing = things.MAKERS[kind](chance), chance.angle()
                apart_m = body.size[0] * chance.uniform(1.1, 3.5)
                x, y = x + apart_m * math.cos(bearing), y + apart_m * math.sin(bearing)
                own = {"speed": leader.speed * chance.uniform(0.92, 1.08), "phase": chance.angle()}
                self.world.add_body(body, leader._replace(x=x, y=y, cadence=body.cadence, **own))

    def finished(self) -> World:
        """Without what the camera would run into, or what would fill its view."""
        stage, clear = Stage(self.world.things), np.ones(len(self.world.things), bool)
        for t in np.linspace(0, self._seconds, 6):
            posed, eye = stage.at(t), self._camera.eye(t)
            large = np.sort(posed.halves)[:, 1] > 0.03 * self._view_m
            for share in 0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0:
                point = eye + share * (self._camera.target(t) - eye)
                outside = np.abs(np.einsum("nij,ni->nj", posed.axes, point - posed.middles)) - posed.halves
                hit = (outside.max(axis=1) < 0.35) & (large | (share == 0)) & (posed.halves[:, 2] > 0.02)
                clear[stage.owners[hit & ((share == 0) | (stage.routes.speed[stage.owners] == 0))]] = False
        clear[0] = True
        return World([thing for thing, kept in zip(self.world.things, clear, strict=True) if kept], self.world.mirror)

    def _ground(self, colour: Colour, texture: float = 1.0) -> None:
        chance = self._chance
        tile_m, contrast = self._view_m * chance.scale(0.3, 3), texture * chance.scale(0.1, 1)
        material = patterned(
            chance, chance.shade_of(colour, 0.4), tile_m, contrast, chance.choice((textures.NATURAL, textures.ANY))
        )
        material = material._replace(
            grain_tile_m=self._view_m * chance.scale(0.15, 1), grain_strength=texture * chance.scale(0.04, 0.6)
        )
        self.world.add([Solid((0, 0, -1), (3000, 3000, 1), material)], Route())

    def _skyline(self) -> None:
        chance, (x, y, _), ahead = self._chance, self._poses[0][:3, 3], self._poses[0][:2, 2]
        kind, far = chance.weighted(tree=3, house=2, fence=1, heap=1), self._distance * chance.scale(1.3, 6) + 4
        for _ in range(chance.choice((0, 6, 20, 30))):
            bearing = math.atan2(ahead[1], ahead[0]) + chance.within(self._view_m / self._distance)
            away = far * chance.uniform(1, 1.7)
            self._scenery(
                kind if chance.happens(0.7) else "tree", x + away * math.cos(bearing), y + away * math.sin(bearing)
            )

    def _markings(self, road: Route, lanes: int, dash: float, reach: float) -> None:
        chance, width = self._chance, self._chance.uniform(0.06, 0.12)
        paint: Material = plain(
            chance.shade_of(chance.choice(((0.8, 0.8, 0.8), (0.8, 0.8, 0.8), (0.3, 0.7, 0.8))), 0.25)
        )
        lines = [Solid((0, side * lanes * LANE_M, 0), (900, width, 0.016), paint) for side in (-1, 1)]
        for lane in range(1 - lanes, lanes) if chance.happens(0.8) else []:
            lines += [
                Solid((x, lane * LANE_M, 0), (dash, width, 0.016), paint) for x in np.arange(-reach, reach, 5 * dash)
            ]
        for x in [chance.uniform(-20, 40) for _ in range(chance.randint(0, 2))]:
            lines += [Solid((x, y, 0), (2, 0.25, 0.017), paint) for y in np.arange(-lanes * LANE_M, lanes * LANE_M)]
        self.world.add(lines, road)

    def _traffic(
        self, at: float, road: float, y: float, gap: float, reach: float, kept_free: tuple[float, float]
    ) -> None:
        """One lane. It flows at about one speed, or waits."""
        chance, along = self._chance, -reach
        flows, speed = chance.happens(self._busy), chance.scale(1.5, 20)
        while (along := along + 2.4 + gap * chance.scale(0.3, 3)) < reach:
            place = at + along * math.cos(road) - y * math.sin(road), along * math.sin(road) + y * math.cos(road)
            if self._in_view(*place, 6 + speed * self._seconds * flows) and math.dist(place, kept_free) > 7:
                body = things.MAKERS[chance.weighted(vehicle=6, rider=1)](chance)._replace(
                    speed=speed * chance.uniform(0.92, 1.08)
                )
                self._body(body, place[0], place[1] + chance.within(0.4), road + math.pi * (y > 0), moves=flows)
                along += body.size[0] - 2
            along += 2.4

    def _body(
        self, body: Body, x: float, y: float, heading: float, straight: bool = True, moves: bool | None = None
    ) -> bool:
        chance = self._chance
        if moves if moves is not None else chance.happens(self._busy):
            route = travelling(chance, body, x, y, heading, self._seconds, straight)
            self.world.add_body(body, route._replace(z=body.altitude))
            return True
        self.world.add_body(body, Route(x, y, 0.02, heading, phase=chance.angle()))
        return False

    def _scenery(self, kind: str, x: float, y: float) -> None:
        chance = self._chance
        scaled = {"patch": scenery.patch, "mound": scenery.mound}
        solids = scaled[kind](chance, 0.2 * self._view_m) if kind in scaled else scenery.MAKERS[kind](chance)
        sways = any(solid.hip.swing for solid in solids)
        self.world.add(solids, Route(x, y, heading=chance.angle(), cadence=chance.uniform(0.3, 1.2) * sways))

    def _in_view(self, x: float, y: float, margin_m: float) -> bool:
        reach_u, reach_v = (0.65 * side / self._camera.focal for side in self._camera.size)
        for pose in self._poses:
            right, down, ahead = ((x, y, 0) - pose[:3, 3]) @ pose[:3, :3]
            if abs(right) < reach_u * ahead + margin_m and abs(down) < reach_v * ahead + margin_m:
                return True
        return False

    def _spaced(self, reach: float, closest: float, farthest: float, y: float) -> list[float]:
        places, x = [], -reach
        while (x := x + self._chance.uniform(closest, farthest)) < reach:
            places += [x] * self._in_view(x, y, 8)
        return places

    def _spots(self, count: int) -> list[tuple[float, float]]:
        """Places on the ground, spread evenly over the pictures."""
        chance, (width, height), spots = self._chance, self._camera.size, []
        for _ in range(count):
            pose = chance.choice(self._poses)
            ray = (
                pose[:3, :3]
                @ (chance.within(0.6 * width), chance.within(0.6 * height), self._camera.focal)
                / self._camera.focal
            )
            away = min(pose[2, 3] / max(-ray[2], 1e-6), self._distance * chance.scale(1.2, 6))
            spots.append((pose[0, 3] + away * ray[0], pose[1, 3] + away * ray[1]))
        return spots
