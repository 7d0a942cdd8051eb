"""Showing and editing a document from the command line."""

import copy
import json
from collections.abc import Sequence
from typing import Any

from aprilcam.cli.output import print_json
from aprilcam.errors import InvalidArgument


def print_document(document: dict[str, Any], compact: bool) -> None:
    """Either form can be saved, edited and pushed back."""
    print_json(document) if compact else print(json.dumps(document, indent=2, ensure_ascii=False))


def with_changes(document: dict[str, Any], changes: Sequence[str]) -> dict[str, Any]:
    """Each is `a.b=value`; an empty value removes the key. Documents take numbers written as text."""
    from aprilcam.model.documents.camera import CameraDocument, CameraPosition, CameraSettings

    homes = dict.fromkeys(CameraSettings.model_fields, "settings")
    homes |= dict.fromkeys(CameraPosition.model_fields, "camera_position")
    document = copy.deepcopy(document)
    for change in changes:
        path, equals, value = change.partition("=")
        *parents, key = [homes[path], path] if path in homes else path.split(".")
        if not equals or (*parents, key)[0] not in CameraDocument.model_fields.keys() | document.keys():
            known = ", ".join(CameraDocument.model_fields)
            raise InvalidArgument(f"--set takes KEY=VALUE, not {change!r}; keys start with one of {known}")
        if path in homes:
            document.pop(path, None)  # release 0.1.0 stored such a key at the top, where it does nothing
        section = document
        for parent in parents:
            section = section.setdefault(parent, {})
            if not isinstance(section, dict):
                raise InvalidArgument(f"--set {change}: {parent} has no keys under it")
        if value:
            section[key] = value.split(",") if parents == ["allowed_ids"] else value
        else:
            section.pop(key, None)
    return document
