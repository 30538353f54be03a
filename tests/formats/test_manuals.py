"""A manual's folder as it is: MDX, reStructuredText, text, and the markup of a site."""

import re
import unicodedata
import warnings

import pytest
from langchain_core.documents import Document

from wi_core import Engine, Lorebook, LorebookError
from wi_core.model.metadata import metadata_of

FILLER = "Words of no weight stand here to make the section long. " * 12


@pytest.fixture
def folder(tmp_path):
    def load(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Lorebook.load(tmp_path, name="b", **options)

    return load


def shown(book):
    return "\n".join(re.sub(r"^n(: |\n)", "", each.content) for each in book)


HEADINGS = {
    "md": "# Guide\n\n{}\n\n## Retries\n\n{}",
    "markdown": "# Guide\n\n{}\n\n## Retries\n\n{}",
    "MDX": "# Guide\n\n{}\n\n<Steps>\n    ## Retries\n\n    {}\n</Steps>",
    "rst": "=====\nGuide\n=====\n\n{}\n\n.. _retries:\n\nRetries\n=======\n{}",
    "txt": "Guide\n*****\n\n{}\n\nRetries\n~~~~~~~\n\n{}",
}


@pytest.mark.parametrize("suffix", HEADINGS)
def test_each_kind_breaks_at_its_headings(suffix, folder, tmp_path):
    text = HEADINGS[suffix].format(FILLER * 2, f"Set backoff. {FILLER}").replace("\n", "\r\n")
    book = folder({f"g.{suffix}": text})
    assert [each.uid for each in book] == ["g", "g#Guide > Retries"]
    best = Engine(book).search("backoff")[0].entry
    assert best.content == f"Guide > Retries: Set backoff. {FILLER.strip()}"
    assert metadata_of(best, "")["source"] == f"g.{suffix}#Retries"
    assert [each.uid for each in Lorebook.load(tmp_path / f"g.{suffix}")] == ["Guide", "Retries"]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("n.mdx", "<Tab>\n    ```py\n", "\n    ```\n</Tab>"),
        ("n.rst", ".. note::\n\n  So::\n\n", ""),
    ],
)
def test_indented_code_stays_whole(name, before, after, folder):
    steps = [f"# <Step/> {n}\nif {n}:\n  go(:a:`b`)" for n in range(30)]
    indented = re.sub(r"(?m)^(?=.)", "    ", code := "\n\n".join(steps))
    book = folder({name: f"{FILLER}\n\n{before}{indented}{after}\n\n{FILLER}"})
    assert len(book) > 1
    assert any(f"\n{code}\n```" in each.content for each in book)


SITE = {
    "<style>\np {}\n\na {}\n</style>\n\n<b>A</b><script src='x'>go()</script>": "<b>A</b>",
    "{{% note %}}A{{% /note %}} {{< tooltip text='pods' id=\"p\" >}}": "note: A pods",
    'A {{< glossary_tooltip term_id="deployment" >}} manages': "A deployment manages",
    '{{< feature since="v1" state="beta" >}}': "feature (since: v1, state: beta)",
    '{{< hero "Ann" class="mage" >}}': "hero (Ann, class: mage)",
    'A{{< figure src="/a.png" class="b" >}}': "A",
    "A{{< comment >}}secret{{< /comment >}}": "A",
    "{{< highlight go >}}\nf(<b/>)[a](/b)\n{{< /highlight >}}": "```\nf(<b/>)[a](/b)\n```",
    '{{< tab codelang="xml" >}}<svg>a</svg>\n{{< /tab >}}': "codelang: xml: <svg>a</svg>",
    '[A](/g/a.html#b) [`b[0]`](../b_(c).md "T") [C]({{< ref "c.md" >}})': "A `b[0]` C",
    "[A](a.b.md) [B](b/c.html#d) [C](c/) [D](d#e) の[E](#e)": "A B C D のE",
    "[A][a], [a] and [B][b]\n\n[a]: ./a.md\n[b]: https://b.org": "A, a and [B][b]\n\n[b]: https://b.org",
}
TEXT = [
    "[A](portal.example.com/apply) [B](help@example.com) [C](c.org/d.html) [D](d.org/) [E](e.pdf)",
    "handlers[name](event.data), m[i](a/b) and files[0](page.html)",
    "Use the <style> element for CSS, and close it with </style>.",
    "<script> opens it, and </script> closes it.",
    "List<String>, <YOUR_KEY>, f[i](x), a[0][1] and a < B > c",
    "[A](https://a.org/b) [B](//b.org/c) [C](mailto:c@d.org) [D](www.d.org)",
    "`<script>` and `<B/>` and `{{< a >}}` and `[a](/b)`, then `</script>`",
    "```jsx\nimport A from 'a'\n\n<A>{/* b */}</A>\n<style>c</style>\n```",
    "It opens with <script> here.\n\nIt ends with </script> there.",
    "import duties are due, and we\nexport default values.\n\n- export const is a phrase",
]


