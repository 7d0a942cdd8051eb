"""What the daemon and `track` cost beside decoding and AprilTag 3, on ten robots in 1280x800 JPEGs.

./run exec python -m benchmarks.cost [--seconds 20] [--seed N]
"""

import argparse
import tempfile
import time
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from benchmarks import rig
from benchmarks.system import RING_FULL_S, time_peer, time_poses, time_track

SHORT_RECORDING = 300
HIGH_RATE = 120


def row(measure: str, target: str, result: str) -> None:
    print(f"| {measure} | {target} | {result} |", flush=True)


def full_memory_mb(daemon: rig.Daemon, started: float) -> float:
    time.sleep(max(0, started + RING_FULL_S - time.monotonic()))
    return sum(rig.memory_mb(daemon, "pss").values())


def classroom(folder: Path, seconds: float, seed: int) -> None:
    both = rig.film(folder, 10, (1280, 800), 2, seed)
    footage = replace(both, folders=both.folders[:1])
    detecting, decoding = time_peer(footage).values()
    row("AprilTag 3; OpenCV's grey decoding", "", f"{detecting:.1f} ms; {decoding:.2f} ms")
    with rig.scratch_daemon() as daemon:
        each = time_track(daemon, footage, folder / "recording", SHORT_RECORDING, repeats=5)
        speed = (detecting + decoding) / each
        row("`track` on 300 frames, over decoding plus AprilTag 3", "4x", f"{speed:.1f}x")
        daemon.start(*footage.arguments)
        time.sleep(RING_FULL_S)
        # The reader joins a running daemon, and its first pose counts.
        arrivals = rig.listen(daemon, footage.robots)
        rig.eventually(lambda: arrivals)
        figures = time_poses(daemon, arrivals, seconds)
        cpu, ages = figures["CPU a frame, all processes, ms"], [1e3 * (at - stamp) for stamp, at in arrivals]
        parts = ", ".join(f"{key.split()[-1]} {ms:.2f}" for key, ms in figures.items() if "of which" in key)
        row("CPU of all processes, over decoding", "1.75x", f"{cpu / decoding:.2f}x ({cpu:.2f} ms: {parts})")
        for name, target, age in (
            ("Median", "0.25", np.median(ages)),
            ("p99", "0.5", np.percentile(ages, 99)),
        ):
            row(f"{name} latency, over AprilTag 3", target, f"{age / detecting:.2f} ({age:.1f} ms)")
        one = full_memory_mb(daemon, 0)
        row("Memory as PSS, one camera", "350 MB", f"{one:.0f} MB")
    with rig.scratch_daemon() as daemon:
        daemon.start(*both.arguments)
        further = full_memory_mb(daemon, time.monotonic()) - one
        row("A further camera", "150 MB", f"{further:.0f} MB")


def high_rate(folder: Path, seconds: float, seed: int) -> None:
    footage, video = rig.film(folder, 10, (1280, 720), 1, seed, HIGH_RATE), folder / "fast.avi"
    with av.open(video, "w") as container:
        stream = container.add_stream("mjpeg", HIGH_RATE, width=1280, height=720, pix_fmt="yuvj420p")
        for index, picture in enumerate(rig.pictures_of(footage) * 10):
            packet = av.Packet(picture.read_bytes())
            packet.stream, packet.pts, packet.dts, packet.time_base = (
                stream,
                index,
                index,
                Fraction(1, HIGH_RATE),
            )
            container.mux(packet)
    with rig.scratch_daemon() as daemon:
        arrivals = rig.listen(daemon, footage.robots)
        daemon.start("--source", video, *footage.documents)
        rig.eventually(lambda: arrivals)
        figures = time_poses(daemon, arrivals, seconds, HIGH_RATE)
    rate = figures["poses a second"]
    result = f"{rate:.1f} poses a second; {max(0, 1 - rate / HIGH_RATE):.1%} dropped"
    row("720p at 120 fps", "under 1% dropped", result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--seed", type=int, default=int(time.time()) % 10_000)
    options = parser.parse_args()
    print(f"Seed {options.seed}.\n\n| measure | target | result |\n|---|---|---|")
    for part in (classroom, high_rate):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder), options.seconds, options.seed)


if __name__ == "__main__":
    main()
