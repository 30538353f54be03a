"""Documents, notes and tables that were not written for us, with no settings."""

from pathlib import Path

import openpyxl
import pytest
from langchain_core.documents import Document
from llama_index.core import schema
from openpyxl.styles.numbers import BUILTIN_FORMATS

import dialogues
import wi_llamaindex
from cases import SHARED
from helpers import chat, entry, fired, needs_shared
from wi_core import Engine, Lorebook, LorebookError, Scene, Settings
from wi_langchain import WorldInfoRetriever, lore_tool

SMALL = Path(__file__).parents[1] / "data" / "sources"
REAL = SHARED / "sources" / "real"
FILLER = "Words of no weight stand here to make the section long. " * 12


def sent(book, said, **settings):
    result = Engine(book, settings=Settings(**settings)).scan(said)
    return "\n".join(activation.content for activation in result.activated)


def folder(tmp_path, **notes):
    for name, text in notes.items():
        (tmp_path / f"{name}.md").parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.md").write_text(text, encoding="utf-8")
    return Lorebook.load(tmp_path, name="b")


def terms(*names):
    return Lorebook.from_records(
        [{"term": n, "definition": f"Fact{i}."} for i, n in enumerate(names)]
    )


def manual(**sections):
    return "# Manual\n" + "".join(f"## {h}\n{text} {FILLER}\n\n" for h, text in sections.items())


@pytest.mark.parametrize(
    ("file", "said", "wanted", "unwanted"),
    [
        ("paren.csv", "What is an SLA?", ["uptime"], ["accounts"]),
        ("paren.csv", "Our service level agreement", ["uptime"], []),
        ("acronyms.csv", "Who can help us with it?", [], ["agency", "mends"]),
        ("acronyms.csv", "Ask the WHO about GPUs", ["agency", "draws"], ["mends"]),
        ("acronyms.csv", "what is a gpu", ["draws"], []),
        ("pairs.csv", "nut and bolt", ["nut: Mutter", "bolt: Bolzen"], []),
        ("faq.csv", "how do i pay", ["How do I pay? By card."], []),
        ("pandas-index.csv", "levy or toll", ["yearly", "gate"], ["0"]),
        ("side-note.xlsx", "levy or toll", ["charge", "gate"], ["check this"]),
        ("merged.xlsx", "levy", ["A charge.", "Waived"], []),
        ("formats-and-hidden.xlsx", "discount, next price", ["15%", "$19.90"], ["announced"]),
        ("far-style.xlsx", "levy", ["A charge."], []),
        ("open-quote.tsv", "nail screw bolt", ['"Big one', "Screw: It", '"Heavy" is'], []),
        ("group-column.csv", "refund and invoice", ["a week", "monthly"], []),
        ("ordinary-properties", "Fence, Lookout, Feast", ["stolen", "whistles"], ["eels"]),
        ("bad-front", "Brannoc and Ysolt", ["cooper", "midwife"], ["npc"]),
        ("dup-prop", "Ysolt, Template", ["midwife", "A template."], ["rank"]),
        ("comments", "Keeper", ["by the quay.", "Press"], ["guilty", "door", "a1b2", "song"]),
        ("props-only", "Brannoc, Ysolt", ["cooper", "She is midwife."], ["INPUT", "LIST", "this."]),
        ("index-key", "Check the index", [], ["Cold", "Warm"]),
        ("big-note", "What can a ranger do?", ["Ranger > Level"], []),
        ("keywords.json", "the mill", ["rye"], []),
    ],
)
def test_the_small_sources(file, said, wanted, unwanted):
    lore = sent(Lorebook.load(SMALL / file), said)
    assert [text for text in wanted + unwanted if text in lore] == wanted


@pytest.mark.parametrize(
    ("file", "note"),
    [
        ("formats-and-hidden.xlsx", "the sheet 'Drafts' is hidden"),
        ("ordinary-properties", "If that is a date or a time, give the field another name"),
        ("aid-script-keys.json", "will not match"),
        ("bad-front", "front matter was not read"),
    ],
)
def test_what_their_notes_say(file, note):
    assert any(note in each.text for each in Lorebook.load(SMALL / file).notes)


def test_a_false_header_is_not_listed():
    with pytest.raises(LorebookError, match="Its columns are 'Systeem', 'Vraag'"):
        Lorebook.load(SMALL / "false-header.xlsx")


