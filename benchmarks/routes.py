"""How long planning takes among 100 robots, and whether an agent gets a robot to a dot without contact.

    ./run exec python -m benchmarks.routes [planning] [driving] [--seed N] [--runs 50] [--tables 4]

For driving, a real daemon, `aprilcam follow` and `aprilcam mcp` run as processes. This one is the camera and
the robots: it sends true corners with noise, and moves the driven robot by its `cmd_vel`. Robots drive in
real time, so the runs are shared among several tables, each with its own camera, robots and follower.
"""

import argparse
import cmath
import math
import subprocess
import sys
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
import shapely
from geometry_msgs.msg import Twist
from rclpy.node import Node

from aprilcam import msg
from aprilcam.field.places.scene import Scene
from aprilcam.field.places.sightings import Sightings
from aprilcam.field.routes.routing import plan_route
from aprilcam.model.documents import Playfield, Robots
from aprilcam.model.robot_states import RobotStates
from aprilcam.ros.convert import to_message
from aprilcam.ros.packed import pack_detections
from aprilcam.sim.documents import default_playfield, plain_playfield
from aprilcam.sim.scene import DEFAULT_CAMERA
from aprilcam.sim.things import Pose, tagged_robot
from aprilcam.sim.truth import true_detections
from aprilcam.sim.world import World
from benchmarks.rig import Daemon, eventually, scratch_daemon
from support.mcp_agent import Agent

FPS = 30
BODY_CM = 5.5  # the true radius, which the daemon is not told
PARKED = 4
COMMAND_DELAY_S, MOTOR_LAG_S = 0.06, 0.08
DOTS = {f"{dot.color} dot": complex(dot.x, dot.y) for dot in default_playfield().dots}


def scattered(
    count: int, size_cm: tuple[float, float], apart_cm: float, rng: np.random.Generator
) -> np.ndarray:
    places = np.empty((0, 2))
    while len(places) < count:
        place = rng.uniform(-0.5, 0.5, 2) * np.subtract(size_cm, apart_cm)
        if np.hypot(*(places - place).T).min(initial=np.inf) > apart_cm:
            places = np.vstack([places, place])
    return places


def planning(seed: int, runs: int) -> None:
    print("| field cm | routes found | median ms | worst ms (target 50) |\n|---|---|---|---|")
    for size in ((600, 400), (400, 300), (350, 250)):
        document = plain_playfield().as_data()
        field = Playfield.parse(document | {"playfield": {"width_cm": size[0], "height_cm": size[1]}})
        names, times, found = [f"apriltag_{number}" for number in range(2, 102)], [], 0
        for run in range(runs):
            places = scattered(101, size, 17, np.random.default_rng([seed, run]))
            places = places[np.argsort(places.sum(1))]  # from one corner to the opposite one
            zeros, sightings = np.zeros(100), Sightings(lambda: 0.0)
            states = RobotStates(0, names, places[:-1], zeros, np.zeros((100, 2)), zeros, zeros, zeros, [])
            sightings.add(field.name, states)
            started = time.thread_time()
            found += plan_route(
                Scene(field, Robots(), [], sightings), names[0], places[-1].tolist(), []
            ).found
            times.append(1000 * (time.thread_time() - started))
        print(f"| {size[0]} x {size[1]} | {found} of {runs} | {np.median(times):.1f} | {max(times):.1f} |")


