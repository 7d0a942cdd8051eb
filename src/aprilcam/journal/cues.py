"""A drive's graph: what was expected of a robot, joined to what the camera then saw."""

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from aprilcam.journal.entries import notability
from aprilcam.journal.records import DriveEdge, DriveGraph, DriveNode

MAX_NODES = 500


@dataclass
class Moment:
    id: int
    role: Literal["cue", "observation"]
    kind: str
    stamp: float
    label: str
    deadline: float = math.inf
    confirmed: bool | None = None
    answer: "Moment | None" = None

    def as_node(self, started_at: float) -> DriveNode:
        t_s = max(0.0, self.stamp - started_at)
        return DriveNode(
            id=self.id, role=self.role, kind=self.kind, t_s=t_s, label=self.label, confirmed=self.confirmed
        )


class Cues:
    def __init__(self) -> None:
        self.open: dict[Hashable, Moment] = {}
        self.climax: Moment | None = None
        self._moments: deque[Moment] = deque(maxlen=MAX_NODES)
        self._count = self._judged = self._confirmed = 0

    @property
    def match_rate(self) -> float | None:
        return self._confirmed / self._judged if self._judged else None

    def expect(
        self, key: Hashable, kind: str, stamp: float, label: str, within_s: float = math.inf
    ) -> Moment:
        self.open[key] = self._add(Moment(self._count, "cue", kind, stamp, label, stamp + within_s))
        return self.open[key]

    def observe(self, kind: str, stamp: float, label: str) -> Moment:
        moment = self._add(Moment(self._count, "observation", kind, stamp, label))
        if self.climax is None or notability(kind) > notability(self.climax.kind):
            self.climax = moment
        return moment

    def settle(self, key: Hashable, confirmed: bool, answer: Moment | None = None) -> None:
        if cue := self.open.pop(key, None):
            self.judge(cue, confirmed, answer)

    def judge(self, cue: Moment, confirmed: bool, answer: Moment | None) -> None:
        """Also revises a verdict, as when a robot obeys at first and then stalls."""
        self._judged += cue.confirmed is None
        self._confirmed += confirmed - bool(cue.confirmed)
        cue.confirmed, cue.answer = confirmed, answer

    def expire(self, stamp: float) -> None:
        for key in [key for key, cue in self.open.items() if cue.deadline < stamp]:
            self.settle(key, False)

    def graph(self, started_at: float) -> tuple[list[DriveNode], list[DriveEdge], int]:
        """Nodes in order of time, edges, and how many of the oldest nodes are no longer held."""
        moments = sorted(self._moments, key=lambda moment: moment.stamp)
        edges = [
            DriveEdge(
                source=cue.id,
                target=cue.answer.id,
                relation="confirmed_by" if cue.confirmed else "contradicted_by",
                lag_s=max(0.0, cue.answer.stamp - cue.stamp),
            )
            for cue in moments
            if cue.answer
        ]
        return [moment.as_node(started_at) for moment in moments], edges, self._count - len(moments)

    def _add(self, moment: Moment) -> Moment:
        self._count += 1
        self._moments.append(moment)
        return moment


def truncate_graph(graph: DriveGraph, max_nodes: int) -> DriveGraph:
    """Keeps the most notable observations with their cues, and then the latest."""
    weights = {node.id: notability(node.kind) for node in graph.nodes}
    if graph.climax and graph.climax.id in weights:
        weights[graph.climax.id] += 1
    for edge in graph.edges:
        weights[edge.source] = weights[edge.target] - 0.01
    kept = set(sorted(weights, key=lambda node: (weights[node], node), reverse=True)[:max_nodes])
    return graph.model_copy(
        update={
            "nodes": [node for node in graph.nodes if node.id in kept],
            "edges": [edge for edge in graph.edges if {edge.source, edge.target} <= kept],
            "nodes_cut": graph.nodes_cut + len(graph.nodes) - len(kept),
        }
    )