@pytest.mark.parametrize("name", ["n.md", "n.mdx"])
@pytest.mark.parametrize("text", [*SITE, *TEXT], ids=lambda text: text[:30])
def test_markup_goes_and_what_it_says_stays(text, name, folder):
    assert shown(folder({name: text})) == SITE.get(text, text)


COMPONENTS = {
    '<Tabs>\n<Tab value="x" label="Linux">\n\nA\n\n</Tab>\n</Tabs>': "Linux:\n\nA",
    '<TabItem value="windows">\nA\n</TabItem>': "windows:\n\nA",
    '<Note type="info" icon="a b">A</Note> <Icon\n  name=""\n/>B': "Note (type: info): A B",
    '<Field body="id" type="str" required>A</Field>': "body: id, type: str, required: A",
    '<Card href="https://a.org" title="Read it" /> <Card href="/b"/>': "https://a.org, Read it",
    "<Code code={`\n# a b\n  c\n`} />": "```\n# a b\n  c\n```",
    "<Do>Ask.</Do>\n<Dont>Guess.</Dont>": "Do: Ask.\nDont: Guess.",
    '<Price a={[{b: "c>"}]} n={49} style={{top: 0}} {...d} />': 'Price (a: [{b: "c>"}], n: 49)',
    "<Alice>I hid the key.</Alice>": "Alice: I hid the key.",
    '<Package Include="Serilog" Version="3.1" />': "Package (Include: Serilog, Version: 3.1)",
}


@pytest.mark.parametrize("text", COMPONENTS, ids=lambda text: text[:30])
def test_only_mdx_has_components_and_their_facts_stay(text, folder):
    markdown, mdx = folder({"n.md": text, "n.mdx": text})
    assert (shown([markdown]), shown([mdx])) == (text, COMPONENTS[text])


@pytest.mark.parametrize("heading", ["", "## Release\n\n"])
def test_a_components_label_is_in_the_passage_that_it_labels(heading, folder):
    update = '<Update label="v{0}" date="{0} May">\n\n{1}```\nnew in {0}\n```\n\n{2}\n</Update>\n'
    book = folder({"n.mdx": "".join(update.format(n, heading, FILLER[: n * 9]) for n in range(80))})
    for n in range(80):
        labelled = f"Update (v{n}, date: {n} May):\n\n```\nnew in {n}\n"
        assert any(labelled in each.content for each in book)


def test_a_link_in_html_loses_its_local_address(folder):
    other = '<a href="https://b.org">B</a>'
    assert shown(folder({"n.md": f'<a href="/a.html">A</a> {other}'})) == f"<a>A</a> {other}"


MDX = {
    "import A from './a'\nimport {\n  B,\n} from \"b\";\n\nText": "Text",
    "export const A = () => {\n  a()\n\n  return <p>b</p>\n}\n\nText": "Text",
    "A{/* secret */}B{ /* secret\n\n# Secret `\n*/ }C": "ABC",
    "<p>\n\n    A{/* secret */}\n\n</p>": None,
    "A\n{/* secret\n\nsecret": "A",
    "A glob {/*.js} is text.\n\nB": "A glob {/*.js} is text.\n\nB",
    "import A from 'a'\nText": "Text",
    "import A from 'a'\n\n  Text": "Text",
    "export const a =\n  `b\n\nc )`;\n\nText": "Text",
    "export const a = (\n\nText": "export const a = (\n\nText",
}


