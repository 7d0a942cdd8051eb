"""What the live simulator costs.

./run exec python -m benchmarks.simulator
"""

import time

from aprilcam.sim.live import FPS, LiveScene
from aprilcam.sim.scene import scene_of

FRAMES = 300


def main() -> None:
    scene = LiveScene(*scene_of(seed=time.time_ns()))
    started_cpu_s, started_s = time.process_time(), time.monotonic()
    missed = sum(scene.next_shot().missed for _ in range(FRAMES))
    cpu_s, wall_s = time.process_time() - started_cpu_s, time.monotonic() - started_s
    print(f"{FRAMES / wall_s:.1f} frames a second, {missed} missed")
    print(f"{1000 * cpu_s / FRAMES:.1f} ms of CPU a frame, {cpu_s / FRAMES * FPS:.0%} of a core at {FPS} fps")


if __name__ == "__main__":
    main()
