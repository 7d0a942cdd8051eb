"""One playfield's robots at every frame, for long-running commands. Importing this loads ROS."""

import threading
from collections.abc import Sequence
from typing import Any

from aprilcam import msg
from aprilcam.client import Client
from aprilcam.errors import ConnectionFailed
from aprilcam.field.places.robot_names import RobotChoice, RobotNames
from aprilcam.field.snapshot import FieldSnapshot
from aprilcam.model.robot_states import RobotStates
from aprilcam.ros.convert import from_message
from aprilcam.ros.graph import LATCHED, STREAM, topic
from aprilcam.ros.packed import unpack_states

_FIELD_STATE_TIMEOUT_S = 8.0
_FIRST_FRAME_S = 1.0


class RobotFeed:
    """It holds only the newest frame, so a slow reader gets no old pose. With no `robots`, it has all."""

    snapshot: FieldSnapshot

    def __init__(self, client: Client, playfield: str = "", robots: Sequence[str] = ()) -> None:
        self._newest: Any = None
        self._has_snapshot, self._has_frame = threading.Event(), threading.Event()
        self.playfield = client.get_playfield(playfield)["name"]
        client.subscribe(msg.FieldState, topic("field_state"), self._on_field_state, LATCHED)
        client.subscribe(msg.RobotStates, topic("robot_states"), self._on_states, STREAM)
        if not self._has_snapshot.wait(_FIELD_STATE_TIMEOUT_S):
            raise ConnectionFailed("the daemon did not send the field's state")
        if robots:
            self._has_frame.wait(_FIRST_FRAME_S)  # for the names of robots that are not registered
        self._choices = [RobotChoice(phrase, self._names()) for phrase in robots]

    def next_states(self, timeout_s: float) -> RobotStates | None:
        if not self._has_frame.wait(timeout_s):
            return None
        self._has_frame.clear()
        return unpack_states(self._newest)

    def chosen(self) -> list[str]:
        """The robots' present names."""
        names = self._names()
        return list(dict.fromkeys(choice.update(names) for choice in self._choices)) or names.known

    def _names(self) -> RobotNames:
        seen = self._newest.names if self._newest else ()
        return RobotNames(self.snapshot.playfield(self.playfield), self.snapshot.robots, seen)

    def _on_field_state(self, message: msg.FieldState) -> None:
        self.snapshot = FieldSnapshot.model_validate(from_message(message))
        self._has_snapshot.set()

    def _on_states(self, message: msg.RobotStates) -> None:
        if message.playfield == self.playfield:
            self._newest = message
            self._has_frame.set()
