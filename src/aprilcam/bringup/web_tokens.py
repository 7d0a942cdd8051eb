"""The gateway's tokens. Their digests are stored, so that a start without them does not open the page."""

import hashlib
import os
import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from aprilcam.errors import InvalidArgument, StorageFailed
from aprilcam.model.storage import store

OPERATOR_VARIABLE = "APRILCAM_WEB_TOKEN"
VIEWER_VARIABLE = "APRILCAM_WEB_VIEWER_TOKEN"

Role = Literal["operator", "viewer"]

_VARIABLES: dict[Role, str] = {"operator": OPERATOR_VARIABLE, "viewer": VIEWER_VARIABLE}
_TOKEN = re.compile(rb"[!-~]{16,512}")
_TOKEN_FILE_BYTES = 4096


class _StoredTokens(BaseModel):
    model_config = ConfigDict(val_json_bytes="hex")

    format: Literal[1]
    data: dict[Role, bytes]


def tokens_file(config: Path) -> Path:
    return config / ".web-tokens"


def digest_of(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()


def token_digests(config: Path) -> dict[Role, bytes]:
    """A token in the environment replaces the stored one of its role."""
    path = tokens_file(config)
    stored = _stored(path)
    digests = stored | {role: digest_of(it) for role, name in _VARIABLES.items() if (it := _read_token(name))}
    if len(set(digests.values())) < len(digests):
        raise InvalidArgument(f"{VIEWER_VARIABLE} must differ from {OPERATOR_VARIABLE}")
    if digests != stored:
        store(path, {role: digest.hex() for role, digest in digests.items()})
        path.chmod(0o600)
    return digests


def forget_tokens(config: Path) -> None:
    try:
        tokens_file(config).unlink(missing_ok=True)
    except OSError as error:
        raise StorageFailed(f"cannot remove {tokens_file(config)}: {error.strerror}") from error


def _stored(path: Path) -> dict[Role, bytes]:
    """Unlike other stored files, a damaged one is not set aside: that would let everybody in."""
    try:
        return _StoredTokens.model_validate_json(path.read_bytes()).data
    except FileNotFoundError:
        return {}
    except (OSError, ValidationError):
        raise StorageFailed(
            f"the live page's tokens in {path} cannot be read; run `aprilcam view --forget-tokens`, "
            "and set them again"
        ) from None


def _read_token(variable: str) -> bytes | None:
    if variable in os.environ:
        token = os.fsencode(os.environ[variable])
    elif f"{variable}_FILE" in os.environ:
        variable += "_FILE"
        try:
            with Path(os.environ[variable]).expanduser().open("rb") as file:
                token = file.read(_TOKEN_FILE_BYTES).removeprefix(b"\xef\xbb\xbf")
        except OSError as error:
            # The path is left out because it may be the token itself, put in the wrong variable.
            raise InvalidArgument(f"cannot read the file that {variable} names: {error.strerror}") from None
    else:
        return None
    if not _TOKEN.fullmatch(token.strip()):
        raise InvalidArgument(f"the token from {variable} must be 16 to 512 ASCII characters without spaces")
    return token.strip()
