"""Which entries trigger which, and what each can cost with all that it brings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.scene import Scene
from wi_core.text.strings import counted
from wi_core.workbench.check.survey import Survey

if TYPE_CHECKING:  # It is slow to import, so each function that needs it does so.
    import networkx

    Digraph = networkx.DiGraph[CompiledEntry]

Triggers = Mapping[CompiledEntry, Mapping[CompiledEntry, str]]


class Edge(NamedTuple):
    """The content of `source` has `key`, a primary key of `target`. Both are ids."""

    source: str
    target: str
    key: str


@dataclass(frozen=True, repr=False)
class Graph:
    """`titles`, `tokens` and `cascades` are by id. A cascade is the worst case: the tokens of the
    entry and of all that it can lead to, if no secondary key, group, roll or timer stops any."""

    edges: list[Edge]
    titles: dict[str, str]
    tokens: dict[str, int]
    cascades: dict[str, int]
    budget: int
    around: str | None

    def to_mermaid(self) -> str:
        """The whole graph as a Mermaid flowchart."""
        names = {entry_id: f"n{number}" for number, entry_id in enumerate(self.titles)}
        linked = {entry_id for edge in self.edges for entry_id in edge[:2]}
        titles = {i: title for i, title in self.titles.items() if i in linked}
        nodes = [f'{names[i]}["{_quoted(title)}"]' for i, title in titles.items()]
        links = [f'{names[a]} -->|"{_quoted(key)}"| {names[b]}' for a, b, key in self.edges]
        return "\n    ".join(["flowchart LR", *nodes, *links])

    def __repr__(self) -> str:
        size = counted(len(self.titles), "entry", "entries")
        return f"<Graph: {size}, {counted(len(self.edges), 'trigger')}>"

    def _repr_html_(self) -> str:
        from wi_core.workbench.graph.view import graph_html

        return graph_html(self)


def graph(catalog: Catalog, around: str | None, scene: Scene) -> Graph:
    centre = None if around is None else catalog[around]
    survey = Survey(catalog, scene)
    triggers: Triggers = survey.triggers
    digraph = _digraph(triggers)
    cascades = _cascades(digraph, survey.tokens)
    if centre is not None:
        triggers = _neighbourhood(triggers, digraph, centre)
    edges = [Edge(a.id, b.id, key) for a, keys in triggers.items() for b, key in keys.items()]
    return Graph(
        edges=edges,
        titles={entry.id: entry.label for entry in triggers},
        tokens={entry.id: survey.tokens[entry] for entry in triggers},
        cascades={entry.id: cascades[entry] for entry in triggers},
        budget=catalog.budget,
        around=centre.id if centre else None,
    )


def _digraph(triggers: Triggers) -> "Digraph":
    import networkx

    digraph: Digraph = networkx.DiGraph()
    digraph.add_nodes_from(triggers)
    digraph.add_edges_from((a, b) for a, targets in triggers.items() for b in targets)
    return digraph


def _neighbourhood(triggers: Triggers, digraph: "Digraph", centre: CompiledEntry) -> Triggers:
    """All that the entry leads to, and the entries that trigger it directly."""
    import networkx

    if centre not in triggers:  # It is disabled.
        return {}
    reached = networkx.bfs_tree(digraph, centre)
    causes = {cause: {centre: keys[centre]} for cause, keys in triggers.items() if centre in keys}
    return causes | {entry: dict(triggers[entry]) for entry in reached}


def _cascades(digraph: "Digraph", tokens: Mapping[CompiledEntry, int]) -> dict[CompiledEntry, int]:
    """Sets of entries are bits of an integer, since thousands of them can each hold thousands."""
    import networkx

    loops = networkx.condensation(digraph)
    reach: dict[int, int] = {}
    for loop in reversed(list(networkx.topological_sort(loops))):
        reach[loop] = sum(1 << int(entry.rank) for entry in loops.nodes[loop]["members"])
        for later in loops.successors(loop):
            reach[loop] |= reach[later]
    powers = range(max(tokens.values(), default=0).bit_length())
    planes = [
        sum(1 << int(x.rank) for x, cost in tokens.items() if cost >> power & 1) for power in powers
    ]
    totals = {
        loop: sum((bits & plane).bit_count() << power for power, plane in enumerate(planes))
        for loop, bits in reach.items()
    }
    return {entry: totals[loops.graph["mapping"][entry]] for entry in digraph}


def _quoted(text: str) -> str:
    return "".join(c if c.isalnum() or c == " " else f"#{ord(c)};" for c in text)
