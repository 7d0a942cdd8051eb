"""Failures that users are meant to read. `kind` names one across services, MCP and the gateway."""

from collections.abc import Iterable, Sequence


class AprilCamError(Exception):
    kind = "Error"

    def __init__(self, message: str, retry_after_s: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class InvalidArgument(AprilCamError):
    kind = "InvalidArgument"


class MalformedDocument(AprilCamError):
    kind = "MalformedDocument"


class NameTaken(AprilCamError):
    kind = "NameTaken"


class UnreadableSource(AprilCamError):
    kind = "UnreadableSource"


class UnknownCamera(AprilCamError):
    kind = "UnknownCamera"


class UnknownPlayfield(AprilCamError):
    kind = "UnknownPlayfield"


class UnknownRobot(AprilCamError):
    kind = "UnknownRobot"


class UnknownPlace(AprilCamError):
    kind = "UnknownPlace"


class RobotNotSeen(AprilCamError):
    kind = "RobotNotSeen"


class CameraNotPresent(AprilCamError):
    kind = "CameraNotPresent"


class NotCalibrated(AprilCamError):
    kind = "NotCalibrated"


class NoPlayfieldLinked(AprilCamError):
    kind = "NoPlayfieldLinked"


class ConnectionFailed(AprilCamError):
    kind = "ConnectionFailed"


class DaemonFailed(AprilCamError):
    kind = "DaemonFailed"


class StorageFailed(AprilCamError):
    kind = "StorageFailed"


class Cancelled(AprilCamError):
    kind = "Cancelled"


class ReadOnly(AprilCamError):
    kind = "read_only"


class FrameThrottled(AprilCamError):
    kind = "frame_throttled"


class ClipRateLimited(AprilCamError):
    kind = "clip_rate_limited"


class RateLimited(AprilCamError):
    kind = "rate_limited"


class FrameDisabled(AprilCamError):
    kind = "frame_disabled"


class ClipDisabled(AprilCamError):
    kind = "clip_disabled"


class InternalError(AprilCamError):
    kind = "internal error"


def error_of_kind(kind: str, message: str, retry_after_s: float = 0.0) -> AprilCamError:
    classes = {error.kind: error for error in AprilCamError.__subclasses__()}
    return classes.get(kind, AprilCamError)(message, retry_after_s)


def listing(names: Iterable[object]) -> str:
    """What exists, for the end of a message about something that does not."""
    return ", ".join(sorted(map(str, names))) or "none"


def first_few(names: Sequence[str], most: int) -> str:
    """In the order given, with a count of the rest."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def first_line(error: Exception) -> str:
    """Libraries follow a cause with lines of detail that a user has no use for."""
    return str(error).partition("\n")[0]
