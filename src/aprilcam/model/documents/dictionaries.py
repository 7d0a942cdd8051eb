"""The `dictionaries` key of a playfield or a camera."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from aprilcam.errors import InvalidArgument
from aprilcam.model.dictionaries import Dictionary, parse_dictionary
from aprilcam.model.documents.base import AnyCase
from aprilcam.model.tags import Family


def _parsed(name: Any) -> Dictionary:
    try:
        return parse_dictionary(str(name))
    except InvalidArgument as error:
        raise ValueError(str(error)) from None


def _by_family(value: Any) -> Any:
    """A name, or a list of them, says its own family."""
    if not isinstance(value, str | list):
        return value
    names = [value] if isinstance(value, str) else value
    by_family = {_parsed(name).family: name for name in names}
    if len(by_family) < len(names):
        raise ValueError("name at most one dictionary of AprilTags and one of ArUco markers")
    return by_family


Dictionaries = Annotated[
    dict[Annotated[Family, AnyCase], Annotated[str, AfterValidator(lambda name: str(_parsed(name)))]],
    BeforeValidator(_by_family),
]
