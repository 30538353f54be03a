"""The trigger graph as a drawing, and a list of cascades."""

from collections import Counter
from importlib.util import find_spec

import networkx

from wi_core.text.strings import full_name
from wi_core.workbench.graph.drawing import BOX_HEIGHT, BOX_WIDTH, COLUMN, Drawing, arrows_url, draw
from wi_core.workbench.graph.edges import Edge, Graph
from wi_core.workbench.render import render

MAX_NODES, MAX_EDGES, MAX_COLUMNS = 20, 60, 5  # of a drawing
MAX_FAN_OUT = 4  # in a drawing that has to be cut down
MAX_LISTED = 50_000


def graph_html(graph: Graph) -> str:
    onward: dict[str, list[Edge]] = {entry_id: [] for entry_id in graph.titles}
    for edge in graph.edges:
        onward[edge.source].append(edge)
    ranked = sorted(graph.titles, key=lambda i: (-graph.cascades[i], -len(onward[i])))
    listed, room = {}, MAX_LISTED
    for entry_id in ranked:
        listed[entry_id] = onward[entry_id][:room]
        room -= len(listed[entry_id])
    drawing = _drawing_that_fits(graph) if find_spec("fast_sugiyama") else None
    return render(
        "graph",
        graph=graph,
        drawing=drawing,
        arrows=drawing and arrows_url(drawing),
        size=(BOX_WIDTH, BOX_HEIGHT),
        ranked=ranked,
        onward=onward,
        listed=listed,
        max_listed=MAX_LISTED,
        full_name=full_name,
    )


def _drawing_that_fits(graph: Graph) -> Drawing:
    """A drawing shrinks to its box, so a long chain would leave no room for the titles."""
    edges = graph.edges if len(graph.edges) <= MAX_EDGES else _tree_of_hubs(graph)
    while (drawing := draw(edges)).width > MAX_COLUMNS * COLUMN:
        farthest = max(drawing.boxes, key=lambda i: (i != graph.around, drawing.boxes[i]))
        edges = [edge for edge in edges if farthest not in edge[:2]]
    return drawing


def _tree_of_hubs(graph: Graph) -> list[Edge]:
    """Nobody can read a thousand arrows."""
    fan_out = Counter(edge.source for edge in graph.edges)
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
