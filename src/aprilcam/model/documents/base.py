"""What all documents share: forgiving spelling, kept extra keys and one-line refusals."""

import hashlib
import json
import logging
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from aprilcam.errors import AprilCamError, MalformedDocument, listing
from aprilcam.model.documents.files import DECIMAL_COMMA, check_extent, check_size, read_document
from aprilcam.model.documents.unknown_keys import meant_key, refuse_misplaced, unused_keys
from aprilcam.model.names import checked_name

MAX_LENGTH_CM = 100_000.0
MAX_TAG_NUMBER = 65_535
_FROM_USER = "from a user"


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


AnyCase = BeforeValidator(_folded)
Name = Annotated[str, AfterValidator(str.strip), AfterValidator(checked_name)]
Coordinate = Annotated[float, Field(ge=-MAX_LENGTH_CM, le=MAX_LENGTH_CM), BeforeValidator(_no_boolean)]
Length = Annotated[float, Field(gt=0, le=MAX_LENGTH_CM), BeforeValidator(_no_boolean)]
TagNumber = Annotated[int, Field(ge=0, le=MAX_TAG_NUMBER), BeforeValidator(_no_boolean)]


@lru_cache(maxsize=256)
def _warn_once(text: str) -> None:
    logging.getLogger(__name__).warning("%s", text)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="allow", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _spelled_as_known(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        known = {re.sub(r"[\W_]", "", name): name for name in cls.model_fields}
        spelled: dict[str, Any] = {}
        for key, value in data.items():
            name = known.get(re.sub(r"[\W_]", "", str(key).lower()), str(key))
            if name in spelled:
                raise ValueError(f"the key {name!r} is given twice")
            spelled[name] = value
        if info.context == _FROM_USER:
            for key in sorted(spelled.keys() - cls.model_fields.keys()):
                if meant := meant_key(key, cls, spelled):
                    raise ValueError(f"unknown key {key!r}; did you mean {meant!r}?")
        # YAML reads a key with nothing under it as null.
        for name, field in cls.model_fields.items():
            if field.default_factory and name in spelled and spelled[name] is None:
                spelled[name] = field.get_default(call_default_factory=True, validated_data={})
        return spelled

    def as_data(self) -> dict[str, Any]:
        """As it was given: no defaults added, no unknown key dropped."""
        return self.model_dump(mode="json", exclude_unset=True)


D = TypeVar("D", bound="Document")


class Document(Section):
    kind: ClassVar[str]

    @classmethod
    def parse(cls: type[D], data: Any, origin: str | None = None, *, stored: bool = False) -> D:
        """The unknown keys of a `stored` document are not judged: an earlier release may have let them in."""
        origin = origin or f"the {cls.kind} document"
        try:
            if not isinstance(data, dict):
                raise ValueError("it is empty" if data is None else "it should be an object with keys")
            check_extent(data)
            _refuse_other_kind(data, cls.kind)
            document = cls.model_validate(data, context=None if stored else _FROM_USER)
            if not stored:
                refuse_misplaced(document)
            text = json.dumps(data, allow_nan=False, ensure_ascii=False)
            check_size(len(text))
            if not stored and (half := re.search("[\ud800-\udfff]", text)):
                raise ValueError(f"it holds {half[0]!a}, which is half of a character")
        except ValidationError as error:
            raise MalformedDocument(f"{origin}: {first_problem(error)}") from None
        except (ValueError, TypeError, AprilCamError) as error:
            raise MalformedDocument(f"{origin}: {error}") from None
        if not stored and (unused := unused_keys(document)):
            _warn_once(f"{origin}: these keys are kept, but not used: {listing(unused):.300}")
        return document

    @classmethod
    def load(cls: type[D], path: Path | str) -> D:
        return cls.parse(read_document(Path(path)), str(path))


def _refuse_other_kind(data: dict[str, Any], kind: str) -> None:
    telltales = {
        "an FRC (WPILib) tag layout": {"tags", "field"},
        "a ROS parameter file": {"/**"},
        "a lens file": {"camera_matrix"},
        "a playfield document": {"playfield", "aruco_tags"},
        "a robots document": {"robots"},
    }
    if isinstance(data.get(kind), dict | list):
        return
    for other, keys in telltales.items():
        if keys <= data.keys() and kind not in other:
            raise ValueError(f"this looks like {other}, not a {kind} document")


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")[:500]
    if problem["type"] == "missing":
        cause = "is missing"
    elif problem["type"] == "model_type":
        cause = "should be an object with keys"
    elif problem["type"].endswith("_parsing") and re.fullmatch(r"[-+\d. ]+,\d+", str(problem["input"])):
        cause = f"{problem['input']:.60} {DECIMAL_COMMA}"
    elif problem["type"] != "value_error" and not isinstance(problem["input"], dict | list):
        cause += f", not {problem['input']!r:.60}"
    return f"{place.lstrip('.'):.120}: {cause}" if place else cause


def fingerprint(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
