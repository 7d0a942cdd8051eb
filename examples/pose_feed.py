"""A robot without ROS reads its own pose from AprilCam. This needs only `pip install websockets`.

python pose_feed.py apriltag_7
APRILCAM_WEB_VIEWER_TOKEN=... python pose_feed.py apriltag_7 --gateway ws://field-pc.local:8765
"""

import argparse
import contextlib
import json
import math
import os
import sys
import time
from collections.abc import Iterator
from urllib.parse import urlencode

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect


def poses(gateway: str, robot: str, token: str | None = None) -> Iterator[dict | None]:
    """The robot's newest pose each time round the loop, or None while there is none to trust."""
    address = f"{gateway}/ws/poses?{urlencode({'robot': robot, 'paced': 1})}"
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    while True:
        try:
            with connect(address, additional_headers=headers) as feed:
                while True:
                    message = json.loads(feed.recv(timeout=5))
                    if "error" in message:
                        print(message["message"], file=sys.stderr)
                    yield next(iter(message.get("robots", [])), None)
                    feed.send("next")  # Asking only now means that a slow loop never gets an old pose.
        except InvalidStatus as refusal:
            sys.exit(f"The gateway refused: {refusal.response.body.decode()}")
        except (OSError, WebSocketException) as error:
            print(f"No connection ({error}); trying again.", file=sys.stderr)
            yield None
            time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Print one robot's pose.")
    parser.add_argument("robot", help="its name, such as apriltag_7")
    parser.add_argument("--gateway", default="ws://127.0.0.1:8765")
    arguments = parser.parse_args()
    for pose in poses(arguments.gateway, arguments.robot, os.environ.get("APRILCAM_WEB_VIEWER_TOKEN")):
        if pose is None:
            print("not seen: stop the motors", flush=True)
        else:
            facing = math.degrees(pose["yaw_rad"])
            print(f"x {pose['x']:.1f} cm, y {pose['y']:.1f} cm, facing {facing:.0f} degrees", flush=True)
        time.sleep(0.1)  # Steer here.


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
