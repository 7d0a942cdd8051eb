"""Lets large images from a publisher with default settings arrive.

Such a publisher writes to a shared-memory segment smaller than one raw picture, and overruns it. Toward a
reader that offers only a UDP address it uses UDP instead, where the buffer is the reader's to enlarge.
"""

import logging
import os
from xml.etree import ElementTree

from aprilcam.bringup.network import PROFILE_VARIABLES, uses_profile
from aprilcam.errors import StorageFailed
from aprilcam.model.paths import state_dir
from aprilcam.model.storage import write_atomically

RECEIVE_BUFFER_BYTES = 32 << 20  # the kernel lowers it to net.core.rmem_max
_NAMESPACE = "http://www.eprosima.com"


def read_images_by_udp(camera: str) -> None:
    """Call before ROS starts. A profile of the user's own is left alone."""
    local = uses_profile("local")
    if not local and not uses_profile("lan"):
        return
    variables = [name for name in PROFILE_VARIABLES if os.environ.get(name)]
    profile = ElementTree.parse(os.environ[variables[0]]).getroot()
    address = "127.0.0.1" if local else "0.0.0.0"
    for participant in profile.findall(".//{*}rtps"):
        _set(participant, "defaultUnicastLocatorList/locator/udpv4/address", address)
    for udp in profile.findall(".//{*}transport_descriptor[{*}type='UDPv4']"):
        _set(udp, "receiveBufferSize", str(RECEIVE_BUFFER_BYTES))
    ElementTree.register_namespace("", _NAMESPACE)
    path = state_dir() / f"fastdds-{camera}.xml"
    try:
        write_atomically(path, ElementTree.tostring(profile))
    except StorageFailed as error:
        logging.getLogger(__name__).warning("large raw images may be lost: %s", error)
    else:
        os.environ.update(dict.fromkeys(variables, str(path)))


def _set(element: ElementTree.Element, path: str, text: str) -> None:
    for tag in path.split("/"):
        found = element.find(f"{{{_NAMESPACE}}}{tag}")
        element = ElementTree.SubElement(element, f"{{{_NAMESPACE}}}{tag}") if found is None else found
    element.text = text
