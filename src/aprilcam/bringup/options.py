"""How a daemon was asked to run, and what follows from that for each of its processes."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from aprilcam.model.dictionaries import checked_names
from aprilcam.model.names import DEFAULT_NAMESPACE, checked_namespace
from aprilcam.model.options import Detector, FieldOptions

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

    def own_folder(self, folder: Path) -> Path:
        """Within the state or config folder. Neither another field nor the simulator may replace a file."""
        if self.namespace != DEFAULT_NAMESPACE:
            folder = folder / "namespaces" / (self.namespace[1:].replace("/", ".") or "_")
        return folder / "sim" if self.simulated else folder
