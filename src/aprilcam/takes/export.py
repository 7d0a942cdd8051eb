"""A take's trajectories as a table, and as CSV, Parquet and TUM files."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow
import pyarrow.csv
import pyarrow.parquet

from aprilcam.errors import InvalidArgument, StorageFailed, UnknownRobot, UnreadableSource, listing
from aprilcam.model.names import checked_name
from aprilcam.model.rotations import quaternion_of
from aprilcam.model.spreadsheet import as_text
from aprilcam.takes.batches import batches_of, joined, rows_of_each_robot, speeds_of, taken
from aprilcam.takes.folders import DATA_FILE, METADATA_FILE, SUMMARY_FILE
from aprilcam.takes.messages import METRES_PER_CM
from aprilcam.takes.pose_rows import ACCELERATIONS
from aprilcam.takes.take import Columns, Take

_NUMBERS = (
    "x_cm", "y_cm", "z_cm", "roll_rad", "pitch_rad", "yaw_rad", "vx_cm_s", "vy_cm_s", "vz_cm_s", "speed_cm_s",
    "turn_rate_rad_s", "sigma_cm", "gap_s",
)  # fmt: skip
_TEXT_DIGITS = 6


def chosen_poses(take: Take, smooth: bool = False, robots: Collection[str] = ()) -> Iterator[Columns]:
    known = [robot.name for robot in take.summary.robots]
    if unknown := set(robots) - set(known):
        raise UnknownRobot(f"{take.summary.name} has no robot {min(unknown)!r:.80}; robots: {listing(known)}")

    def only_wanted(poses: Columns) -> Columns:
        numbers = [number for number, (name, _) in enumerate(take.robots) if name in robots]
        return taken(poses, np.isin(poses["robot"], numbers))

    batches = batches_of(take)
    if robots:
        batches = (poses for poses in map(only_wanted, batches) if len(poses["robot"]))
    if not smooth:
        return batches
    from aprilcam.takes.smoothing import smoothed  # numba adds half a second

    return smoothed(batches)


def table_of(take: Take, smooth: bool = False, robots: Collection[str] = ()) -> Any:
    """A pandas DataFrame."""
    tables = [_table(take, poses, smooth) for poses in chosen_poses(take, smooth, robots)]
    frame = pyarrow.concat_tables(tables or [_table(take, joined([]), smooth)]).to_pandas()
    frame.attrs = take.summary.model_dump(mode="json")
    return frame


def refuse_overwriting(take: Take, path: Path) -> None:
    if path.resolve() in [
        (take.folder / name).resolve() for name in (DATA_FILE, SUMMARY_FILE, METADATA_FILE)
    ]:
        raise InvalidArgument(f"{path} is part of the take, and is never overwritten")


def export(take: Take, kind: str, path: Path, smooth: bool = False, robots: Collection[str] = ()) -> None:
    refuse_overwriting(take, path)
    batches = chosen_poses(take, smooth, robots)
    try:
        if kind == "tum":
            _write_tum(take, batches, path)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        schema = _table(take, joined([]), smooth).schema
        with path.open("wb") as file:
            if kind == "csv":
                file.write(f"{','.join(schema.names)}\n".encode())
                for poses in batches:
                    _write_text(_table(take, poses, smooth, _rounded, as_text), file, ",")
            else:
                with pyarrow.parquet.ParquetWriter(
                    file, schema, use_dictionary=["robot", "playfield"]
                ) as out:
                    for poses in batches:
                        out.write_table(_table(take, poses, smooth))
    except OSError as error:
        raise StorageFailed(f"cannot write {path}: {error.strerror or error}") from error


def _rounded(values: Any) -> Any:
    return values.round(_TEXT_DIGITS) + 0.0  # adding zero drops the sign of -0


def _table(
    take: Take,
    poses: Columns,
    smooth: bool,
    number: Callable[[Any], Any] = np.asarray,
    text: Callable[[str], str] = str,
) -> Any:
    stamps, rows = poses["timestamp"], poses["robot"].astype(np.int32)
    poses = poses | {"speed_cm_s": speeds_of(poses)}
    columns = {"timestamp": number(stamps), "t_s": number(stamps - take.summary.started_at)}
    for part, key in enumerate(("robot", "playfield")):
        columns[key] = pyarrow.array([text(robot[part]) for robot in take.robots], pyarrow.string()).take(
            rows
        )
    for key in (*_NUMBERS, *(ACCELERATIONS if smooth else ())):
        columns[key] = pyarrow.array(number(poses.get(key, stamps[:0])), from_pandas=True)  # NaN is null
    return pyarrow.table(columns | {"calibration_stale": poses["calibration_stale"] > 0})


def _write_text(table: Any, file: IO[bytes], delimiter: str) -> None:
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter))


def _write_tum(take: Take, batches: Iterator[Columns], folder: Path) -> None:
    """Seconds, metres and a quaternion: `timestamp x y z qx qy qz qw`."""
    folder.mkdir(parents=True, exist_ok=True)
    begun: set[str] = set()
    for poses in batches:
        # A robot that was carried to another playfield has one file.
        names, numbers = np.unique([name for name, _ in take.robots], return_inverse=True)
        by_name = {"robot": numbers[poses["robot"].astype(int)]}
        places = [poses[f"{axis}_cm"] * METRES_PER_CM for axis in "xyz"]
        turns: Any = quaternion_of(poses["roll_rad"], poses["pitch_rad"], poses["yaw_rad"], np)
        columns = [_rounded(poses["timestamp"]), *(each.round(9) + 0.0 for each in (*places, *turns))]
        table = pyarrow.table(columns, names=list("txyzijkw"))
        for number, rows in rows_of_each_robot(by_name).items():
            try:
                name = checked_name(str(names[number]))
            except ValueError as error:
                raise UnreadableSource(f"{take.folder}: {error}") from None
            with (folder / f"{name}.tum").open("ab" if name in begun else "wb") as file:
                _write_text(table.take(rows), file, " ")
            begun.add(name)
