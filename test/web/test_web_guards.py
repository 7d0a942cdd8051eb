import itertools
import signal
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest
from web_parts import OPERATOR, TOKENS, VIEWER, feed, fetch, gateway_process, receive
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from aprilcam.bringup.registry import gateway_address
from aprilcam.bringup.web_access import Access
from aprilcam.bringup.web_tokens import tokens_file
from aprilcam.errors import InvalidArgument, StorageFailed
from aprilcam.web.commands import COMMANDS
from harness import Daemon, eventually

READING_COMMANDS = {
    "doctor", "probe_cameras", "measure_accuracy", "list_tag_parameters", "get_course", "get_race",
    "list_races", "find_events", "list_takes", "get_take_poses",
}  # fmt: skip
DATA_PATHS = ["/api/session", "/api/sheet", "/api/clips", "/api/tools/calibrate", "/clips/a.mp4", "/mcp"]


@pytest.fixture(autouse=True)
def _no_stored_tokens(monkeypatch, tmp_path):
    monkeypatch.setenv("APRILCAM_CONFIG_DIR", str(tmp_path))


@pytest.fixture(scope="module")
def gateways(tmp_path_factory):
    """Without tokens and with them. No daemon is behind either."""
    with (
        closing(Daemon(tmp_path_factory.mktemp("open"))) as first,
        closing(Daemon(tmp_path_factory.mktemp("locked"))) as second,
        gateway_process(first.env),
        gateway_process(second.env | TOKENS) as locked,
    ):
        yield gateway_address(first.domain), gateway_address(second.domain)
    assert not any(token in locked.first_line + locked.rest for token in (OPERATOR, VIEWER))
    assert locked.rest == ""


def socket_status(address, host=None, **options):
    gateway = urlsplit(address)
    link = socket.create_connection((gateway.hostname, gateway.port))
    try:
        with connect(f"ws://{host or gateway.netloc}/ws/nothing", sock=link, open_timeout=60, **options):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.other.example:8765", "192.0.2.1:8765"]
)
def test_a_foreign_host_is_refused_everywhere_even_with_a_token(gateways, host):
    for address in gateways:
        for path in ["/", "/static/main.js", *DATA_PATHS]:
            assert fetch(address, path, token=OPERATOR, Host=host).status == 403
        assert socket_status(address, host, additional_headers={"Authorization": f"Bearer {OPERATOR}"}) == 403


@pytest.mark.parametrize(
    "origin", ["http://other.example", "null", "http://127.0.0.1:1", "http://127.0.0.1", ""]
)
def test_a_foreign_origin_is_refused_everywhere_even_with_a_token(gateways, origin):
    for address in gateways:
        for path in ["/", "/static/main.js", *DATA_PATHS]:
            assert fetch(address, path, token=OPERATOR, body={}, Origin=origin).status == 403
        headers = {"Authorization": f"Bearer {OPERATOR}", "Origin": origin}
        assert socket_status(address, additional_headers=headers) == 403


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "127.0.0.1:8765", "[::1]:8765"])
def test_this_machine_is_let_in_under_any_port(gateways, host):
    assert fetch(gateways[0], "/api/session", Host=host, Origin=f"http://{host}").status == 200
    assert socket_status(gateways[0], host, origin=f"http://{host}") == 101


@pytest.mark.parametrize("token", [None, "wrong", OPERATOR[:-1], OPERATOR + "x", OPERATOR.upper(), "é" * 20])
def test_a_missing_or_wrong_token_is_refused(gateways, token):
    for path in ["/", *DATA_PATHS, f"/api/session?token={VIEWER}", "/static/../access.py"]:
        assert fetch(gateways[1], path, token=token).status == (404 if "static" in path else 401)
    offers = ["aprilcam", f"bearer.{(token or '').encode().hex()}"]
    assert socket_status(gateways[1], subprotocols=offers) == 401
    assert socket_status(gateways[1], subprotocols=["bearer.not-hex"]) == 401


