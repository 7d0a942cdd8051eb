"""The journal's arguments with their limits, for the client's schemas and the daemon's checks alike."""

from typing import Annotated

from pydantic import Field

from aprilcam.journal.entries import EVENT_TYPES

_INT64 = 2**63 - 1

Since = Annotated[int, Field(ge=0, le=_INT64)]
Before = Annotated[
    int, Field(ge=0, le=_INT64, description="Events before this seq: the last page's next_before.")
]
Types = Annotated[str, Field(max_length=1000, description="Event types, comma-separated.")]
ListedTypes = Annotated[
    str,
    Field(max_length=1000, description=f"Any of {','.join(sorted(EVENT_TYPES))}."),
]
EventLimit = Annotated[int, Field(ge=1, le=500)]
PollMs = Annotated[int, Field(ge=0, le=30_000)]
ClipSeconds = Annotated[float, Field(ge=1, le=30)]
ClipMiddle = Annotated[
    float, Field(ge=0, lt=2**31, description="An event's timestamp, to put at the middle of the clip.")
]
Words = Annotated[
    str, Field(max_length=1000, description='Such as "robot 7 near miss"; empty for the latest.')
]
HitLimit = Annotated[int, Field(ge=1, le=20)]
CouplingMin = Annotated[float, Field(ge=0, le=1)]
DriveId = Annotated[str, Field(max_length=100)]
DriveReference = Annotated[
    str,
    Field(max_length=100, description="Or a robot, for its latest."),
]
SinceClock = Annotated[int, Field(ge=0, le=_INT64)]
MaxNodes = Annotated[int, Field(ge=1, le=500)]