def test_a_question_finds_its_row_first_everywhere():
    engine = Engine(Lorebook.load(SMALL / "faq.csv"))
    assert "By card" in engine.search("how do i pay")[0].content
    assert "By card" in lore_tool(engine).invoke("how do i pay")


def test_the_real_sources():
    needs_shared()
    engine = Engine(book := Lorebook.load(REAL / "cloud-native"))
    for term, note in {
        "RBAC": "role-based",
        "SaaS": "software-as",
        "mTLS": "mutual",
        "CI": "continuous-int",
    }.items():
        assert note in engine.scan(f"What is {term}?").activated[0].id
    assert not [e for e in book if "_index" in e.keys or e.uid == "search"]
    assert len(book.notes) <= 4
    bold = Lorebook.load(REAL / "bold-terms.md")
    text = (REAL / "bold-terms.md").read_text(encoding="utf-8")
    assert len(bold) == text.count("\n\n**")
    assert bold["ANT catalog"].content.startswith("Glossary > ANT catalog\nNSA's")
    assert "Agile: 애자일" in sent(Lorebook.load(REAL / "english-korean.csv"), "Agile")
    pairs = Lorebook.load(REAL / "no-header.csv", columns={0: "term", 1: "content"})
    rows = (REAL / "no-header.csv").read_text(encoding="utf-8").splitlines()
    assert len(pairs) == sum(bool(row.partition(",")[2].strip()) for row in rows)


def test_the_glossary_chats_on_its_own_folder():
    needs_shared()
    book = Lorebook.load(REAL / "cloud-native", name="glossary")
    recalls = [
        any(a.id.partition("#")[0] in turn.gold for a in engine.scan(turn.messages).activated)
        for engine in (Engine(book, settings=Settings(budget=b)) for b in dialogues.BUDGETS)
        for turn in dialogues.turns_of("glossary")
    ]
    assert sum(recalls) / len(recalls) >= 0.82


def test_documents_of_both_frameworks_stay_text_and_set_no_rule():
    metadata = {"source": "a.pdf", "page": 2, "group": "x", "enabled": False, "when": "no", "n": []}
    node = schema.NodeWithScore(
        node=schema.Node(text_resource=schema.MediaResource(text="Herons wade."))
    )
    given = [
        Document("@@depth 1\nOtters greet {{user}} %%here%% [[x]].", metadata=metadata),
        schema.Document(text="Badgers dig.", metadata={"file_name": "b.txt", "title": "Setts"}),
        node,
        "Voles hide.",
    ]
    retriever = WorldInfoRetriever(engine=Engine(book := Lorebook.from_documents(given)))
    [otters] = retriever.invoke("otters", scene=Scene(user="Ada"))
    assert otters.page_content == given[0].page_content
    assert otters.metadata.items() >= {"source": "a.pdf", "page": 2, "group": "x"}.items()
    assert sent(book, "badger, heron, vole").count(".") == 3
    assert book["b.txt"].content == "Setts: Badgers dig."
    assert [e.uid for e in book] == [e.uid for e in Lorebook.from_documents(given[::-1])][::-1]
    with pytest.raises(TypeError, match="a Document, a node or a string"):
        Lorebook.from_documents([3])


@pytest.mark.parametrize(
    "metadata",
    [
        {"source": "notes/Inn.MD"},
        {"source": "https://example.org/inn.md?raw=1"},
        {"file_path": "upload-7", "file_name": "inn.markdown"},
        {"source": "upload-7", "file_type": "text/markdown"},
    ],
)
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("A%%secret%%B<!-- secret\n\n# Secret -->C", "ABC"),
        ("A\n%% secret\n\nsecret", "A"),
        ("A <!-- B %%secret%%C", "A <!-- B C"),
        ("A %% B <!-- secret -->C", "A %% B C"),
        ("`%%a%%`\n```\n<!-- b -->\n```%%c%%", "`%%a%%`\n```\n<!-- b -->\n```%%c%%"),
    ],
)
def test_a_markdown_document_loses_its_closed_comments(text, shown, metadata):
    book = Lorebook.from_documents([Document(text, metadata=metadata)])
    assert [each.content for each in book] == [shown]


def test_other_documents_have_no_comments():
    text = "Open it with <!-- and end it with -->. %%Name%% is filled in."
    batch = "for %%i in (*.txt) do echo %%i"
    book = Lorebook.from_documents([Document(text, metadata={"source": "a.md.pdf"}), batch, text])
    assert ([each.content for each in book], book.notes) == ([text, batch, text], ())


