import shutil
import ssl
import subprocess
from contextlib import closing, contextmanager

import numpy as np
import pytest
from camera_media import number_of, numbered
from camera_table import MjpegServer
from rtsp_server import free_port, rtsp_server, url_on

from aprilcam.cameras.capture import Capture
from aprilcam.cameras.stream import SenderClock, Stream
from harness import eventually

PICTURES = list(map(numbered, range(10)))


@pytest.fixture
def server():
    with closing(MjpegServer(PICTURES)) as running:
        yield running


@contextmanager
def watching(url):
    frames = []
    capture = Capture(Stream(url).open, frames.append, lambda: None, stream=True)
    capture.start()
    try:
        yield frames, lambda state: eventually(lambda: capture.condition[0] == state and capture.condition)[1]
    finally:
        capture.stop()


def test_an_http_stream_passes_its_jpegs_on_and_comes_back_after_a_stall_or_a_restart(server, monkeypatch):
    monkeypatch.setattr("aprilcam.cameras.stream.SILENCE_TIMEOUT_S", 0.5)
    with watching(f"{server.url}/video") as (frames, reaches):
        eventually(lambda: len(frames) > 5)
        assert {frame.jpeg for frame in frames} <= set(server.frames)
        server.stalled = True
        reaches("silent")
        server.stalled = False
        reaches("ok")
        server.close()
        eventually(lambda: "refused" in reaches("absent"))
        with closing(MjpegServer(PICTURES, port=server.server_port)):
            reaches("ok")


@pytest.mark.case("A source faster than the tracker")
def test_frames_that_were_not_read_do_not_queue(server):
    server.fps = 200
    with closing(Stream(f"{server.url}/video").open()) as connection:
        first = eventually(connection.read)
        later = eventually(lambda: (frame := connection.read()) and frame.missed > 20 and frame, every=0.3)
    assert later.stamp - first.stamp > 0.1


def test_an_address_that_gives_one_picture_is_polled(server):
    with watching(f"{server.url}/still") as (frames, _):
        eventually(lambda: frames)
        server.frames.reverse()
        eventually(lambda: frames[1:])
    assert list(map(number_of, frames)) == [0, 9]


@pytest.mark.parametrize("path", ["/video", "/still"])
def test_a_stream_that_resends_one_jpeg_is_frozen_until_it_changes(server, monkeypatch, path):
    monkeypatch.setattr("aprilcam.cameras.capture.PATIENCE_S", 1.0)
    live, server.frames = server.frames, server.frames[5:6]
    with watching(server.url + path) as (frames, reaches):
        eventually(lambda: "repeated one frame" in reaches("frozen"))
        assert len(frames) == 1
        server.frames = live
        reaches("ok")


@pytest.mark.parametrize(
    ("path", "state", "cause"), [("/gone", "absent", "404"), ("/video", "no_permission", "password")]
)
def test_a_refusal_names_its_cause_and_no_password(server, capfd, caplog, path, state, cause):
    url = server.url.replace("me:", "you:") if state == "no_permission" else server.url
    with watching(url + path) as (_, reaches):
        detail = reaches(state)
    assert cause in detail
    assert "hunter2" not in detail + caplog.text + "".join(capfd.readouterr())


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is needed to make a certificate")
def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=localhost -days 2"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with (
        closing(MjpegServer(PICTURES, tls=tls)) as server,
        watching(f"{server.url}/video") as (frames, reaches),
    ):
        assert "SSL_CERT_FILE" in reaches("absent") and not frames
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        reaches("ok")


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="the RTSP server mediamtx is not on the PATH")
def test_an_rtsp_stream_is_awaited_read_and_rejoined(tmp_path, capfd):
    port = free_port()
    with watching(url_on(port)) as (frames, reaches):
        for _ in range(2):
            reaches("absent")
            frames.clear()
            with rtsp_server(tmp_path, port, [np.dstack([picture] * 3) for picture in PICTURES]):
                eventually(lambda: set(map(number_of, frames[:])) == set(range(10)), every=0.3)
    assert "hunter2" not in "".join(capfd.readouterr())


def test_a_senders_times_remove_network_jitter_and_survive_a_jump():
    sent = np.arange(600) / 30
    arrivals = 1000 + sent + np.random.default_rng(0).exponential(0.005, 600)
    sent[300:] -= 77
    clock = SenderClock()
    stamps = np.array(list(map(clock.stamp, sent, np.maximum.accumulate(arrivals))))
    assert (stamps <= np.maximum.accumulate(arrivals)).all() and (np.diff(stamps) > 0).all()
    assert np.percentile(np.abs(np.diff(stamps) - 1 / 30), 95) < 0.001
