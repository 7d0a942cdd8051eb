"""Turns a blob into the four corners of the square it might be.

`spans` is (rows, 2) first and last columns, `hull` (points, 2) x and y, and `quad` (8,) x and y by turns.
"""

import math

import numpy as np

from aprilcam.model.compiling import kernel
from aprilcam.vision.state import Doubles, Integers, Records

SMALLEST_AREA = 45.0


@kernel
def _cross(hull: Doubles, first: int, second: int, x: float, y: float) -> float:
    """Positive if the point lies clockwise of the line between two points of the hull."""
    start, end = np.uint32(first), np.uint32(second)  # unsigned, to spare numba's check for negative indices
    start_x, start_y = hull[start, 0], hull[start, 1]
    return float((hull[end, 0] - start_x) * (y - start_y) - (hull[end, 1] - start_y) * (x - start_x))


@kernel
def convex_hull(runs: Records, blob: int, spans: Integers, hull: Doubles, width: int, height: int) -> int:
    """Clockwise, through the points where rows of pixels turn from light to dark. Returns how many.

    Returns 0 for a blob that touches the region's edge, since it is cut off or has no margin.
    """
    top, index = np.int64(runs[blob].line), np.uint32(blob)
    rows, line = runs[runs[blob].last].line - top + 1, -1
    if top == 0 or top + rows == height:
        return 0
    start = runs[blob].start
    for _ in range(runs[blob].members):
        run = runs[index]
        start, place = start if run.line == line else run.start, np.uint32(run.line - top)
        spans[place, 0], spans[place, 1], index, line = start, run.end, run.next, run.line
    left, right, area, wander = spans[0, 0], spans[0, 1], 0, 0
    for row in range(rows - 1):
        first, end = spans[row + 1, 0], spans[row + 1, 1]
        left, right, area = min(left, first), max(right, end), area + end - first
        wander += abs(first - spans[row, 0]) + abs(end - spans[row, 1])
    # Most blobs are slivers along edges, or ragged. A convex outline wanders twice its width at most.
    longest = max(rows, right - left)
    if left == 0 or right == width or area < max(25, longest * longest // 16) or wander > 5 * (right - left):
        return 0
    count = 0
    for step in range(2 * rows):
        row = step if step < rows else 2 * rows - 1 - step
        x, y = spans[row, 1 if step < rows else 0] - 0.5, float(top + row)
        y += -0.4 if row == 0 else 0.4 if row == rows - 1 else 0.0
        while count >= 2 and _cross(hull, count - 2, count - 1, x, y) <= 0.0:
            count -= 1
        hull[count, 0], hull[count, 1] = x, y
        count += 1
    return count


@kernel
def _farthest(hull: Doubles, count: int, first: int, second: int) -> tuple[int, float]:
    """The point between two others, going clockwise, that makes the largest triangle; and twice its area."""
    best, area, index = first, 0.0, first
    while index != second:
        size = -_cross(hull, first, second, hull[index, 0], hull[index, 1])
        if size > area:
            best, area = index, size
        index = index + 1 if index + 1 < count else 0
    return best, area


@kernel
def _side(hull: Doubles, count: int, first: int, second: int) -> tuple[float, float, float]:
    """The line a x + b y = c along the hull's long edges, which ignores a corner rounded by blur."""
    chord_x, chord_y = hull[second, 0] - hull[first, 0], hull[second, 1] - hull[first, 1]
    chord = chord_x * chord_x + chord_y * chord_y
    along_x = along_y = middle_x = middle_y = weights = 0.0
    index = first
    while index != second:
        after = index + 1 if index + 1 < count else 0
        x, y = hull[after, 0] - hull[index, 0], hull[after, 1] - hull[index, 1]
        length = math.sqrt(x * x + y * y)
        weight = ((x * chord_x + y * chord_y) ** 2 / (chord * length * length)) ** 8
        along_x, along_y = along_x + weight * x, along_y + weight * y
        middle_x += weight * length * (hull[index, 0] + 0.5 * x)
        middle_y += weight * length * (hull[index, 1] + 0.5 * y)
        weights += weight * length
        index = after
    return along_y, -along_x, (along_y * middle_x - along_x * middle_y) / weights


@kernel
def fit_quad(hull: Doubles, count: int, quad: Doubles) -> bool:
    """False unless the hull is nearly a quadrilateral."""
    area, a, c, longest = 0.0, 0, 0, 0.0
    for index in range(2, count):
        area += 0.5 * _cross(hull, 0, index - 1, hull[index, 0], hull[index, 1])
    if area < SMALLEST_AREA:
        return False
    for _ in range(2):
        a, longest = c, 0.0
        for index in range(count):
            distance = (hull[index, 0] - hull[a, 0]) ** 2 + (hull[index, 1] - hull[a, 1]) ** 2
            if distance > longest:
                c, longest = index, distance
    if longest > 14.0 * area:
        return False
    b, d = _farthest(hull, count, a, c)[0], _farthest(hull, count, c, a)[0]
    # In strong perspective the longest chord is a side, not a diagonal.
    if b == a:
        b, c = c, _farthest(hull, count, c, d)[0]
    elif d == c:
        d, c = c, _farthest(hull, count, b, c)[0]
    inside = 0.0
    for _ in range(3):
        if b == d:
            return False
        (c, first), (a, second) = _farthest(hull, count, b, d), _farthest(hull, count, d, b)
        if min(first, second) <= 0.0:
            return False
        a, b, c, d, inside = b, c, d, a, 0.5 * (first + second)
    if inside < 0.72 * area or a == b or b == c or c == d or d == a:
        return False
    corners = (a, b, c, d, a)
    before = _side(hull, count, d, a)
    for index in range(4):
        after = _side(hull, count, corners[index], corners[index + 1])
        turn = before[0] * after[1] - before[1] * after[0]
        quad[2 * index] = (before[2] * after[1] - before[1] * after[2]) / turn
        quad[2 * index + 1] = (before[0] * after[2] - before[2] * after[0]) / turn
        before = after
    return True
