"""Commands that need no daemon."""

from types import SimpleNamespace

import pytest

from aprilcam.bringup import registry
from aprilcam.cli import survey, takes
from aprilcam.errors import InvalidArgument


def test_a_survey_refuses_a_name_that_no_topic_could_have(tmp_path):
    with pytest.raises(InvalidArgument, match=r"--name: 'my table'.*start with a letter"):
        survey.survey("my table", [tmp_path])


@pytest.mark.parametrize("namespace, role", [("/annex", "all"), ("/aprilcam", "camera")])
def test_stored_takes_are_listed_beside_a_daemon_that_does_not_serve_them(
    monkeypatch, tmp_path, capsys, namespace, role
):
    monkeypatch.setenv("APRILCAM_STATE_DIR", str(tmp_path))
    other = SimpleNamespace(domain=77, namespace=namespace, role=role)
    monkeypatch.setattr(registry, "running_daemons", lambda: [other])
    takes.list_takes(as_json=True, daemon="localhost:77")
    assert capsys.readouterr().out == "[]\n"
