"""Changes the Fast DDS profile of a running process.

Fast DDS reads its profile once, and ROS has no call to change it. Without this, a process that has kept
one connection on loopback could never reach another host. The functions are public in Fast DDS 2 and 3.
"""

import ctypes
import re
import uuid
from pathlib import Path

from aprilcam.errors import ConnectionFailed

_NAMESPACE = "_ZN8eprosima7fastdds3dds"
_FACTORY = f"{_NAMESPACE}24DomainParticipantFactory"


def set_default_profile(path: Path) -> None:
    """For contexts whose first node is made from now on. Call after a context's `init`."""
    (loaded,) = set(re.findall(r"/.*/libfast(?:dds|rtps)\.so[.\d]*", Path("/proc/self/maps").read_text()))
    library = ctypes.CDLL(loaded)
    get_instance = library[f"{_FACTORY}12get_instanceEv"]
    get_instance.restype = ctypes.c_void_p
    factory = ctypes.c_void_p(get_instance())
    default_qos = ctypes.c_char.in_dll(library, f"{_NAMESPACE}23PARTICIPANT_QOS_DEFAULTE")
    # Fast DDS refuses a profile or a transport whose name it has seen.
    xml = path.read_bytes().replace(b"aprilcam", uuid.uuid4().hex.encode())
    failed = (
        # The environment's profile comes first, or it would later replace this one.
        library[f"{_FACTORY}13load_profilesEv"](factory)
        or library[f"{_FACTORY}24load_XML_profiles_stringEPKcm"](factory, xml, ctypes.c_size_t(len(xml)))
        or library[f"{_FACTORY}27set_default_participant_qosERKNS1_20DomainParticipantQosE"](
            factory, ctypes.byref(default_qos)
        )
    )
    if failed:
        raise ConnectionFailed(f"Fast DDS did not load {path}")
