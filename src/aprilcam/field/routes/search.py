"""The shortest way between two points of a polygon with holes: A* over its visibility graph."""

import heapq
import math

import numpy as np
import shapely
from numpy.typing import NDArray

XY = tuple[float, float]
Complexes = NDArray[np.complex128]

_OFF_WALL_CM = 1e-3  # so that a line along a wall does not count as touching it


def shortest_way(ground: shapely.Polygon, start: XY, goal: XY) -> list[XY] | None:
    """Both points lie strictly inside. The graph is built only as far as the search goes."""
    walls = ground.boundary
    shapely.prepare(walls)
    corners, to_previous, to_next = _corners(ground)
    last = len(corners) + 1
    nodes = np.concatenate([corners, [complex(*start), complex(*goal)]])
    # A way may leave the start and reach the goal in any direction.
    to_previous, to_next = (np.concatenate([each, [0, 0]]).conj() for each in (to_previous, to_next))
    points, to_goal = nodes.view(np.float64).reshape(-1, 2), np.abs(nodes - nodes[last])
    costs, parents = np.full(len(nodes), math.inf), np.full(len(nodes), -1)
    costs[last - 1] = 0.0
    queue = [(0.0, 0.0, last - 1)]
    while queue:
        _, cost, node = heapq.heappop(queue)
        if node == last:
            way = []
            while node >= 0:
                way.append((float(points[node, 0]), float(points[node, 1])))
                node = parents[node]
            return way[::-1]
        if cost > costs[node]:
            continue
        # A shortest way only grazes a corner: both of the corner's walls are on one side of it.
        steps = nodes - nodes[node]
        lengths = np.abs(steps)
        slack = -4 * _OFF_WALL_CM * lengths
        ends = np.flatnonzero(
            ((steps * to_previous).imag * (steps * to_next).imag >= slack)
            & ((steps * to_previous[node]).imag * (steps * to_next[node]).imag >= slack)
            & (cost + lengths < costs - 1e-9)
        )
        lines = np.empty((len(ends), 2, 2))
        lines[:, 0], lines[:, 1] = points[node], points[ends]
        ends = ends[~shapely.intersects(walls, shapely.linestrings(lines))]
        costs[ends], parents[ends] = cost + lengths[ends], node
        for end in ends.tolist():
            heapq.heappush(queue, (costs[end] + to_goal[end], costs[end], end))
    return None


def _corners(ground: shapely.Polygon) -> tuple[Complexes, Complexes, Complexes]:
    """The corners that jut into the ground, and the directions of the two walls from each."""
    ground = shapely.geometry.polygon.orient(ground)  # the ground is then to the left of every wall
    coordinates, ring = shapely.get_coordinates(shapely.get_rings(ground), return_index=True)
    points = coordinates[:, 0] + 1j * coordinates[:, 1]
    is_wall = ring[:-1] == ring[1:]
    starts, walls, ring = points[:-1][is_wall], np.diff(points)[is_wall], ring[:-1][is_wall]
    walls /= np.maximum(np.abs(walls), 1e-12)
    previous = np.arange(len(walls)) - 1
    firsts = np.flatnonzero(np.diff(ring, prepend=-1))
    previous[firsts] = np.append(firsts[1:], len(walls)) - 1
    juts = (walls * walls[previous].conj()).imag < 0
    before, after = walls[previous][juts], walls[juts]
    outward = 1j * (before + after)
    return starts[juts] + _OFF_WALL_CM * outward / np.maximum(np.abs(outward), 1e-12), -before, after