class Table:
    """The first robot obeys late, slowly and a little crookedly. The others stand where they are put."""

    def __init__(self, index: int) -> None:
        self.playfield, self.camera, self.robot = f"table-{index}", f"cam-{index}", 7 + 10 * index
        self.poses = [Pose(-40 + 20 * row, 15) for row in range(1 + PARKED)]
        self.trail: list[complex] = []
        self.gain, self.drift_rad_cm, self.running = 1.0, 0.0, True
        scripts = [lambda _, row=row: self.poses[row] for row in range(1 + PARKED)]
        robots = [
            tagged_robot(self.robot + row, radius_cm=BODY_CM, script=each) for row, each in enumerate(scripts)
        ]
        self.world = World(default_playfield(), robots)
        self._commands = deque([(0.0, 0.0, 0.0)], maxlen=30)

    def run(self, node: Node) -> None:
        camera, rng, twist = DEFAULT_CAMERA, np.random.default_rng(0), np.zeros(2)
        node.create_subscription(Twist, f"robots/apriltag_{self.robot}/cmd_vel", self._hear, 1)
        statuses = node.create_publisher(msg.CameraStatus, "camera_status", 10)
        frames = node.create_publisher(msg.PackedDetections, "packed_detections", 10)
        status = {"name": self.camera, "host": "here", "instance": "1", "source": "table", "state": "ok"}
        status |= {"width": camera.width, "height": camera.height, "fps": FPS, "age_s": 0}
        index, stamp = 0, time.time()
        while self.running:
            time.sleep(max(0, stamp + 1 / FPS - time.time()))
            before, stamp, index = stamp, time.time(), index + 1
            due = [each for each in list(self._commands) if each[0] < stamp - COMMAND_DELAY_S][-1]
            wanted = np.array(due[1:]) * self.gain * (stamp - due[0] < 0.5)
            twist += (wanted - twist) * (1 - math.exp((before - stamp) / MOTOR_LAG_S))
            self.poses[0] = self.poses[0].driven(
                twist[0], twist[1] + self.drift_rad_cm * twist[0], stamp - before
            )
            self.trail.append(complex(*self.poses[0][:2]))
            if index % 15 == 1:
                statuses.publish(to_message(msg.CameraStatus, status | {"frames": index}))
            self.world.advance_to(index / FPS)
            detections = true_detections(self.world, camera, 0.05, rng)
            frames.publish(
                pack_detections(self.camera, detections, stamp, index, (camera.width, camera.height))
            )

    def set_up(self, daemon: Daemon) -> None:
        client, above = daemon.client, {"height_cm": DEFAULT_CAMERA.position[2]}
        client.set_playfield(self.world.playfield.as_data() | {"name": self.playfield})
        for mount in self.world.robots_document().robots:
            client.register_tag(*mount.tag, mount_z=mount.mount_z, size_cm=mount.size_cm)
        eventually(lambda: client.get_tags(self.camera))
        client.set_camera_config({"name": self.camera, "playfield": self.playfield, "camera_position": above})
        eventually(
            lambda: sum(robot.seen for robot in client.list_robots(self.playfield)) > PARKED, timeout=90
        )

    def _hear(self, command: Twist) -> None:
        self._commands.append((time.time(), 100 * command.linear.x, command.angular.z))


def arrange(rng: np.random.Generator) -> tuple[str, list[Pose], shapely.Polygon]:
    """A dot, the robots and a keep-out zone. The zone and a robot lie across the straight way to the dot."""
    table = shapely.box(-52, -32, 52, 32)
    while True:
        dot = str(rng.choice(list(DOTS)))
        goal, start = DOTS[dot], complex(*rng.uniform((-50, -30), (50, 30)))
        first, second = (start + (goal - start) * share for share in rng.permutation([0.33, 0.67]))
        parked = [first + complex(*rng.normal(0, 2, 2))]
        parked += [complex(*rng.uniform((-50, -30), (50, 30))) for _ in range(PARKED - 1)]
        corners = [second + cmath.rect(rng.uniform(4, 9), turn * math.tau / 5) for turn in range(5)]
        zone, bodies = (
            shapely.Polygon([(z.real, z.imag) for z in corners]),
            [(z.real, z.imag) for z in parked],
        )
        blocked = shapely.union(shapely.MultiPoint(bodies).buffer(15), zone.buffer(8.5))
        ends = shapely.MultiPoint([(z.real, z.imag) for z in (start, goal)])
        apart = all(abs(a - b) > 12 for index, a in enumerate(parked) for b in parked[:index])
        if (
            apart
            and abs(goal - start) < 75
            and any(part.contains(ends) for part in shapely.get_parts(table - blocked))
        ):
            return dot, [Pose(z.real, z.imag, rng.uniform(-3, 3)) for z in (start, *parked)], zone


