"""A take's poses as columns, a bounded number of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aprilcam.takes.pose_rows import COLUMNS, Floats
from aprilcam.takes.take import Columns, Take

BATCH_ROWS = 60_000


def batches_of(take: Take) -> Iterator[Columns]:
    blocks, count = [], 0
    for block in take.pose_blocks():
        blocks.append(block)
        count += len(block["timestamp"])
        if count >= BATCH_ROWS:
            yield joined(blocks)
            blocks, count = [], 0
    if blocks:
        yield joined(blocks)


def joined(parts: Sequence[Columns]) -> Columns:
    if not parts:
        return {key: np.zeros(0) for key in COLUMNS}
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def taken(poses: Columns, rows: Any) -> Columns:
    return {key: column[rows] for key, column in poses.items()}


def rows_of_each_robot(poses: Columns) -> dict[int, NDArray[np.intp]]:
    order = np.argsort(poses["robot"].astype(np.int32), kind="stable")
    numbers, starts = np.unique(poses["robot"][order], return_index=True)
    return dict(zip(numbers.astype(int).tolist(), np.split(order, starts)[1:], strict=True))


def speeds_of(poses: Columns) -> Floats:
    return np.asarray(np.sqrt(sum(poses[f"v{axis}_cm_s"] ** 2 for axis in "xyz")))
