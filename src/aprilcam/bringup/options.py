"""How a daemon was asked to run, and what follows from that for each of its processes."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from aprilcam.model.dictionaries import checked_names
from aprilcam.model.names import DEFAULT_NAMESPACE, checked_namespace
from aprilcam.model.options import Detector, FieldOptions
from aprilcam.takes.folders import is_take

Role = Literal["all", "camera", "field"]
Network = Literal["local", "lan"]


class DaemonOptions(FieldOptions):
    namespace: Annotated[str, AfterValidator(checked_namespace)] = DEFAULT_NAMESPACE
    role: Role = "all"
    network: Network = "local"
    peers: list[str] = []
    detector: Detector = "aprilcam"
    dictionary: Annotated[list[str], AfterValidator(checked_names)] = []
    use_sim_time: bool = False
    web: bool = True
    web_host: str = "127.0.0.1"
    web_port: Annotated[int, Field(ge=0, le=65_535)] = 8765
    rviz: bool = False

    @property
    def take(self) -> Path | None:
        """The one that is replayed."""
        return next(filter(is_take, (Path(camera.source) for camera in self.cameras)), None)

    def own_folder(self, folder: Path) -> Path:
        """Within the state or config folder. No other field, simulator or take may replace a file."""
        if self.namespace != DEFAULT_NAMESPACE:
            folder = folder / "namespaces" / (self.namespace[1:].replace("/", ".") or "_")
        return folder / "sim" if self.simulated else folder / "replay" if self.take else folder
