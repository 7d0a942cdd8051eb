"""The gateway: how quick each way in is, and what viewers cost the poses.

./run exec python benchmarks/gateway.py [--seconds 20]
"""

import argparse
import asyncio
import contextlib
import json
import multiprocessing
import shutil
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import mcp
import numpy as np
import psutil
from websockets.asyncio.client import connect

from benchmarks import TESTS
from harness import Daemon, eventually

PAGE_FEEDS = ["status?", "field?", "journal?", "poses?", "annotations?", "picture?view=top&"]
VIEWERS = 10
CALLS = 30

# Resolves once the drawing is in the page and the frame that holds it has been drawn.
WATCH_FOR_DRAWING = """(id) => { window.drawnAt = new Promise((resolve) => {
  const watcher = new MutationObserver(() => {
    if (!document.querySelector(`.drawing[data-id="${id}"]`)) return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
  });
  watcher.observe(document.getElementById("drawings"), { childList: true });
}); }"""


def time_gateway(address: str, seconds: float = 5.0, camera: str = "field-cam") -> dict[str, float]:
    """Against a tokenless gateway on this machine, with a calibrated camera on the wall clock."""
    return asyncio.run(_time_gateway(address, seconds, camera))


async def _time_gateway(address, seconds, camera):
    figures = {"page_ms": await _median_ms(lambda: asyncio.to_thread(_get, address))}
    poses = [(at, json.loads(text)) for at, text in await _listen(address, "poses", seconds)]
    ages_ms = [1000 * (at - message["timestamp"]) for at, message in poses if "robots" in message]
    figures["pose_feed_hz"] = len(ages_ms) / seconds
    figures["pose_feed_age_ms"], figures["pose_feed_age_p99_ms"] = np.percentile(ages_ms, [50, 99]).tolist()
    for view in ("raw", "top"):
        pictures = await _listen(address, f"picture?camera={camera}&view={view}", seconds)
        figures[f"{view}_picture_hz"] = sum(isinstance(picture, bytes) for _, picture in pictures) / seconds
    async with mcp.Client(f"{address}mcp") as agent:

        async def get_tags():
            assert not (await agent.call_tool("get_tags", {"camera": camera})).is_error

        figures["mcp_get_tags_ms"] = await _median_ms(get_tags)
    return figures


def _get(address):
    with urllib.request.urlopen(address) as response:
        return response.read()


def _feed(address, path, **options):
    return connect(f"{address.replace('http', 'ws', 1)}ws/{path}", max_size=None, **options)


async def _median_ms(action):
    took = []
    for _ in range(CALLS):
        started = time.perf_counter()
        await action()
        took.append(time.perf_counter() - started)
    return 1000 * float(np.median(took))


async def _listen(address, path, seconds):
    async with _feed(address, path) as feed:
        await feed.recv()
        received, end = [], time.time() + seconds
        while time.time() < end:
            message = await feed.recv()
            received.append((time.time(), message))
        return received[:-1]


def _watch(address, with_a_stuck_one, ready):
    """Each viewer holds the feeds that the page holds. Real browsers would be on other machines."""

    async def follow(feed):
        async for _ in feed:
            await feed.send("next")

    async def watch():
        feeds = [await _feed(address, f"{path}paced=1") for path in PAGE_FEEDS * VIEWERS]
        stuck = [await _feed(address, "picture?view=raw", max_queue=1) for _ in range(with_a_stuck_one)]
        for feed in feeds + stuck:
            await feed.recv()
            await feed.send("next")
        ready.set()
        await asyncio.gather(*map(follow, feeds))

    asyncio.run(watch())


@contextlib.contextmanager
def viewers(address, with_a_stuck_one=False):
    processes = multiprocessing.get_context("spawn")
    ready = processes.Event()
    crowd = processes.Process(target=_watch, args=(address, with_a_stuck_one, ready))
    crowd.start()
    try:
        assert ready.wait(60)
        yield
    finally:
        crowd.terminate()
        crowd.join()


def print_load(title, daemon, seconds):
    from geometry_msgs.msg import PoseStamped

    from aprilcam.ros.convert import to_seconds

    ages_ms = []
    cancel = daemon.client.subscribe(
        PoseStamped,
        "/aprilcam/robots/apriltag_7/pose",
        lambda pose: ages_ms.append(1000 * (time.time() - to_seconds(pose.header.stamp))),
        100,
    )
    time.sleep(2)
    gateway, field = (psutil.Process(daemon.pids()[name]) for name in ("web", "field"))
    gateway.cpu_percent(), field.cpu_percent(), ages_ms.clear()
    time.sleep(seconds)
    rate, (median, p99) = len(ages_ms) / seconds, np.percentile(ages_ms, [50, 99])
    cancel()
    readers = daemon.node.count_subscribers("/aprilcam/cameras/field_cam/deskewed/compressed")
    print(
        f"| {title} | {rate:.1f} | {median:.1f} | {p99:.1f} | {gateway.cpu_percent():.1f}% "
        f"| {gateway.memory_info().rss / 1e6:.0f} | {field.cpu_percent():.1f}% | {readers} |",
        flush=True,
    )


def drawing_delays_ms(daemon, address, executable):
    from web_browser import PROJECTOR, chromium

    with chromium(executable) as browser:
        page = browser.new_page(**PROJECTOR)
        page.goto(address)
        page.wait_for_selector(".robot")
        page.wait_for_timeout(2000)
        delays = []
        for number in range(CALLS):
            page.evaluate(WATCH_FOR_DRAWING, f"route{number}")
            asked = time.time()
            daemon.client.draw_path(
                "table-1", "plan", f"route{number}", [[-40, number], [0, 0], [40, number]]
            )
            delays.append(page.evaluate("window.drawnAt") - 1000 * asked)
            daemon.client.clear_layer("table-1")
            page.wait_for_timeout(100)
        return delays


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    seconds = parser.parse_args().seconds
    sys.path.append(str(TESTS / "web"))
    from aprilcam.bringup.registry import gateway_address

    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Daemon(Path(folder))) as daemon:
        daemon.start("--source", "sim")
        eventually(lambda: daemon.client.list_robots(), timeout=90)
        address = gateway_address(daemon.domain, wait_s=30)
        print(
            "| | poses a second | age, ms | p99 | gateway CPU | its MB | field CPU | picture subscriptions |"
        )
        print("|---" * 8 + "|")
        print_load("never visited", daemon, seconds)
        with viewers(address):
            print_load(f"{VIEWERS} viewers", daemon, seconds)
        with viewers(address, with_a_stuck_one=True):
            print_load(f"{VIEWERS} viewers and one that never reads", daemon, seconds)
        print_load("after they left", daemon, seconds)
        for name, value in time_gateway(address).items():
            print(f"{name}: {value:.1f}")
        print(
            f"gateway with MCP loaded: {psutil.Process(daemon.pids()['web']).memory_info().rss / 1e6:.0f} MB"
        )
        if executable := shutil.which("chromium"):
            delays = drawing_delays_ms(daemon, address, executable)
            print(
                f"draw_path to a drawn frame: median {np.median(delays):.0f} ms, worst {max(delays):.0f} ms"
            )


if __name__ == "__main__":
    main()
