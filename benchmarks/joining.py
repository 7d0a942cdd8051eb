"""How late poses are while readers join. Needs root, for a network namespace.

./run exec python -m benchmarks.joining [FAST_DDS_PROFILE]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from aprilcam.bringup.network import PROFILE_VARIABLES
from support.hosts import Network, Reader, picture_of, table_in

POSE = "robots/apriltag_7/pose"
JOINERS = 12


def report(label: str, heard: list[tuple[float, float]]) -> None:
    ages_ms = [1e3 * (arrival - stamp) for stamp, arrival in heard]
    median, high, worst = np.percentile(ages_ms, [50, 99, 100])
    print(f"{label}: median {median:.1f} ms, 99% {high:.1f} ms, worst {worst:.1f} ms, of {len(heard)}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Network(folder := Path(name)) as network:
        host = network.add("field")
        # Only `lan` takes a profile of the user's own.
        own = dict.fromkeys(PROFILE_VARIABLES, sys.argv[1]) if sys.argv[1:] else {}
        scene = ("--source", picture_of(7, folder), "--playfield", table_in(folder))
        host.start_daemon(*scene, "--no-web", "--network", "lan" if own else "local", **own)
        steady = Reader(host, POSE)
        steady.await_more(POSE, 210)
        report("a reader alone", steady.heard[POSE][30:])
        alone, first_poses = len(steady.heard[POSE]), []
        for _ in range(JOINERS):
            joiner = Reader(host, POSE)
            joiner.await_more(POSE, 5)
            first_poses.append(joiner.heard[POSE][0])
            joiner.process.kill()
        report("that reader while others join", steady.heard[POSE][alone:])
        report("a joiner's first pose", first_poses)


if __name__ == "__main__":
    main()