def test_each_token_has_its_role(gateways):
    for token, role in ((OPERATOR, "operator"), (VIEWER, "viewer")):
        assert fetch(gateways[1], "/api/session", token=token).text.startswith(f'{{"role":"{role}"')
        assert socket_status(gateways[1], subprotocols=["aprilcam", f"bearer.{token.encode().hex()}"]) == 101
    for command in COMMANDS - READING_COMMANDS:
        refusal = fetch(gateways[1], f"/api/tools/{command}", token=VIEWER, body={})
        assert refusal.status == 403 and "read_only" in refusal.text


@pytest.mark.parametrize(
    ("name", "body", "status", "cause"),
    [
        ("close", {}, 404, "no such command"),
        ("calibrate", "{", 400, "not JSON"),
        ("calibrate", "[" * 5000, 400, "not JSON"),
        ("calibrate", [], 400, "object"),
        ("calibrate", {}, 400, "camera"),
        ("calibrate", {"camera": "a", "self": 1}, 400, "self"),
        ("calibrate", {"camera": "x" * 1_100_000}, 413, "at most"),
        ("calibrate", {"camera": "a"}, 503, "aprilcam daemon start"),
    ],
    ids=range(8),
)
def test_a_bad_command_is_told_why(gateways, name, body, status, cause):
    answer = fetch(gateways[0], f"/api/tools/{name}", body=body)
    assert answer.status == status and cause in answer.text


def test_a_form_cannot_send_a_command(gateways):
    assert fetch(gateways[0], "/api/tools/calibrate", body="{}", Content_Type="text/plain").status == 415


def test_a_feed_names_a_mistaken_parameter_and_a_missing_daemon(gateways):
    with feed(gateways[0], "poses?robots=7") as poses:
        assert "'robots'" in receive(poses)["message"]
    with feed(gateways[0], "poses") as poses:
        assert receive(poses)["error"] == "ConnectionFailed"


def test_the_page_may_load_nothing_from_elsewhere(gateways):
    policy = fetch(gateways[0], "/").headers["Content-Security-Policy"]
    allowed = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'") and allowed == {"'none'", "'self'", "blob:", "'script'"}


@pytest.mark.parametrize(
    ("host", "environment", "cause"),
    [
        ("0.0.0.0", {}, "needs a token"),
        ("::", {}, "needs a token"),
        ("", {}, "needs a token"),
        ("field-pc.local", {}, "needs a token"),
        ("127.0.0.1", {"APRILCAM_WEB_HOSTS": "proxy.example"}, "needs a token"),
        ("127.0.0.1", {"APRILCAM_WEB_TOKEN": ""}, "16 to 512"),
        ("0.0.0.0", {"APRILCAM_WEB_TOKEN": "short"}, "16 to 512"),
        ("0.0.0.0", {"APRILCAM_WEB_TOKEN_FILE": OPERATOR}, "cannot read"),
        ("0.0.0.0", dict.fromkeys(TOKENS, OPERATOR), "must differ"),
    ],
)
def test_an_unsafe_set_up_is_refused(monkeypatch, host, environment, cause):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InvalidArgument, match=cause) as refusal:
        Access.from_environment(host)
    assert OPERATOR not in str(refusal.value)


def test_a_token_file_saved_by_notepad_works_and_a_viewer_token_alone_leaves_no_operator(
    monkeypatch, tmp_path
):
    (tmp_path / "token").write_bytes(f"\ufeff{VIEWER}\r\n".encode())
    monkeypatch.setenv("APRILCAM_WEB_VIEWER_TOKEN_FILE", str(tmp_path / "token"))
    access = Access.from_environment("0.0.0.0")
    assert (access.role_of(VIEWER.encode()), access.role_of(b"")) == ("viewer", None)


