"""A real daemon playing a filmed scene, and a robot listening to it from this process."""

import contextlib
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
from geometry_msgs.msg import PoseStamped

from aprilcam.ros.convert import to_seconds
from aprilcam.sim.imaging import Imaging
from aprilcam.sim.render import Renderer
from harness import Daemon, eventually
from support import scenes

FILMED_FRAMES = 60


@dataclass(frozen=True)
class Footage:
    folders: list[Path]
    documents: list[str]  # the arguments that name the playfield, the robots and the height
    robots: list[str]

    @property
    def arguments(self) -> list[str]:
        return [*(word for folder in self.folders for word in ("--source", str(folder))), *self.documents]


def film(
    folder: Path, robots: int, size: tuple[int, int], cameras: int, seed: int, fps: float = scenes.FPS
) -> Footage:
    """In colour, as a webcam's JPEG is; and forwards then backwards, so that the loop has no cut."""
    imaging = Imaging()
    first = (
        scenes.swarm(seed, imaging, robots) if robots > 20 else scenes.classroom(seed, imaging, size, robots)
    )
    world, folders = first.world, [folder / f"camera-{index}" for index in range(cameras)]
    scale = size[0] / first.camera.width
    camera = replace(first.camera, width=size[0], height=size[1], focal_px=first.camera.focal_px * scale)
    renderers = [
        Renderer(world, camera.bumped((index, 0, 0)), imaging, seed=seed + index, photo=scenes.table_photo())
        for index in range(cameras)
    ]
    for index in range(FILMED_FRAMES):
        world.advance_to(index / fps)
        for renderer, frames in zip(renderers, folders, strict=True):
            frames.mkdir(parents=True, exist_ok=True)
            for place in (index, 2 * FILMED_FRAMES - 1 - index):
                (frames / f"{place}.jpg").write_bytes(renderer.jpeg())
    documents = ["--camera-height-cm", str(camera.position[2])]
    for name, document in (("playfield", world.playfield), ("robots", world.robots_document())):
        (folder / f"{name}.json").write_text(json.dumps(document.as_data()))
        documents += [f"--{name}", str(folder / f"{name}.json")]
    return Footage(folders, documents, list(world.states()))


def pictures_of(footage: Footage) -> list[Path]:
    return sorted(footage.folders[0].iterdir(), key=lambda path: int(path.stem))


@contextlib.contextmanager
def scratch_daemon() -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Daemon(Path(folder))) as daemon:
        yield daemon


def listen(daemon: Daemon, robots: list[str]) -> list[tuple[float, float]]:
    """(stamp, arrival) of one robot's poses. The others have readers too, so that their poses are sent, but
    these are never spun: real ones would use the robots' own processors."""
    import rclpy

    arrivals: list[tuple[float, float]] = []
    idle = rclpy.create_node("other_robots", context=daemon.node.context)
    daemon.node.other_robots = idle
    timed = robots[len(robots) // 2]
    for robot in robots:
        (daemon.node if robot == timed else idle).create_subscription(
            PoseStamped,
            f"/aprilcam/robots/{robot}/pose",
            lambda pose: arrivals.append((to_seconds(pose.header.stamp), time.time())),
            5,
        )
    return arrivals


def processes(daemon: Daemon) -> dict[str, psutil.Process]:
    children = {name: psutil.Process(pid) for name, pid in daemon.pids().items() if pid}
    return children | {"supervisor": next(iter(children.values())).parent()}


def cpu_seconds(daemon: Daemon) -> dict[str, float]:
    """From the scheduler's own count, which is finer than the 10 ms ticks that psutil reads."""
    return {
        name: sum(
            int(task.read_text().split()[0]) for task in Path(f"/proc/{each.pid}").glob("task/*/schedstat")
        )
        / 1e9
        for name, each in processes(daemon).items()
    }


def memory_mb(daemon: Daemon, kind: str = "rss") -> dict[str, float]:
    return {name: getattr(each.memory_full_info(), kind) / 1e6 for name, each in processes(daemon).items()}


__all__ = ["Daemon", "Footage", "cpu_seconds", "eventually", "film", "listen", "memory_mb", "scratch_daemon"]
