"""Changes the settings of Fast DDS in a running process, for which ROS has no call.

The functions are public in Fast DDS 2 and 3. Call these after a context's `init`, which loads the library.
"""

import ctypes
import re
import uuid
from functools import cache
from pathlib import Path
from typing import Any

from aprilcam.errors import ConnectionFailed

_NAMESPACE = "_ZN8eprosima7fastdds3dds"
_FACTORY = f"{_NAMESPACE}24DomainParticipantFactory"
_DISCOVERY_BY_SOCKET = (
    b"<library_settings><intraprocess_delivery>USER_DATA_ONLY</intraprocess_delivery></library_settings>"
)


def set_default_profile(path: Path) -> None:
    """For contexts whose first node is made from now on. Fast DDS reads its profile once, so without this a
    process that has kept one connection on loopback could never reach another host."""
    default_qos = ctypes.c_char.in_dll(_library(), f"{_NAMESPACE}23PARTICIPANT_QOS_DEFAULTE")
    # Fast DDS refuses a profile or a transport whose name it has seen.
    xml = path.read_bytes().replace(b"aprilcam", uuid.uuid4().hex.encode())
    failed = (
        # The environment's profile comes first, or it would later replace this one.
        _call("13load_profilesEv")
        or _load_xml(xml)
        or _call("27set_default_participant_qosERKNS1_20DomainParticipantQosE", ctypes.byref(default_qos))
    )
    if failed:
        raise ConnectionFailed(f"Fast DDS did not load {path}")


@cache
def send_discovery_by_socket() -> None:
    """Two contexts of one process otherwise hand each other discovery data by direct calls, each holding its
    own locks while it takes the other's. That can deadlock when one creates or destroys an endpoint."""
    if _load_xml(_DISCOVERY_BY_SOCKET):
        raise ConnectionFailed("Fast DDS did not take its setting for delivery within the process")


def _load_xml(xml: bytes) -> int:
    return _call("24load_XML_profiles_stringEPKcm", xml, ctypes.c_size_t(len(xml)))


def _call(method: str, *arguments: Any) -> int:
    """A method of the participant factory, by its mangled name. 0 means success."""
    get_instance = _library()[f"{_FACTORY}12get_instanceEv"]
    get_instance.restype = ctypes.c_void_p
    return int(_library()[_FACTORY + method](ctypes.c_void_p(get_instance()), *arguments))


@cache
def _library() -> ctypes.CDLL:
    (loaded,) = set(re.findall(r"/.*/libfast(?:dds|rtps)\.so[.\d]*", Path("/proc/self/maps").read_text()))
    return ctypes.CDLL(loaded)