def test_tokens_last_until_they_are_removed(sandbox, monkeypatch):
    def roles():
        access = Access.from_environment("127.0.0.1", sandbox.config_dir)
        return [access.role_of(token.encode()) for token in (OPERATOR, VIEWER, "")]

    with gateway_process(sandbox.env | TOKENS, source="[sim]") as process:
        assert "Live page" in process.first_line
    assert roles() == ["operator", "viewer", None]
    stored = tokens_file(sandbox.config_dir)
    assert OPERATOR not in stored.read_text() and stored.stat().st_mode & 0o077 == 0

    monkeypatch.setenv("APRILCAM_WEB_VIEWER_TOKEN", "the-next-class-0123456789")
    assert roles() == ["operator", None, None]
    monkeypatch.delenv("APRILCAM_WEB_VIEWER_TOKEN")
    stored.write_text("{")
    for _ in range(2):
        with pytest.raises(StorageFailed, match="--forget-tokens"):
            roles()
    assert sandbox.cli("view", "--forget-tokens").returncode == 0
    assert roles() == ["operator"] * 3


def test_a_sheet_is_for_operators_and_a_bad_one_is_told_why(gateways):
    sheet = {"family": "aruco", "ids": "1-8", "size_cm": 5}
    assert fetch(gateways[1], "/api/sheet", token=VIEWER, body=sheet).status == 403
    assert fetch(gateways[1], "/api/sheet", token=OPERATOR, body=sheet).content.startswith(b"%PDF")
    for change, cause in ({"ids": "1-99"}, "0 to 49"), ({"size_cm": 90}, "cannot be printed"):
        answer = fetch(gateways[0], "/api/sheet", body=sheet | change)
        assert answer.status == 400 and cause in answer.text


def test_without_a_token_nothing_is_bound_beyond_loopback_and_the_process_stays(sandbox):
    with gateway_process(sandbox.env, web_host="192.0.2.1") as process:
        assert "needs a token" in process.first_line
        assert not psutil.Process(process.pid).net_connections("tcp")
        assert gateway_address(sandbox.domain) is None and process.poll() is None
    assert process.rest == ""


IN_A_NAMESPACE = """
import os
from web_parts import *
with gateway_process(dict(os.environ), web_host="0.0.0.0", web_port=8765):
    print(fetch("http://192.0.2.1:8765", "/api/session").status)
    for host in "192.0.2.1", "field.example", "192.0.2.2":
        print(fetch("http://192.0.2.1:8765", "/api/session", token=VIEWER, Host=host).status)
"""


def test_beyond_loopback_it_answers_to_its_own_address_and_listed_names(sandbox, request):
    isolated = ["unshare", "--net", "--map-root-user", "sh", "-c"]
    network = "ip link set lo up && ip address add 192.0.2.1/32 dev lo"
    if subprocess.run(["env", *isolated, network], capture_output=True).returncode:
        pytest.skip("a network namespace cannot be made here")
    result = subprocess.run(
        [*isolated, f'{network} && exec "$0" -c "$1"', sys.executable, IN_A_NAMESPACE],
        env=sandbox.env | TOKENS | {"APRILCAM_WEB_HOSTS": "field.example"},
        cwd=request.path.parent,
        capture_output=True,
        text=True,
        timeout=90,
    )
    assert result.stdout.split() == ["401", "200", "200", "403"], result.stderr


def test_a_taken_port_is_one_line_and_each_domain_keeps_its_own_address(gateways, sandbox):
    taken = urlsplit(gateways[1]).port
    with gateway_process(sandbox.env, web_port=taken) as process:
        address = gateway_address(sandbox.domain)
        assert address not in gateways
        assert process.first_line == f"Live page: {address} (port {taken} is taken)"
        assert sandbox.cli("view").stdout == f"{address}\n"
        assert fetch(address, "/").status == 200
    assert process.rest == ""
    assert gateway_address(sandbox.domain) is None


@pytest.mark.parametrize("visited", [False, True])
def test_any_number_of_signals_ends_it_cleanly(sandbox, visited):
    signals = itertools.cycle([signal.SIGINT, signal.SIGINT, signal.SIGTERM])
    with gateway_process(sandbox.env) as process:
        if visited:
            assert fetch(gateway_address(sandbox.domain), "/").status == 200
        eventually(lambda: process.send_signal(next(signals)) or process.poll() is not None, every=0.005)
    assert (process.returncode, process.rest) == (0, "")


def test_view_without_a_daemon_says_how_to_start_one(sandbox):
    result = sandbox.cli("view")
    assert result.returncode == 1 and not result.stdout and "aprilcam daemon start" in result.stderr
