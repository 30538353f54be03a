"""The notebook widget. Python scans and draws; the browser only sends what was typed."""

from typing import Any

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError("explore() needs anywidget: install worldinfo[notebook]") from error

from wi_core.errors import LorebookError
from wi_core.lorebook import Lorebook
from wi_core.result import ScanResult
from wi_core.settings import Settings
from wi_core.text.strings import counted, encodable
from wi_core.workbench.book import card_of
from wi_core.workbench.explain.view import scan_data
from wi_core.workbench.explore.editor import changes_to, fields_of, secondary_rule, warnings_for
from wi_core.workbench.explore.experiment import Experiment
from wi_core.workbench.prompt.view import prompt_data
from wi_core.workbench.render import asset, render

MAX_FOUND = 100


class Explorer(anywidget.AnyWidget):
    """What `Engine.explore` gives. Its attributes follow what is done in it."""

    _esm = asset("explorer.js")
    _css = asset("views.css") + asset("explorer.css")
    _form = traitlets.Unicode().tag(sync=True)
    _inputs = traitlets.Dict().tag(sync=True)
    _query = traitlets.Unicode().tag(sync=True)
    _chosen = traitlets.Unicode().tag(sync=True)
    _drafts = traitlets.Dict().tag(sync=True)  # by entry, what was typed and is not applied yet
    _panes = traitlets.Dict().tag(sync=True)

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(_form=render("explorer"), _inputs=_sendable(experiment.inputs()))
        self._experiment = experiment
        self.observe(self._on_inputs, "_inputs")
        self.observe(lambda _: self._show(self._found()), "_query")
        self.observe(lambda _: self._show(self._entry() | self._edits()), "_chosen")
        self.observe(lambda _: self._show(self._edits()), "_drafts")
        self.on_msg(self._on_message)
        self._show_all()

    @property
    def books(self) -> tuple[Lorebook, ...]:
        """The books, with the edits made here."""
        return tuple(self._experiment.catalog.books)

    @property
    def book(self) -> Lorebook:
        """The only book, with the edits made here."""
        if len(self.books) != 1:
            raise ValueError(f"there are {len(self.books)} books; take one from .books")
        return self.books[0]

    @property
    def settings(self) -> Settings:
        """The settings, as they are set here."""
        return self._experiment.catalog.settings

    @property
    def result(self) -> ScanResult:
        """The scan on show."""
        return self._experiment.result

    def __repr__(self) -> str:
        size = counted(self._experiment.catalog.size, "entry", "entries")
        return f"<Explorer of {size}; it needs a running notebook>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return {**data, "text/plain": repr(self)}, metadata

    def _on_inputs(self, _: object) -> None:
        problem = ""
        try:
            self._experiment.change(self._inputs)
        except Exception as error:  # A notebook would only log it, where nobody looks.
            problem = _problem(error)
        self._show_all(problem)

    def _on_message(self, widget: object, content: dict[str, Any], buffers: object) -> None:
        """Any message is answered, which tells the page that the kernel is still there."""
        if "fields" in content:
            try:
                self._experiment.edit(content["id"], content["fields"])
            except Exception as error:
                self._show({"edits": self._pane("error", problem=_problem(error))})
            else:
                self._drafts = {k: v for k, v in self._drafts.items() if k != content["id"]}
                self._on_inputs(None)  # What the form holds may still be refused.
        self.send({})

    def _show_all(self, problem: str = "") -> None:
        error = {"error": problem and self._pane("error", problem=problem)}
        self._show(error | self._edits() | self._scan() | self._found() | self._entry())

    def _show(self, panes: dict[str, str]) -> None:
        self._panes = self._panes | panes

    def _scan(self) -> dict[str, str]:
        now = self._experiment
        diff = None if now.previous is now.result else now.previous.diff(now.result)
        try:
            whole = now.prompt()
        except Exception as error:  # It is too long, or the embedding model failed.
            prompt = self._pane("no prompt", problem=f"{type(error).__name__}: {error}")
        else:
            prompt = self._pane(
                "prompt",
                view=prompt_data(whole),
                outlets=now.result.outlets,
                unsent=len(now.chat) - len(now.asked),
                others=now.others,
            )
        scan = self._pane("scan", scan=scan_data(now.result), diff=diff, change=now.last_change)
        return {"scan": scan, "prompt": prompt}

    def _found(self) -> dict[str, str]:
        entries, is_exact = self._experiment.find(self._query)
        found = [self.result.explain(entry.id) for entry in entries[:MAX_FOUND]]
        return {"found": self._pane("found", found=found, total=len(entries), is_exact=is_exact)}

    def _entry(self) -> dict[str, str]:
        if not (entry := self._experiment.catalog.get(self._chosen)):
            return {"why": "", "editor": ""}
        card = card_of(entry.written)
        return {
            "why": self._pane("why", why=self.result.explain(entry.id), card=card),
            "editor": self._pane(
                "editor",
                id=entry.id,
                texts=fields_of(entry.written),
                rule=secondary_rule(entry.written),
            ),
        }

    def _edits(self) -> dict[str, str]:
        now = self._experiment
        changes = {
            entry: changes_to(entry.written, fields)
            for entry_id, fields in self._drafts.items()
            if (entry := now.catalog.get(entry_id))
        }
        unapplied = [entry for entry in changes if changes[entry]]
        warnings: list[str] = []
        if entry := now.catalog.get(self._chosen):
            warnings += warnings_for(entry.written, changes.get(entry, {}), now.catalog, now.scene)
        return {
            "edits": self._pane("edits", edited=list(now.edited), unapplied=unapplied),
            "warnings": self._pane("warnings", warnings=list(dict.fromkeys(warnings))),
        }

    def _pane(self, name: str, **values: Any) -> str:
        return render("panes", self.books, pane=name, **values)


def _problem(error: Exception) -> str:
    """Any error but our own comes from the user's code, such as the vector search."""
    return str(error) if isinstance(error, LorebookError) else f"The scan failed with {error!r}"


def _sendable(inputs: dict[str, Any]) -> dict[str, Any]:
    chat = [{**row, "text": encodable(row["text"])} for row in inputs["chat"]]
    texts = {name: encodable(inputs[name]) for name in ("system", "variables")}
    return {**inputs, **texts, "chat": chat}