@pytest.mark.parametrize("text", MDX)
def test_mdx_loses_its_imports_and_comments(text, folder):
    assert shown(folder({"n.mdx": text})) == (MDX[text] or "A")
    given = [Document(text, metadata={"source": name}) for name in ("n.mdx", "n.md")]
    mdx, markdown = Lorebook.from_documents(given)
    assert mdx.content == (MDX[text] or text.replace("{/* secret */}", ""))
    assert markdown.content == text


RST = {
    "A\n\n.. secret\n   secret\n\n..\n   secret\n\n.. _here:\n\nB": "A\n\nB",
    "A\n\n..\n\n   A quote.": "A\n\n   A quote.",
    ":class:`~a.B`, :ref:`c <d>`, `e <f.html>`_, `g <https://h.org>`__, :pep:`8`, ``:i:`j```": (
        "`B`, c, e, [g](https://h.org), PEP 8, ``:i:`j```"
    ),
    "`A <a@b.org>`_ and `B <b_>`_": "[A](a@b.org) and B",
    ".. toctree::\n\n   a\n\n.. py:function:: f(x)\n\n   It adds.": "function: f(x)\n\nIt adds.",
    ".. code-block:: sh\n   :linenos:\n\n   .. a\n   ```": "````sh\n.. a\n```\n````",
    ".. raw:: html\n\n   <style>a {}</style>\n   <b>B</b>": "<b>B</b>",
    "- Run::\n\n    a\n\n  Then b.": "- Run:\n\n```\na\n```\n\n  Then b.",
    "... and %%a%% <!-- b --> [[c]] <D/>\n\n.. [1] A footnote.": None,
}


@pytest.mark.parametrize("text", RST, ids=lambda text: text[:30])
def test_rst_loses_its_comments_and_text_loses_nothing(text, folder):
    rst, plain = folder({"n.rst": text, "n.txt": text})
    assert (shown([rst]), shown([plain])) == (RST[text] or text, text)


@pytest.mark.parametrize("name", ["n.rst", "n.txt"])
def test_a_line_of_tildes_hides_no_later_title(name, file):
    book = Lorebook.load(file("One\n===\n\nA\n\n~~~~~~\n\nB\n\nTwo\n===\n\nC", name))
    assert [each.uid for each in book] == ["One", "Two"]


def test_a_titles_label_is_not_left_in_the_section_above(file):
    text = "A_B\n===\n\nA\n\n.. since:: 2\n\n.. setting:: C_D\n\nC_D\n===\n\nC"
    assert Lorebook.load(file(text, "n.rst"))["A_B"].content == "A_B\nA\n\nsince: 2"


def test_a_title_is_not_read_as_markdown(folder):
    [note] = folder({"n.rst": "The __init__ of ``<a_b>``\n=========================\n\nText."})
    assert "The __init__ of <a_b>" in note.keys


ROWS = range(300)
TABLES = [
    ("n.md", "| Plan | Price |\n|---|--:|\n", "| p{} | ten |\n", ""),
    ("n.md", "Plan | Price\n--- | ---\n", "[p{}](/a) | ten\n", ""),
    ("n.md", "<table>\n<tr><th>Plan</th></tr>\n", "<tr><td>p{}</td></tr>\n", "</table>"),
    ("n.rst", "+------+\n| Plan |\n+======+\n", "| p{:<3} |\n+------+\n", ""),
    ("n.rst", "==== =====\nPlan Price\n==== =====\n", "p{:<3} ten\n", "==== ====="),
    ("n.rst", ":header: Plan, Price\n", "p{}, ten\n", ""),
]


@pytest.mark.parametrize(("name", "header", "row", "end"), TABLES)
def test_every_passage_of_a_table_has_its_header(name, header, row, end, folder):
    text = header + "".join(map(row.format, ROWS)) + f"{end}\n\n{FILLER * 2}\n\n{FILLER * 2}"
    passages = [shown([each]) for each in folder({name: text})]
    rows = [each for each in passages if re.search(r"p\d", each)]
    assert len(rows) > 2
    assert all(each.startswith(header) and each.count("Plan") == 1 for each in rows)
    assert re.findall(r"p(\d+)", "".join(rows)) == list(map(str, ROWS))
    assert "Plan" not in passages[-1]


