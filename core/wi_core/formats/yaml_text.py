"""YAML text to data, read so that a word stays the word that was typed.

Stock YAML turns the keys `no`, `1.10`, `007` and `12:30` into False, 1.1, 7 and 750. Here only
what JSON would write the same way is a number or a flag; fields convert the rest as they need.
"""

import math
import re
from typing import Any

import yaml

from wi_core.errors import LorebookError
from wi_core.formats.draft import check_count
from wi_core.formats.json_text import unique_pairs
from wi_core.formats.slips import advice

MAX_REPEATED = 16 * 2**20
_ABOVE_ENTRIES = ("data", "character_book", "lorebook", "content")  # in other programs' files
_SCALARS = {
    "null": r"~|null|",
    "bool": r"true|false",
    "int": r"0|-?[1-9][0-9]{0,99}",
    "float": r"-?[0-9]+\.[0-9]+(?:e[-+][0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 (PyYAML's own registry)

    def __init__(self, text: str, max_entries: int | None = None) -> None:
        super().__init__(text)
        self._max_entries = max_entries
        self._path: list[Any] = []  # the names and the numbers that lead to the node being read

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Parsing is slow, so a book is refused as soon as it has too many entries."""
        if parent is not None and self._is_at_entries(parent):
            check_count(len(parent.value) + 1, self._max_entries, is_all=False)
        self._path.append(getattr(index, "value", index))
        node = super().compose_node(parent, index)
        self._path.pop()
        return node

    def _is_at_entries(self, node: yaml.Node) -> bool:
        path = self._path[1:]
        if not path:
            return isinstance(node, yaml.SequenceNode)
        return path[-1] == "entries" and all(name in _ABOVE_ENTRIES for name in path[:-1])

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        unique_pairs([(name.value, _Place(name)) for name, _ in node.value if name.id == "scalar"])
        return node

    def construct_typed_float(self, node: yaml.ScalarNode) -> float | str:
        number = self.construct_yaml_float(node)
        return str(node.value) if node.value.endswith("0") and node.value != str(number) else number


class _Place:
    def __init__(self, node: yaml.Node) -> None:
        self._line = node.start_mark.line + 1

    def __repr__(self) -> str:
        return f"line {self._line}"


for _kind, _pattern in _SCALARS.items():
    _whole = re.compile(rf"(?:{_pattern})\Z")
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", _whole, None)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_typed_float)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # YAML folds its other line breaks into "\n" unless they are escaped.
        style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)

    def represent_words(self, words: tuple[str, ...]) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", words, flow_style=True)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(tuple, _Dumper.represent_words)


def parse_yaml(text: str, max_entries: int | None = None) -> Any:
    try:
        loader = _Loader(text, max_entries)
        root = loader.get_single_node()
        if root is None:
            return None
        if _unfolded_size(root, {}) > MAX_REPEATED + 2 * len(text):
            limit = MAX_REPEATED >> 20
            raise LorebookError(f"its aliases repeat more than the limit of {limit} MB")
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise LorebookError(_diagnosis(error, text)) from None
    except LorebookError:
        raise
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML lets plain errors through for a value that does not fit its !!tag.
        raise LorebookError(f"it is not JSON or YAML: {str(error).splitlines()[0]}") from None


def has_comments(text: str) -> bool:
    """The parser skips comments, so a # that is in none of its tokens starts one."""
    end = 0
    for token in yaml.scan(text, _Loader):
        start = token.start_mark.index
        # The token of a block of text includes its first line, which may end in a comment.
        is_block = isinstance(token, yaml.ScalarToken) and token.style in ("|", ">")
        first_line = text[start : token.end_mark.index].partition("\n")[0] if is_block else ""
        if "#" in text[end:start] + first_line:
            return True
        end = max(end, token.end_mark.index)
    return False


def _unfolded_size(node: yaml.Node, sizes: dict[int, float]) -> float:
    if isinstance(node, yaml.ScalarNode):
        return len(node.value) + 1
    if id(node) not in sizes:
        sizes[id(node)] = math.inf  # A node that contains itself never ends.
        pairs = node.value if isinstance(node, yaml.MappingNode) else [node.value]
        sizes[id(node)] = 1 + sum(_unfolded_size(item, sizes) for pair in pairs for item in pair)
    return sizes[id(node)]


def _diagnosis(error: yaml.MarkedYAMLError, text: str) -> str:
    mark = error.problem_mark
    if mark is None:
        return f"it is not JSON or YAML: {error.problem}"
    place = f"line {mark.line + 1}"
    return f"it is not JSON or YAML: {error.problem} at {place}{advice(text, mark.index)}"


def to_yaml(data: object) -> str:
    try:
        return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)
    except yaml.YAMLError as error:
        raise LorebookError(f"an extra field cannot be written: {error}") from None
