"""MediaMTX on loopback, fed with H.264."""

import socket
import subprocess
from contextlib import contextmanager
from fractions import Fraction

import av
from camera_table import repeating

from harness import eventually

CONFIG = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers: [{{user: me, pass: hunter2, permissions: [{{action: publish}}, {{action: read}}]}}]
paths: {{table: {{}}}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def url_on(port):
    return f"rtsp://me:hunter2@127.0.0.1:{port}/table"


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _packets(pictures, fps):
    """One second of video that starts with a key frame, encoded once and sent over and over."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, fps)
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "20"}
    frames = [av.VideoFrame.from_ndarray(pictures[index % len(pictures)], "bgr24") for index in range(fps)]
    return [bytes(packet) for frame in [*frames, None] for packet in encoder.encode(frame)]


@contextmanager
def rtsp_server(folder, port, pictures, fps=30):
    packets = _packets(pictures, fps)
    (folder / "mediamtx.yml").write_text(CONFIG.format(port=port))
    with subprocess.Popen(["mediamtx", "mediamtx.yml"], cwd=folder) as server:
        try:
            eventually(lambda: _listens(port))
            with av.open(url_on(port), "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output:
                stream = output.add_stream("libx264", rate=fps)
                stream.height, stream.width = pictures[0].shape[:2]

                def send(count):
                    packet = av.Packet(packets[count % fps])
                    packet.stream, packet.time_base = stream, Fraction(1, fps)
                    packet.pts = packet.dts = count
                    output.mux(packet)

                with repeating(send, fps):
                    yield
        finally:
            server.terminate()
