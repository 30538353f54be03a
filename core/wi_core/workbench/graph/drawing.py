"""Laying out boxes and arrows."""

import base64
import itertools
from typing import Any, NamedTuple

from wi_core.workbench.graph.edges import Edge

BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW = 172, 38, 224, 46
Point = tuple[float, float]
_ARROWS = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" preserveAspectRatio="none">'
    '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" '
    'orient="auto"><path d="M0,0 L8,4 L0,8 z" fill="#888"/></marker>'
    '<g fill="none" stroke="#888" stroke-width="1.3" marker-end="url(#tip)">{}</g></svg>'
)


class Drawing(NamedTuple):
    boxes: dict[str, Point]
    arrows: list[str]  # an SVG path for each edge
    width: int
    height: int


def arrows_url(drawing: Drawing) -> str:
    paths = "".join(f'<path d="{path}"/>' for path in drawing.arrows)
    picture = _ARROWS.format(drawing.width, drawing.height, paths)
    return "data:image/svg+xml;base64," + base64.b64encode(picture.encode()).decode()


def draw(edges: list[Edge]) -> Drawing:
    from fast_sugiyama import from_edges  # It is in the graph extra.

    ids = list(dict.fromkeys(entry_id for edge in edges for entry_id in edge[:2]))
    ends = [(ids.index(edge.source), ids.index(edge.target)) for edge in edges]
    boxes: dict[str, Point] = {}
    arrows, top, width = [], 0.0, 0.0
    for nodes, _, _, links in from_edges(ends, vertex_spacing=10) if edges else []:
        points = _points(nodes, top)
        boxes |= {ids[node]: point for node, point in points.items() if node < len(ids)}
        for route in _routes(links or [], len(ids)):
            arrows.append(_path([points[node] for node in route]))
        top = max(y for _, y in points.values()) + ROW
        width = max(width, *(x + BOX_WIDTH for x, _ in points.values()))
    return Drawing(boxes, arrows, round(width) + 2, round(top))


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
        curve = f"C{bend:g},{y1:g} {bend:g},{y2:g} {x2:g},{y2:g}"
        steps.append(f"{'L' if steps else 'M'}{x1:g},{y1:g} {curve}")
    return " ".join(steps)
