"""Merges the robots files that a user has ever given. The newest statement about a tag holds.

Each file's entries are remembered, so that an entry goes only when it leaves its own file.
"""

from dataclasses import dataclass
from typing import Any

from aprilcam.model.documents import Mount, Robots
from aprilcam.model.documents.base import fingerprint


@dataclass(frozen=True)
class Statement:
    file: str
    mount: Mount


class RobotsFiles:
    def __init__(self, origin: dict[str, Any] | None) -> None:
        origin = origin or {}
        # Release 0.1.0 kept a fingerprint for each tag, and not which file it came from.
        self._unfiled: dict[str, str] = origin.get("unfiled", {}) if "statements" in origin else origin
        self._statements = [  # oldest first
            Statement(file, Mount.model_validate(mount)) for file, mount in origin.get("statements", [])
        ]
        self._file_keys: dict[str, Any] = dict(origin.get("files", {}))  # each file's other keys
        self._argument: str | None = origin.get("argument")
        self._before, self._keys_before = self._in_force(), self._keys()

    @property
    def files(self) -> list[str]:
        return list(self._file_keys)

    def origin(self) -> dict[str, Any]:
        return {
            "statements": [[each.file, each.mount.as_data()] for each in self._statements],
            "files": self._file_keys,
            "argument": self._argument,
            "unfiled": self._unfiled,
        }

    def read(self, file: str, robots: Robots, as_argument: bool = False) -> None:
        """A file that is given in place of another says everything anew."""
        anew = as_argument and file != self._argument
        self._argument = file if as_argument else self._argument
        said = {each.mount.tag: each.mount for each in self._statements if each.file == file and not anew}
        unchanged = {mount.tag for mount in robots.robots if said.get(mount.tag) == mount}
        self._statements = [
            *(each for each in self._statements if each.file != file or each.mount.tag in unchanged),
            *(Statement(file, mount) for mount in robots.robots if mount.tag not in unchanged),
        ]
        keys = {key: value for key, value in robots.as_data().items() if key != "robots"}
        if anew or keys != self._file_keys.get(file):
            self._file_keys.pop(file, None)
            self._file_keys[file] = keys

    def applied_to(self, stored: Robots) -> Robots:
        """What was registered by hand stays, until a file says something new of that tag."""
        mounts = {str(tag): mount for tag, mount in stored.by_tag.items()}
        now = self._in_force()
        for tag in self._before.keys() - now.keys():
            mounts.pop(tag, None)
        for tag, mount in now.items():
            before = self._before.get(tag)
            if (fingerprint(before.as_data()) if before else self._unfiled.get(tag)) != fingerprint(
                mount.as_data()
            ):
                mounts[tag] = mount
        self._unfiled = {tag: mark for tag, mark in self._unfiled.items() if tag not in now}
        kept = {key: value for key, value in stored.as_data().items() if key not in self._keys_before}
        merged = kept | self._keys() | {"robots": [mount.as_data() for mount in mounts.values()]}
        return Robots.parse(merged, stored=True)

    def _keys(self) -> dict[str, Any]:
        return {key: value for keys in self._file_keys.values() for key, value in keys.items()}

    def _in_force(self) -> dict[str, Mount]:
        """A robot's tags all come from one file, or two fleets' robots of one name would become one."""
        mounts: dict[str, Mount] = {}
        file_of_robot: dict[str, str] = {}
        for each in reversed(self._statements):
            tag = str(each.mount.tag)
            if tag not in mounts and file_of_robot.setdefault(each.mount.robot, each.file) == each.file:
                mounts[tag] = each.mount
        return dict(reversed(mounts.items()))
