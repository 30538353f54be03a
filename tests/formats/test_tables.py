import csv
import io
import subprocess
import sys
import zipfile

import openpyxl
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import CHINESE, SALTMERE, engine_of, entry, fired
from test_saving import ENTRIES
from wi_core import Entry, Lorebook, LorebookError

ROWS = [
    ["Term", "Aliases", "Definition", "Order", "Constant"],
    ["Refund", "money back, chargeback", "Paid within 30 days;\nin full.", 100, False],
    [404, None, "Not found, café.", 5, True],
]
CLEAN = (
    Entry(
        uid="Refund",
        comment="Refund",
        keys=["Refund", "money back", "chargeback"],
        content=f"Refund\n{ROWS[1][2]}",
        literal=True,
    ),
    Entry(
        uid=404,
        comment="404",
        keys=["404"],
        content=f"404: {ROWS[2][2]}",
        order=5,
        constant=True,
        literal=True,
    ),
)


def as_csv(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


def as_xlsx(*sheets, far_off=None):
    workbook, packed = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    if far_off:
        sheet[far_off] = "x"
    workbook.save(packed)
    return packed.getvalue()


UNTIDY = [
    ["Our glossary"],
    [],
    [" TERM ", "synonyms", "Text", "order", "constant", None],
    ROWS[1],
    [""] * 5,
    ROWS[2],
    ["Total", None, None, 105],
]
SAVED = {
    "clean.csv": as_csv(ROWS),
    "bom.csv": "\ufeff"
    + as_csv(ROWS, delimiter=";").replace("True", "TRUE").replace("100", "100.0"),
    "untidy.CSV": "sep=;\n" + as_csv(UNTIDY, delimiter=";"),
    "unicode.tsv": as_csv(ROWS, delimiter="\t").encode("utf-16"),
    "clean.xlsx": as_xlsx(ROWS),
    "untidy.xlsx": as_xlsx([["Read me"]], UNTIDY),
    "two sheets.xlsx": as_xlsx(ROWS[:2], ROWS[::2]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_spreadsheets_save_it(file, name):
    assert Lorebook.load(file(SAVED[name], name)).entries == CLEAN


def test_records_as_pandas_gives_them():
    frame = pandas.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"Order": float})
    assert Lorebook.from_records(frame.to_dict("records")).entries == CLEAN
    assert Lorebook.from_records(frame).entries == CLEAN


def test_other_columns_are_mapped_or_kept_and_a_title_is_a_key_only_if_there_is_none(file):
    text = "Title,key,Answer,Text,disable\nA,,Yes.,x,\nB,b,No.,,TRUE\n"
    a, b = Lorebook.load(file(text, "faq.csv"), columns={"answer": "content"})
    assert (a.keys, a.content, a.extra, b.keys, b.enabled) == (
        ("A",),
        "Yes.",
        {"Text": "x"},
        ("b",),
        False,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Plan,Price\na,b", "no column is the content. Its columns are 'Plan', 'Price'"),
        ("term,definition,description\na,b,c", "several columns could be the content"),
        ("term,definition\na,b, and c", "row 2 .*'and c' is under no heading"),
        ('term,definition\na,"b\nc,d', "is a quote left open"),
        ("keys,definition,order\na,b,soon", "row 2.*'order' is 'soon'"),
    ],
)
def test_an_ambiguous_table_says_why(file, text, cause):
    with pytest.raises(LorebookError, match=cause):
        Lorebook.load(file(text, "book.csv"))


def test_what_looks_like_our_syntax_stays_text_unless_asked():
    rows = [{"term": "/help/", "text": "@@activate\n{{user}} <USER>"}]
    engine = engine_of(*Lorebook.from_records(rows))
    assert (fired(engine.scan("help")), engine.check()) == ([], [])
    assert engine.scan("Type /help/").text("before") == "/help/\n" + rows[0]["text"]
    assert (
        engine_of(*Lorebook.from_records(rows, literal=False)).scan("").text("before")
        == "User User"
    )


def test_ids_stay_when_rows_are_added():
    rows = [{"keywords": "a", "text": "1"}, {"term": "B", "text": "2"}, {"term": "B", "text": "3"}]
    before, after = (Lorebook.from_records(r) for r in (rows, [{"term": "C", "text": "4"}, *rows]))
    assert after.entries[1:] == before.entries


@pytest.mark.parametrize("path", [SALTMERE, CHINESE])
def test_a_book_goes_through_a_spreadsheet_whole(path, tmp_path):
    book = Lorebook.load(path)
    for _ in ("a new file", "over itself"):
        assert book.save(tmp_path / "edited.csv") == []
    assert Lorebook.load(tmp_path / "edited.csv") == book
    rows = list(csv.reader(io.StringIO((tmp_path / "edited.csv").read_text("utf-8-sig"))))
    (tmp_path / "edited.xlsx").write_bytes(as_xlsx(rows))
    assert Lorebook.load(tmp_path / "edited.xlsx") == book


@settings(max_examples=200)
@given(entries=st.lists(ENTRIES, max_size=3))
def test_any_book_reads_back_equal_or_says_what_is_lost(entries, tmp_path_factory):
    book, path = Lorebook(entries=entries), tmp_path_factory.getbasetemp() / "any.csv"
    notes = book.save(path)
    assert bool(notes) == (Lorebook.load(path) != book)
    assert all("�" in note for note in notes if "content" in note)  # a lone surrogate


def test_no_cell_is_a_formula(tmp_path):
    book = Lorebook(entries=[entry("=1+1", "@a", content="-x", order=-5), entry("'+b")])
    book.save(path := tmp_path / "book.csv")
    cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert Lorebook.load(path) == book


def test_saving_does_not_replace_someones_glossary(file):
    with pytest.raises(LorebookError, match="a table or notes that we did not write"):
        Lorebook.load(path := file(SAVED["clean.csv"], "mine.csv")).save(path)


@pytest.mark.parametrize("name", ["clean.csv", "clean.xlsx"])
def test_max_entries(file, name):
    path = file(SAVED[name], name)
    assert len(Lorebook.load(path, max_entries=2)) == 2
    with pytest.raises(LorebookError, match="more than 1 entries; the limit is 1"):
        Lorebook.load(path, max_entries=1)
    with pytest.raises(LorebookError, match="the limit is 1"):
        Lorebook.load(SALTMERE, max_entries=1)


def swollen():
    packed = io.BytesIO(as_xlsx(ROWS))
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet9.xml", b" " * 2**27)
    return packed.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@pytest.mark.parametrize("make", [swollen, lambda: as_xlsx(ROWS, far_off="XFD1048576")])
def test_a_workbook_past_a_limit_is_refused_under_a_cap_on_memory(file, make):
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28))"
    code = f"{cap}; import sys, wi_core; wi_core.Lorebook.load(sys.argv[1])"
    done = subprocess.run(
        [sys.executable, "-c", code, file(make())], capture_output=True, text=True
    )
    assert "more than the limit of" in done.stderr.splitlines()[-1]


def test_a_repeated_header_is_no_entry(file):
    book = Lorebook.load(file("term,definition\na,one\nterm,definition\nb,two\n", "book.csv"))
    assert [entry.comment for entry in book] == ["a", "b"]


@pytest.mark.parametrize("separator", [",", ";", "|", "\n", "，", "；", "、"])
def test_aliases_split_at_any_separator(separator):
    book = Lorebook.from_records([{"term": "a", "aliases": f"b{separator}c", "text": "One."}])
    assert book["a"].keys == ("a", "b", "c")
