import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import settings

from aprilcam.model.printed import printed_file
from harness import Daemon, eventually

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
for variable in ("ROS_STATIC_PEERS", "APRILCAM_DAEMON_HOST"):
    os.environ.pop(variable, None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _session_state(tmp_path_factory):
    """Printing remembers sizes and tracking uses them, so neither may reach the user's own state."""
    os.environ["APRILCAM_STATE_DIR"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def _nothing_printed_yet():
    yield
    printed_file().unlink(missing_ok=True)


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("APRILCAM_SAMPLES") or Path(__file__).parents[2] / "shared" / "samples")
    if not folder.is_dir():
        pytest.skip("the real samples are not at ../shared/samples or $APRILCAM_SAMPLES")
    return folder


@pytest.fixture
def sandbox(tmp_path_factory):
    with closing(Daemon(tmp_path_factory.mktemp("daemon"))) as unstarted:
        yield unstarted


@pytest.fixture
def daemon(tmp_path_factory):
    with ExitStack() as stack:

        def start(*arguments):
            return stack.enter_context(closing(Daemon(tmp_path_factory.mktemp("daemon")))).start(*arguments)

        yield start


@pytest.fixture(scope="module")
def sim_daemon(tmp_path_factory):
    with closing(Daemon(tmp_path_factory.mktemp("daemon"))) as running:
        running.start("--source", "sim")
        eventually(lambda: any(tag.world for tag in running.client.get_tags("field-cam").tags), timeout=90)
        yield running


def _fail_if_ros_is_missing(report):
    """Where a distribution is promised, a test that skips for want of one has failed."""
    if os.environ.get("APRILCAM_REQUIRE_ROS") and report.skipped and "distribution" in str(report.longrepr):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_ros_is_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_ros_is_missing((yield))
