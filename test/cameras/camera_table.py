"""A simulated table with one parked robot, and ways to show it to a daemon."""

import json
import math
import threading
import time
from array import array
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from aprilcam.msg import CameraStatus
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CompressedImage, Image

from aprilcam.cameras import jpeg
from aprilcam.sim.camera import camera_over
from aprilcam.sim.documents import plain_playfield
from aprilcam.sim.render import Renderer
from aprilcam.sim.scripts import parked
from aprilcam.sim.things import tagged_robot
from aprilcam.sim.world import World
from harness import eventually

PLAYFIELD = plain_playfield(80, 50)
ROBOT = (21.0, 12.0, 0.6)
CAMERA = camera_over(80, 50, size=(800, 560), k1=-0.15)
POSE_TOPIC = "/aprilcam/robots/apriltag_7/pose"


def world():
    return World(PLAYFIELD, [tagged_robot(7, height_cm=0, script=parked(*ROBOT))])


@cache
def pictures(camera=CAMERA):
    renderer = Renderer(world(), camera)
    return [renderer.image() for _ in range(4)]


def playfield_file(folder):
    (folder / "table.json").write_text(json.dumps(PLAYFIELD.as_data()))
    return folder / "table.json"


def error_mm(pose):
    return 10 * math.dist((100 * pose.pose.position.x, 100 * pose.pose.position.y), ROBOT[:2])


class Watcher:
    def __init__(self, daemon):
        self.poses = daemon.collect(PoseStamped, POSE_TOPIC)
        self.statuses = daemon.collect(CameraStatus, "/aprilcam/camera_status")

    def fresh_poses(self, count=5):
        start = len(self.poses) + 3
        eventually(lambda: len(self.poses) >= start + count, timeout=90)
        return self.poses[start : start + count]

    def status(self, wanted=lambda _: True):
        start = len(self.statuses)
        return eventually(lambda: list(filter(wanted, self.statuses[start:])), timeout=90)[0]


def image_message(bgr, encoding, padding=0):
    import cv2

    if encoding in ("jpeg", "png"):
        data = cv2.imencode(f".{encoding}", bgr)[1].tobytes()
        return CompressedImage(format=f"bgr8; {encoding} compressed bgr8", data=array("B", data))
    gray = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    made = {"bgr8": bgr, "rgb8": bgr[:, :, ::-1], "yuv422": np.dstack([np.full_like(gray, 128), gray])}
    rows = made.get(encoding, gray).reshape(len(bgr), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    height, width = gray.shape
    return Image(
        height=height, width=width, encoding=encoding, step=rows.shape[1], data=array("B", rows.tobytes())
    )


@contextmanager
def repeating(action, fps):
    done = threading.Event()

    def run():
        start, count = time.monotonic(), 0
        while not done.wait(start + count / fps - time.monotonic()):
            action(count)
            count += 1

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class MjpegServer(ThreadingHTTPServer):
    """A network camera: /video is multipart JPEG and /still one picture, both behind a password."""

    LOGIN = "me:hunter2"

    def __init__(self, frames, fps=30, port=0, tls=None):
        super().__init__(("127.0.0.1", port), MjpegHandler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.frames, self.fps = list(map(jpeg.encode, frames)), fps
        self.stalled = self.closed = False
        self.url = f"{'https' if tls else 'http'}://{self.LOGIN}@localhost:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.closed = True
        self.shutdown()
        self.server_close()


class MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.headers["Authorization"] != "Basic bWU6aHVudGVyMg==":
            self.begin(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})
        elif self.path == "/still":
            self.begin(200, {"Content-Type": "image/jpeg", "Content-Length": len(server.frames[0])})
            self.wfile.write(server.frames[0])
        elif self.path == "/video":
            self.begin(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
            start, count = time.monotonic(), 0
            with suppress(OSError):
                while not server.closed:
                    data = server.frames[count % len(server.frames)]
                    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
                    if not server.stalled:
                        self.wfile.write(head.encode() + data + b"\r\n")
                    count += 1
                    time.sleep(max(start + count / server.fps - time.monotonic(), 0))
        else:
            self.send_error(404)

    def begin(self, code, headers):
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        """Quiet."""
