"""A daemon that is started with no source takes the ones that it was last given."""

from typing import Any

from aprilcam.bringup.arguments import checked_options, resolve_options
from aprilcam.bringup.options import DaemonOptions
from aprilcam.field.last_sources import last_sources, remember_sources
from aprilcam.field.user_files import UserFiles
from aprilcam.model.paths import config_dir, state_dir


def resolve_or_recall(source: list[str] | None, camera: list[str] | None, **given: Any) -> DaemonOptions:
    plain = checked_options(namespace=given["namespace"])
    if not (source or camera or given["role"] == "field"):
        files = UserFiles.read(plain.own_folder(config_dir())).cameras.values()
        last = [] if any(file.source for file in files) else last_sources(plain.own_folder(state_dir()))
        if any(one.name for one in last):
            sources, names = [one.source for one in last], [one.name or "" for one in last]
            print(f"Using {', '.join(sources)}, as last time; `--source auto` takes the attached cameras.")
            return resolve_options(sources, names, **given)
    return resolve_options(source, camera, **given)


def remember(options: DaemonOptions) -> None:
    """The simulator has a state folder of its own, so trying it changes nothing."""
    remember_sources(options.own_folder(state_dir()), options.cameras)