def test_a_long_note_is_split_and_its_name_brings_the_best_passage_first(tmp_path):
    code = "```\n" + "\n\n".join(f"step({n})" for n in range(90)) + "\n```"
    text = manual(Install="Use pip.", Retries="Set backoff.", Steps=f"\n\n{code}\n\n")
    book = folder(tmp_path, manual=text, other="Proxies need a tunnel.")
    assert [e.uid for e in book][:3] == [
        "manual",
        "manual#Manual > Retries",
        "manual#Manual > Steps",
    ]
    assert any(code in e.content for e in book)
    found = wi_llamaindex.WorldInfoRetriever(Engine(book)).retrieve(
        "Backoff and proxies in the manual?"
    )
    assert [node.metadata["source"] for node in found[:2]] == ["manual.md#Retries", "other.md"]
    assert found[0].text.startswith("Manual > Retries: Set backoff.")
    edited = folder(tmp_path, manual=text.replace("Use pip.", "\n\n".join([FILLER] * 9)))
    assert {e.uid for e in book} < {e.uid for e in edited}


def test_a_notes_rules_hold_for_all_its_passages(tmp_path):
    text = manual(A="Alpha.", B="Beta.", C="Gamma.")
    book = folder(
        tmp_path, gated=f"---\nwhen: is_open\n---\n{text}", timed=f"---\nsticky: 2\n---\n{text}"
    )
    assert [e.when for e in book] == ["is_open"] * 3 + [""]


@pytest.mark.parametrize("suffix", ["json", "yaml", "csv"])
def test_a_saved_book_asks_for_the_same(tmp_path, suffix):
    book = folder(tmp_path, manual=manual(A="See [[other]].", B="Kilns.", C="C."), other="Otters.")
    book.save(tmp_path / f"saved.{suffix}")
    again = Lorebook.load(tmp_path / f"saved.{suffix}")
    assert again.entries == book.entries
    assert Engine(again).settings.selection == "relevance"
    assert sent(again, "a kiln") == sent(book, "a kiln") != ""


def test_only_links_trigger_unless_the_caller_asks(tmp_path):
    book = folder(
        tmp_path, Ash="Near Birch and [c](cedar-tree.md).", Birch="B1.", **{"cedar-tree": "C1."}
    )
    found = WorldInfoRetriever(engine=Engine(book)).invoke("Ash")
    assert {d.id: d.metadata.get("via") for d in found} == {"b.Ash": None, "b.cedar-tree": "b.Ash"}
    assert "B1" in sent(book, "Ash", recursive=True)
    assert Engine(book, settings=Settings(selection="order")).settings.selection == "order"


def test_an_authored_book_beside_documents_keeps_to_its_keys():
    authored = Lorebook(name="a", entries=[entry("it", "refund", content="Refund: otters.")])
    documents = Lorebook.from_documents(["Otters swim."])
    for scan in (
        Engine([authored, documents]).scan,
        lambda said: Engine(authored).scan(said, books=documents),
    ):
        assert [
            a.content for a in scan(chat("refund", "ok", "Do refunded otters swim?")).activated
        ] == ["Otters swim."]
        assert fired(scan("refund")) == ["it"]


@pytest.mark.parametrize("settings", [{}, {"selection": "order", "stemming": ()}])
@pytest.mark.parametrize(
    ("names", "said", "named"),
    [
        (["York", "New York"], "To New York", ["New York"]),
        (["York", "New York"], "From York to New York", ["New York", "York"]),
        (["C", "C#"], "In C++ or C#", ["C#"]),
        (["2.1", "1.4"], "firmware 2.1.4", []),
        (["firmware 2.1"], "firmware 2.1.", ["firmware 2.1"]),
        (["IS", "WHO"], "Who is the WHO?", ["WHO"]),
        (["北京", "北京大学"], "去北京大学", ["北京大学"]),
    ],
)
def test_the_longest_term_wins(names, said, named, settings):
    result = Engine(terms(*names), settings=Settings(**settings)).scan(said)
    assert sorted(a.entry.comment for a in result.activated if a.reason == "key") == named
    assert all(result.explain(name).detail for name in names)


