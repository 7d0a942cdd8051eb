"""Starting, watching and stopping the processes, with or without ROS launch."""

import os
import sys

# pip installs ROS packages, ours among them, into Python's own prefix, which no setup script has named.
_prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)), sys.prefix]
os.environ["AMENT_PREFIX_PATH"] = os.pathsep.join(dict.fromkeys(_prefixes))