def place(table: Table, agent: Agent, poses: list[Pose]) -> None:
    table.poses[:] = poses

    def settled() -> bool:
        robots = {robot["name"]: robot for robot in agent.call("list_robots", playfield=table.playfield)}
        seen = [robots[robot.name] for robot in table.world.robots]
        return all(
            it["seen"] and not it["speed"] and math.dist(it["world"].values(), pose[:2]) < 0.5
            for it, pose in zip(seen, poses, strict=True)
        )

    eventually(settled, every=0.1)


def drive(table: Table, agent: Agent, rng: np.random.Generator) -> tuple[bool, float, float, float]:
    """Whether it arrived; the least gaps to a robot and to the zone; how far from the dot it stopped."""
    dot, poses, zone = arrange(rng)
    table.gain, table.drift_rad_cm = rng.uniform(0.85, 1.15), rng.uniform(-0.005, 0.005)
    place(table, agent, poses)
    ask = partial(agent.call, playfield=table.playfield)
    ask("draw_polygon", layer="plan", id="keep-out", points=zone.exterior.coords[:-1])
    table.trail = []
    route = ask("plan_route", robot=table.robot, to=dot)
    waited = ask(
        "wait_until", robot=table.robot, condition="arrived", target=dot, timeout_s=30 * route["found"]
    )
    ask("wait_until", robot=table.robot, condition="stopped")
    trail = shapely.LineString([(at.real, at.imag) for at in table.trail])
    if not waited["met"]:
        print(route["reason"], waited["reason"], file=sys.stderr)
    to_robot = trail.distance(shapely.MultiPoint([pose[:2] for pose in poses[1:]])) - 2 * BODY_CM
    miss = abs(table.trail[-1] - DOTS[dot])
    ask("clear_layer")
    return waited["met"], to_robot, trail.distance(zone) - BODY_CM, miss


def driving(seed: int, runs: int, table_count: int) -> None:
    tables, seeds = [Table(index) for index in range(table_count)], iter(range(runs))
    with scratch_daemon() as daemon, ExitStack() as stack:
        daemon.start("--role", "field", "--no-web")
        for table in tables:
            camera = threading.Thread(target=table.run, args=(daemon.node,))
            camera.start()
            stack.callback(camera.join)
            stack.callback(setattr, table, "running", False)
            table.set_up(daemon)
            command = [
                sys.executable,
                "-m",
                "aprilcam",
                "follow",
                str(table.robot),
                "--playfield",
                table.playfield,
            ]
            follower = stack.enter_context(
                subprocess.Popen(command, env=daemon.env, stdout=subprocess.DEVNULL)
            )
            stack.callback(follower.terminate)
        agent = stack.enter_context(Agent("-d", daemon.target))

        def take_turns(table: Table) -> list[tuple[bool, float, float, float]]:
            return [drive(table, agent, np.random.default_rng([seed, run])) for run in seeds]

        with ThreadPoolExecutor(table_count) as pool:
            rows = np.array([row for some in pool.map(take_turns, tables) for row in some])
        ring = [Pose(30 + 16 * math.cos(turn), 25 + 16 * math.sin(turn)) for turn in (3.0, 4.1, 5.2, 6.3)]
        place(tables[0], agent, [Pose(-30, -10), *ring])
        print(
            "Unreachable:", agent.call("plan_route", robot="7", to="red dot", playfield="table-0")["reason"]
        )
    arrived, to_robot, to_zone, miss = rows.T
    touched = (to_robot <= 0) | (to_zone <= 0)
    print(
        f"Arrived on {arrived.sum():.0f} of {runs}, with contact on {touched.sum()}. Target: all, with none."
    )
    print(f"Least gap {to_robot.min():.1f} cm to a robot and {to_zone.min():.1f} cm to the zone.")
    print(f"At rest it was at most {miss.max():.2f} cm from the dot.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["planning", "driving"])
    parser.add_argument("--seed", type=int, default=time.time_ns() % 1_000_000)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--tables", type=int, default=4)
    options = parser.parse_args()
    print(f"seed {options.seed}")
    parts = {"planning": planning, "driving": partial(driving, table_count=options.tables)}
    for part in options.parts:
        parts[part](options.seed, options.runs)


if __name__ == "__main__":
    main()