def test_a_notes_names(tmp_path):
    book = folder(
        tmp_path,
        **{"orla-finch": "A.", "b": "---\nTITLE: Night Watch (NW)\n---\nB.", "README": "R."},
        c='# <a id="x"></a>The *Old* `Mill` {#mill}\nC.\n## More\nD.',
        LICENSE="MIT",
        empty="",
    )
    assert {e.uid: e.keys for e in book} == {
        "README": (),
        "b": ("b", "Night Watch (NW)", "Night Watch", "NW"),
        "c": ("c", "The Old Mill"),
        "orla-finch": ("orla-finch", "orla finch"),
    }


def test_embeds_are_filled_in_unless_a_rule_hides_them(tmp_path):
    book = folder(
        tmp_path,
        Hall="![[Rules#Fire]] ![[Secret]]",
        Rules="# Fire\nIt burns. ![[Water]]\n# Ice\nIt is cold.",
        Water="It quenches. ![[Hall]]",
        Secret="---\nwhen: is_known\n---\nThe butler.",
    )
    assert book["Hall"].content == "Hall: It burns. It quenches. Hall Secret"


def test_code_stays_as_typed(tmp_path):
    text = "Use it.\n\n    df[['a','b']]\n\n~~~\ndf[['c']] ^abcdef\n~~~\n\n" + "`" * 400
    assert folder(tmp_path, n=text)["n"].content == f"n\n{text}"


def test_a_price_list_gets_an_error_that_shows_the_call_that_loads_it():
    rows = [{"Plan": "Basic", "Price": "10 euros", "Seats": 2, "Margin": "private"}]
    with pytest.raises(
        LorebookError, match=r"columns={'Plan': 'term', 'Price': 'content', 'Seats'"
    ):
        Lorebook.from_records(rows)
    book = Lorebook.from_records(
        rows, columns={"Plan": "term", "Price": "content", "Seats": "content"}
    )
    assert sent(book, "basic") == "Basic\nPrice: 10 euros\nSeats: 2"


def test_one_bad_row_costs_that_row_and_a_group_can_be_asked_for(tmp_path):
    (path := tmp_path / "t.csv").write_text("term,definition,group\nA1,x,g\nB1,y,g,z\nC1,z,g\n")
    book = Lorebook.load(path, columns={"group": "group"})
    assert [(e.uid, e.group) for e in book] == [("A1", "g"), ("C1", "g")]
    assert "row 3" in book.notes[0].text


def test_a_folder_reports_its_progress(tmp_path):
    folder(tmp_path, a="A.", b="B.")
    calls = []
    Lorebook.load(tmp_path, progress=lambda *done: calls.append(done))
    assert calls == [(1, 2), (2, 2)]


def test_marinara():
    common = {
        "enabled": True,
        "role": "system",
        "characterFilterMode": "any",
        "characterFilterIds": [],
    }
    entries = [
        {"name": "King", "keys": ["ki.g"], "useRegex": True, "position": 2, "content": "K"},
        {
            "name": "Not",
            "keys": ["king"],
            "secondaryKeys": ["chess"],
            "selectiveLogic": "not",
            "content": "N",
        },
        {
            "name": "Gated",
            "keys": ["king"],
            "activationConditions": [{"field": "x"}],
            "content": "G",
        },
    ]
    data = {"lorebook": {"name": "M", "scanDepth": 5}, "entries": [common | e for e in entries]}
    book = Lorebook.from_dict({"type": "marinara_lorebook", "data": data})
    assert fired(Engine(book).scan("King")) == ["King", "Not"]
    assert fired(Engine(book).scan("chess king")) == ["King"]
    assert (book["King"].position, Settings.from_book(book).scan_depth) == ("at_depth", 5)


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (12.5, "G/通用格式", "12.5"),
        (5, '0"%"', "5%"),
        (1234.5, BUILTIN_FORMATS[7], "$1,234.50"),
        (-1234.5, BUILTIN_FORMATS[5], "($1,235)"),
        (1234.5, BUILTIN_FORMATS[43], "1,234.50"),
        (-12.5, BUILTIN_FORMATS[44], "$(12.50)"),
        (-5, "[Red][<0]-0;0", "-5"),
        (-5, "[<0](0);0", "(5)"),
        (-5, "[>=0]0;-0", "-5"),
        (-5, '[<1000]0;0,"k"', "-5"),
        (0.125, "0%", "13%"),
        (1_500_000, '"$"#,##0,"K"', "$1,500K"),
        (2_500_000, '$0.0,,"M"', "$2.5M"),
        (-5, '"$"#,##0.00', "-$5.00"),
        (501, "00000", "00501"),
        (1234.5, '#,##0.00 "kr"', "1,234.50 kr"),
        (2.5, "0.00", "2.50"),
        (2.5, "0.0#", "2.5"),
        (0.285, "0.00", "0.29"),
        (2125550123, "[<=9999999]###-####;(###) ###-####", "(212) 555-0123"),
        (-1200, "#,##0_);[Red](#,##0)", "(1,200)"),
        (0, '0;-0;"none; ask"', "none; ask"),
        (3, 'General" days"', "3 days"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.5, "# ?/?", "1 1/2"),
        (45000, "yyyy-mm-dd", "2023-03-15"),
        (7, "#,##0.00\\ [$€-407]", "7.00 €"),
    ],
)
def test_a_number_is_read_as_its_cell_shows_it_beside_an_unrelated_sheet(
    tmp_path, value, style, shown
):
    workbook = openpyxl.Workbook()
    for row in (["term", "definition"], ["Fee", value]):
        workbook.active.append(row)
    workbook.active["B2"].number_format = style
    workbook.create_sheet("Staff").append(["Name", "Title", "Date"])
    workbook.save(tmp_path / "t.xlsx")
    book = Lorebook.load(tmp_path / "t.xlsx")
    assert book["Fee"].content == f"Fee: {shown}"
    assert "'Staff' was left out" in book.notes[0]


