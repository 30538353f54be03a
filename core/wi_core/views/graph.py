"""The trigger graph as a drawing, and a table of cascades."""

import itertools
from collections import Counter
from typing import Any, NamedTuple

import networkx
from fast_sugiyama import from_edges

from wi_core.tools.graph import Edge, Graph
from wi_core.views.render import render

MAX_NODES, MAX_EDGES, MAX_ROWS = 20, 60, 400
MAX_FAN_OUT = 4  # in a drawing that has to be cut down
BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW = 168, 36, 232, 46
Point = tuple[float, float]


class Drawing(NamedTuple):
    boxes: dict[str, Point]
    arrows: list[tuple[str, Edge]]  # an SVG path for each edge
    width: float
    height: float


def graph_html(graph: Graph) -> str:
    fan_out = Counter(edge.source for edge in graph.edges)
    ranked = sorted(graph.titles, key=lambda i: (-graph.cascades[i], -fan_out[i]))
    return render(
        "graph",
        graph=graph,
        drawing=_draw(_edges_to_draw(graph, fan_out)),
        ranked=ranked[:MAX_ROWS],
        fan_out=fan_out,
        box=(BOX_WIDTH, BOX_HEIGHT),
    )


def _edges_to_draw(graph: Graph, fan_out: Counter[str]) -> list[Edge]:
    """Nobody can read a thousand arrows, so a large graph is cut to a tree of its hubs."""
    if len(graph.edges) <= MAX_EDGES:
        return graph.edges
    edges = {(edge.source, edge.target): edge for edge in graph.edges}
    whole: networkx.DiGraph[str] = networkx.DiGraph(list(edges))
    drawn = [edge for edge in graph.edges if edge.target == graph.around][:MAX_FAN_OUT]
    seen = {edge.source for edge in drawn}
    for root in [graph.around] if graph.around else [i for i, _ in fan_out.most_common()]:
        queue = [root] if root not in seen else []
        seen.add(root)
        for source in queue:
            new = sorted(whole[source].keys() - seen, key=lambda i: (-fan_out[i], i))[:MAX_FAN_OUT]
            drawn += [edges[source, target] for target in new]
            seen.update(new)
            queue += new
            if len(drawn) >= MAX_NODES:
                return drawn[:MAX_NODES]
    return drawn


def _draw(edges: list[Edge]) -> Drawing:
    ids = list(dict.fromkeys(entry_id for edge in edges for entry_id in edge[:2]))
    by_ends = {(ids.index(edge.source), ids.index(edge.target)): edge for edge in edges}
    boxes: dict[str, Point] = {}
    arrows, top, width = [], 0.0, 0.0
    for nodes, _, _, links in from_edges(list(by_ends), vertex_spacing=10) if edges else []:
        points = _points(nodes, top)
        boxes |= {ids[node]: point for node, point in points.items() if node < len(ids)}
        for route in _routes(links or [], len(ids)):
            arrows.append((_path([points[node] for node in route]), by_ends[route[0], route[-1]]))
        top = max(y for _, y in points.values()) + ROW
        width = max(width, *(x + BOX_WIDTH for x, _ in points.values()))
    return Drawing(boxes, arrows, width + 2, top)


def _points(nodes: Any, top: float) -> dict[int, Point]:
    """The layout runs downwards; titles fit better from left to right."""
    highest = max(y for _, (_, y) in nodes)
    return {
        node: ((highest - y) / 10 * COLUMN + 1, top + x / 10 * ROW + 1) for node, (x, y) in nodes
    }


def _routes(links: Any, entries: int) -> list[list[int]]:
    """The layout bends a long edge at nodes of its own, numbered after ours."""
    onward = {start: end for start, end in links if start >= entries}
    routes = [[start, end] for start, end in links if start < entries]
    for route in routes:
        while route[-1] >= entries:
            route.append(onward[route[-1]])
    return routes


def _path(corners: list[Point]) -> str:
    is_forward = corners[0][0] < corners[-1][0]
    enter, leave = (0, BOX_WIDTH) if is_forward else (BOX_WIDTH, 0)
    middle = BOX_HEIGHT / 2 + (0 if is_forward else 8)  # Two-way triggers do not overlap.
    steps: list[str] = []
    for (x1, y1), (x2, y2) in itertools.pairwise(corners):
        x1, x2, y1, y2 = x1 + leave, x2 + enter, y1 + middle, y2 + middle
        bend = (x1 + x2) / 2
        steps.append(
            f"{'L' if steps else 'M'}{x1:g},{y1:g} C{bend:g},{y1:g} {bend:g},{y2:g} {x2:g},{y2:g}"
        )
    return " ".join(steps)
