"""What the live simulator costs.

./run exec python -m benchmarks.simulator
"""

import time

from aprilcam.sim.live import FPS, LiveScene
from aprilcam.sim.scene import scene_of

FRAMES = 300


def measure(flawed: bool) -> None:
    print("sim:realistic" if flawed else "sim")
    scene = LiveScene(*scene_of(seed=time.time_ns()), flawed=flawed)
    started_cpu_s, started_s = time.process_time(), time.monotonic()
    missed = sum(scene.next_shot().missed for _ in range(FRAMES))
    cpu_s, wall_s = time.process_time() - started_cpu_s, time.monotonic() - started_s
    print(f"{FRAMES / wall_s:.1f} frames a second, {missed} missed")
    print(f"{1000 * cpu_s / FRAMES:.1f} ms of CPU a frame, {cpu_s / FRAMES * FPS:.0%} of a core at {FPS} fps")


if __name__ == "__main__":
    measure(flawed=False)
    measure(flawed=True)