def test_a_format_changes_a_key_but_no_field_that_is_a_number(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["keys", "content", "order", "delay", "probability"], [501, "A.", 1500, 2, 0.5]):
        workbook.active.append(row)
    styles = ["00000", "General", "#,##0", '0 "turns"', "0%"]
    for cell, style in zip(workbook.active[2], styles, strict=True):
        cell.number_format = style
    workbook.save(tmp_path / "t.xlsx")
    [row] = Lorebook.load(tmp_path / "t.xlsx")
    assert (row.keys, row.order, row.delay, row.probability) == (("00501",), 1500, 2, 50)


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("# Plan B\n**Price:** 30\n\n**Seats:** 1\n\n**Help:** no", "Plan B > Price: 30"),
        (
            "## Hours\nDaily.\n\nWe close at 5.\n---\n\n## Price\nTen",
            "Hours\nDaily.\n\nWe close at 5.",
        ),
        ("# Camp\n![[#Fire]]\n# Fire\nBurns.", "Camp: Burns."),
    ],
)
def test_one_file_loses_no_heading_no_line_and_no_embed(file, text, content):
    assert Lorebook.load(file(text, "one.md")).entries[0].content == content


def test_an_faq_with_a_name_column_keeps_its_questions():
    [row] = Lorebook.from_records(
        [{"name": "Billing", "question": "How do I pay?", "answer": "Card"}]
    )
    assert (row.content, row.keys) == ("How do I pay? Card", ("How do I pay?", "Billing"))


def test_a_link_tells_namesakes_apart_and_true_pages_are_kept(tmp_path):
    notes = {"a/setup": "A1.", "b/setup": "B1.", "g/index": "G1.", "zed": "[[b/setup]], [it](g/)"}
    notes |= {"license-keys": "Copyright Acme.", "templates/syntax": "Write `<% x %>`."}
    book = folder(tmp_path, **notes)
    assert len(book) == len(notes)
    assert sorted(a.id for a in Engine(book).scan("zed").activated) == [
        "b.b/setup",
        "b.g/index",
        "b.zed",
    ]


def test_a_transcript_on_one_line_is_cut_between_its_sentences():
    sentences = [f"This is sentence number {number}." for number in range(3000)]
    passages = [entry.content for entry in Lorebook.from_documents([" ".join(sentences)])]
    assert " ".join(passages).split() == " ".join(sentences).split()
    assert all(text.endswith(".") and len(text) <= 1800 for text in passages)


def test_passages_under_a_repeated_heading_have_ids_of_their_own():
    text = "".join(f"## Example\n{word * 150}\n\n" for word in ("one ", "two ", "six "))
    book = Lorebook.from_documents([Document(text, metadata={"source": "a.md"})])
    assert [each.uid for each in book] == ["a.md", "a.md#Example (2)", "a.md#Example (3)"]
