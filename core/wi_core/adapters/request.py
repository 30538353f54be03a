"""One turn as every adapter runs it: search by meaning, scan, report."""

import dataclasses
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

from wi_core.engine import Engine
from wi_core.errors import brief
from wi_core.model.message import Message
from wi_core.prompt.placement import Placement, in_prompt_order
from wi_core.result import ScanResult
from wi_core.scan.admission import Activation
from wi_core.scan.chat import Chat
from wi_core.scan.clock import observe
from wi_core.scan.state import read_state
from wi_core.scene import Scene

CALL_OPTIONS = ("scene", "trigger", "force", "message_count")
SIDE_CALL = "quiet"
OnScan = Callable[[ScanResult], object]
OnSemanticError = Literal["raise", "warn"]


class HasMetadata(Protocol):
    @property
    def metadata(self) -> Mapping[str, Any]: ...


D = TypeVar("D", bound=HasMetadata)


@dataclass(frozen=True)
class Options:
    """The keywords that all adapters have in common."""

    engine: Engine
    scene: Scene | None = None
    scan_retrieved: bool = False
    on_scan: OnScan | None = None
    on_semantic_error: OnSemanticError = "raise"
    query_depth: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.engine, Engine):
            raise TypeError(f"expected an Engine, as in Engine(book), not {brief(self.engine)}")
        if self.on_semantic_error not in ("raise", "warn"):
            raise ValueError(
                f"on_semantic_error is 'raise' or 'warn', not {self.on_semantic_error!r}"
            )
        if self.query_depth is not None and self.query_depth < 1:
            raise ValueError(f"query_depth is at least 1, not {self.query_depth!r}")

    @classmethod
    def of(cls, adapter: object) -> "Options":
        """From an adapter that has them as fields, and whose user may change them."""
        return cls(**{f.name: getattr(adapter, f.name) for f in dataclasses.fields(cls)})

    def warn_of_lost_timers(self, remedy: str) -> None:
        if self.engine._catalog.has_timers:
            warnings.warn(
                f"sticky and cooldown cannot work for a chat with no id: {remedy}",
                stacklevel=2,
            )


class Request(Generic[D]):
    """`call` holds the per-call options. `is_whole` says that no history is being withheld."""

    def __init__(
        self,
        options: Options,
        messages: Sequence[Message],
        call: Mapping[str, Any],
        *,
        text_of: Callable[[D], str],
        is_whole: bool = True,
    ) -> None:
        self.passages: list[D] = []  # the retrieved documents that are not lore
        self._options, self._messages, self._is_whole = options, messages, is_whole
        self._call = {name: call[name] for name in CALL_OPTIONS if call.get(name) is not None}
        self._text_of = text_of
        self._similar: list[str] = []
        self._warnings: list[str] = []

    @property
    def is_side_call(self) -> bool:
        """A summary or a title, say: it reads the chat's state and must not move it."""
        return self._call.get("trigger") == SIDE_CALL

    @property
    def query(self) -> str:
        """What the vector search looks for."""
        depth = self._options.query_depth or self._options.engine.settings.scan_depth or 1
        return "\n".join(message.text for message in reversed(Chat(self._messages).newest(depth)))

    @property
    def context(self) -> str:
        return "\n\n".join(map(self._text_of, self.passages))

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Goes around the vector search, sync or async, and decides what its failure means."""
        try:
            yield
        except Exception as error:
            if self._options.on_semantic_error == "raise":
                raise
            self._warnings.append(f"the vector search failed, so only keys were used: {error!r}")
            warnings.warn(self._warnings[-1], RuntimeWarning, stacklevel=3)

    def add(self, retrieved: Iterable[D]) -> None:
        """Sorts one retriever's output. Two that share an index find the same passages."""
        known = set(map(self._text_of, self.passages))
        for document in retrieved:
            if (lore_id := document.metadata.get("lore_id")) is not None:
                self._similar.append(str(lore_id))
            elif self._text_of(document) not in known:
                self.passages.append(document)

    def scan(self, state: Mapping[str, Any] | None) -> ScanResult:
        result = self._options.engine.scan(
            self._messages,
            state=state,
            scene=self._scene(),
            trigger=self._call.get("trigger", "normal"),
            force=self._call.get("force", ()),
            similar=self._similar,
            message_count=self._message_count(state),
        )
        result.warnings += self._warnings
        if self._options.on_scan:
            self._options.on_scan(result)
        return result

    def _scene(self) -> Scene | None:
        scene: Scene | Mapping[str, Any] | None = self._call.get("scene", self._options.scene)
        if isinstance(scene, Mapping):  # as it arrives from JSON
            scene = Scene(**scene)
        if not (self._options.scan_retrieved and self.passages):
            return scene
        scene = scene or Scene()
        texts = [*scene.scan_texts, *map(self._text_of, self.passages)]
        return dataclasses.replace(scene, scan_texts=texts)

    def _message_count(self, state: Mapping[str, Any] | None) -> int | Literal["auto"]:
        """The clock takes a lone message for a new turn. One that is the whole chat is a retry."""
        count: int | Literal["auto"] = self._call.get("message_count", "auto")
        if count != "auto" or not self._is_whole or len(Chat(self._messages).newest(2)) != 1:
            return count
        before = read_state(state)
        if not before or observe(Chat(self._messages), None) != before["seen"]:
            return count
        is_first_or_summarised = before["n"] == 1 or len(self._messages) > 1
        return before["n"] if is_first_or_summarised else count


def placement_of(result: ScanResult) -> Placement:
    return result._placement


def lore_of(result: ScanResult, limit: int | None = None) -> list[Activation]:
    """The first `limit` entries to activate, in prompt order."""
    kept = {activation.id for activation in result.activated[:limit]}
    return [activation for activation in in_prompt_order(result._scan) if activation.id in kept]
