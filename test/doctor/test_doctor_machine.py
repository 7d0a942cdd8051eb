"""With no daemon. The cameras are played at the level of the kernel's calls."""

from contextlib import closing

import pytest

from aprilcam.bringup.network import Target
from aprilcam.cameras.v4l2.discovery import Discovery
from aprilcam.doctor.machine import check_machine
from aprilcam.doctor.source_rules import unanswered
from cameras.fake_v4l2 import FakeKernel


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    with closing(FakeKernel(tmp_path, monkeypatch)) as fake:
        yield fake


def checked(kernel):
    findings, notes = check_machine(kernel.root / "config", Discovery(kernel.root))
    return [(finding.code, finding.severity) for finding in findings], " ".join(map(str, findings + notes))


def test_no_camera_then_a_free_one_which_is_not_started(kernel):
    assert checked(kernel)[0] == [("no_camera", "fault")]
    camera = kernel.plug()
    codes, text = checked(kernel)
    assert codes == [] and "video0 is free" in text and camera.starts == 0


@pytest.mark.parametrize(
    "trouble, code, advice", [("forbidden", "no_permission", "usermod"), ("busy", "busy_device", "fuser")]
)
def test_a_camera_that_cannot_be_opened_is_a_fault_until_another_is_free(kernel, trouble, code, advice):
    setattr(kernel.plug(), trouble, True)
    codes, text = checked(kernel)
    assert codes == [(code, "fault")] and advice in text
    kernel.plug(2, port="1-2")
    assert checked(kernel)[0] == [(code, "warning")]


def test_config_files_are_read(kernel):
    file = kernel.root / "config/cameras/roof.yaml"
    file.parent.mkdir(parents=True)
    file.write_text("name: roof\nsource: topic:/roof/image\n")
    assert checked(kernel)[0] == []
    file.write_text("name: roof\nsettings: {exposur: 3}\n")
    codes, text = checked(kernel)
    assert codes[0] == ("daemon_problem", "fault") and "exposur" in text


@pytest.mark.parametrize(
    "target, domains, code, advice",
    [
        (Target(None, 0), [], "no_daemon", "daemon start"),
        (Target(None, 0), [7], "other_domain", "ROS_DOMAIN_ID=7"),
        (Target(None, 7), [3, 7], "daemon_problem", "log"),
        (Target("lab-pc", 0), [7], "no_daemon", "network lan"),
    ],
)
def test_why_no_daemon_answers(target, domains, code, advice):
    finding = unanswered(target.host, target.domain, "no answer", domains)
    assert finding.code == code and advice in finding.fix
