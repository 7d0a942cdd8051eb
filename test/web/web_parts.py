"""Gateways of a test's own, and plain ways to talk to them."""

import http.client
import json
import select
import subprocess
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

from websockets.sync.client import connect

OPERATOR, VIEWER = "operator/token+0123456789==", "viewer-token-0123456789"
TOKENS = {"APRILCAM_WEB_TOKEN": OPERATOR, "APRILCAM_WEB_VIEWER_TOKEN": VIEWER}


@contextmanager
def running(command, env):
    """Its `first_line` is of stdout and stderr together; `rest` is set when it has ended."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "bufsize": 0}
    with subprocess.Popen([sys.executable, *map(str, command)], env=env, **pipes) as process:
        try:
            assert select.select([process.stdout], [], [], 60)[0], "it printed nothing"
            process.first_line = process.stdout.readline().decode().strip()
            yield process
        finally:
            process.terminate()
            process.rest = process.communicate(timeout=30)[0].decode()


def gateway_process(env, **options):
    parameters = [
        word for name, value in ({"web_port": 0} | options).items() for word in ("-p", f"{name}:={value}")
    ]
    return running(
        ["-m", "aprilcam.web", "--ros-args", *parameters],
        env | {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}"},
    )


def view_process(daemon, **env):
    return running(["-m", "aprilcam", "view", "--port", "0"], daemon.env | env)


def fetch(address, path, *, token=None, body=None, **headers):
    """The path goes out exactly as it is written."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if body is not None:
        headers.setdefault("Content-Type", "application/json")
        body = body if isinstance(body, str) else json.dumps(body)
    with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        content = response.read()
    return SimpleNamespace(
        status=response.status, headers=response.headers, content=content, text=content.decode("latin-1")
    )


def feed(address, path, **options):
    return connect(f"ws://{urlsplit(address).netloc}/ws/{path}", open_timeout=60, proxy=None, **options)


def receive(socket):
    message = socket.recv(timeout=60)
    return message if isinstance(message, bytes) else json.loads(message)