def test_what_is_not_read_is_counted_and_assets_are_not(folder, tmp_path_factory, tmp_path):
    (tmp_path / "more").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    files = dict.fromkeys(["a.md", "b.pdf", "c.html", "d.PNG", "e.css", "x/f.pdf"], "Text.")
    files |= {"old.txt": "café".encode("cp1252"), "book.txt": "entries:\n- content: secret"}
    with pytest.warns(UserWarning, match="from_documents") as heard:
        book = folder(files, exclude="x")
    counts = "1 linked folder, 2 files of other kinds, 1 data file, 1 unreadable file"
    assert counts in str(heard[0].message)
    assert [each.uid for each in book] == ["a"]
    with warnings.catch_warnings(action="error"):
        folder({}, exclude=["more", "*.pdf", "*.html", "*.txt"])
    with pytest.raises(LorebookError, match=r"no notes.*from_documents"):
        Lorebook.load(tmp_path / "x")


@pytest.mark.parametrize(
    "text",
    [
        "# Mine\nscan_depth: 2\nentries:\n- {keys: inn, content: Warm.}",
        "- keys: inn\n  content: Warm.",
        ' [\n{"keys": ["inn"], "content": "Warm."}]',
    ],
)
def test_a_lorebook_called_txt_is_still_a_lorebook(text, file):
    assert [each.content for each in Lorebook.load(file(text, "n.txt"))] == ["Warm."]


@pytest.mark.parametrize("text", ["[1] A note", "Todo: milk\nContent: none", "- milk\n- keys: two"])
def test_text_that_is_nearly_yaml_is_text(text, file):
    assert shown(Lorebook.load(file(text, "n.txt"))) == text


def test_rules_hold_in_every_kind(folder):
    book = folder({f"n.{kind}": "---\nwhen: a\n---\nText." for kind in ("mdx", "rst", "txt")})
    assert [each.when for each in book] == ["a"] * 3


def test_a_markdown_note_keeps_its_id_and_its_links_beside_a_namesake(folder):
    book = folder({"a.md": "A1.", "a.mdx": "A2.", "y.md": "[[a]]", "z.mdx": "[it](./a.mdx)"})
    assert [each.uid for each in book] == ["a", "a.mdx", "y", "z"]
    assert "b.a.mdx" in [each.id for each in Engine(book).scan("z").activated]
    assert book["y"].hidden_keys == ("a",)


def test_markup_takes_no_id_from_a_markdown_note(folder):
    """These are the ids that it had when its markup was still sent."""
    links = "\n\n".join(f"See [it](/{'long/' * 30}) and [that](other.mdx)." for _ in range(12))
    script = "<script>\n" + "let a = 1\n" * 250 + "</script>"
    book = folder({"n.md": f"# N\n\n{script}\n\n## Links\n\n{links}", "other.mdx": "Text."})
    assert [each.uid for each in book] == [
        "n",
        "n#N~2",
        "n#N~3",
        "n#N~4",
        "n#N > Links",
        "n#N > Links~2",
        "n#N > Links~3",
        "other",
    ]
    assert not re.search("long|let|mdx", shown(book))
    assert [each.id for each in Engine(book).scan("n").activated if "#N~" in each.id] == []


def test_a_link_triggers_only_from_its_own_passage(folder):
    book = folder({"n.md": "\n\n".join(f"{FILLER * 2}[[{name}|here]]" for name in "ABC")})
    assert [each.hidden_keys for each in book] == [("A",), ("B",), ("C",)]


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_an_embed_finds_a_name_however_its_accent_is_stored(stored, typed, folder):
    name, link = (unicodedata.normalize(form, "Café") for form in (stored, typed))
    assert folder({f"{name}.md": "Warm.", "n.md": f"![[{link}]]"})["n"].content == "n: Warm."
