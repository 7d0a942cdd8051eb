"""How the user types our command, for messages that say what to run."""

import os

COMMAND = os.environ.get("APRILCAM_COMMAND", "aprilcam")  # a checkout's script sets it
