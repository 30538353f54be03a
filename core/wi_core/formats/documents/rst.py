"""reStructuredText and plain text, with their titles and their code marked as Markdown marks them.

That is all that cutting them into passages needs. Whatever is not recognised here stays as text,
so a directive that only Sphinx or one of its extensions knows loses nothing.
"""

import re
import textwrap

from wi_core.formats.documents.markup import Markup, is_local

_RULE = r"[!-/:-@\[-`{-~]"
_TITLE = re.compile(
    rf"(?:\A|(?<=\n\n)|(?<=\A\n))(?:(?P<over>{_RULE})(?P=over){{2,}}+ *\n *)?"
    rf"(?P<title>(?!\.\. |{_RULE}+ *\n)\S.{{0,300}})\n(?P<line>(?P<under>{_RULE})(?P=under)++) *$",
    re.MULTILINE,
)
_IN_A_TITLE = re.compile(r"(`+[^`]+`+)|(?<![^\W_])_|_(?![^\W_])|[<\[#{]")
_DIRECTIVE = re.compile(r"\.\. +(?:[\w-]+:)?([\w-]+) ?::(?: +(.*))?")
# After two dots, anything but a directive, a footnote, a substitution or a link to another site
_COMMENT = re.compile(r"\.\.(?: +(?![ \[|]|_.*: +\w+://).*)?")
_CODE = {"code", "code-block", "sourcecode", "console", "doctest", "testcode", "testoutput"}
_CODE |= {"parsed-literal", "math", "ipython"}
_SILENT = {"toctree", "index", "image", "highlight", "currentmodule", "contents", "meta", "todo"}
_SILENT |= {"rst-class", "testsetup", "testcleanup", "tabularcolumns", "role", "default-role"}
_INLINE = re.compile(
    r"``.+?``|(?<![\w`]):(?:[\w-]+:)?(?P<role>[\w-]+):`(?P<target>[^`]{1,500})`"
    r"|(?<![\w`])`(?P<label>[^`<]{1,300}?)\s*(?:<(?P<url>[^`<>]+)>)?`__?(?!\w)"
)
_FENCED = re.compile(r"^((`{3,})[^`\n]*\n(?s:.*?)^\2)$", re.MULTILINE)
_DIVIDER = re.compile(r"^ {0,3}~{4,} *$", re.MULTILINE)  # To Markdown, it would open code.
_DEEPEST = 12  # Directives that are nested deeper stay as they were typed.


def from_rst(text: str) -> str:
    lines = [line.expandtabs().rstrip() for line in text.split("\n")]
    parts = _FENCED.split("\n".join(_with_fences(_with_headings("\n".join(lines)).split("\n"))))
    prose = (_DIVIDER.sub("***", _INLINE.sub(_words_of, part)) for part in parts[::3])
    prose = (re.sub(r"\n{3,}", "\n\n", part) for part in prose)
    return "".join(part + code for part, code in zip(prose, [*parts[1::3], ""], strict=True))


def from_text(text: str) -> str:
    return _DIVIDER.sub("***", _with_headings(text))


def _with_headings(text: str) -> str:
    """A title is underlined. Each new style of line is one level below the styles before it."""
    levels: dict[tuple[str, str], int] = {}

    def heading(found: re.Match[str]) -> str:
        title = found["title"].strip()
        if len(found["line"]) < min(len(title), 4):
            return found[0]
        level = levels.setdefault((found["over"], found["under"]), min(len(levels) + 1, 6))
        title = _IN_A_TITLE.sub(lambda mark: mark[1] or f"\\{mark[0]}", title)
        return f"{'#' * level} {title}"

    return _TITLE.sub(heading, text)


def _with_fences(lines: list[str], depth: int = 0) -> list[str]:
    """Code is fenced, comments are gone, and a directive's text is no longer indented."""
    kept: list[str] = []
    start = 0
    while start < len(lines):
        line, text = lines[start], lines[start].lstrip()
        directive = _DIRECTIVE.fullmatch(text)
        is_marked = directive or _COMMENT.fullmatch(text) or text.endswith("::")
        if not is_marked or depth > _DEEPEST:
            kept.append(line)
            start += 1
            continue
        end = _end_of_block(lines, start)
        block = textwrap.dedent("\n".join(lines[start + 1 : end]))
        following = "".join(lines[end : end + 1])
        if directive and directive[2] and not block.strip() and _names(following, directive[2]):
            pass  # It only puts the title below it into an index.
        elif directive:
            kept += _directive(directive[1].lower(), directive[2] or "", block, depth)
        elif not _COMMENT.fullmatch(text):
            kept += [re.sub(r"(?:^|\s):$", "", line[:-1]), *_fenced(block)]
        start = end
    return kept


def _names(line: str, name: str) -> bool:
    return line.startswith("#") and line.lstrip("#").strip(" `") == name


def _end_of_block(lines: list[str], start: int) -> int:
    """The first line after this one that is indented no further than its text."""
    line = lines[start]
    if line.strip() == ".." and not "".join(lines[start + 1 : start + 2]):
        return start + 1  # An empty comment only separates two blocks.
    margin = len(line) - len(re.sub(r"^ *(?:(?:[-*+]|[\d#]+\.) +)?", "", line))
    end = start + 1
    if not line.lstrip().startswith("..") and "".join(lines[end : end + 1]):
        return end  # Code begins after a blank line.
    while end < len(lines) and not lines[end][: margin + 1].strip():
        end += 1
    return end


def _directive(name: str, argument: str, block: str, depth: int) -> list[str]:
    if name in _SILENT:
        return []
    if name == "raw":
        return [Markup(block).removed_from(block), ""]
    if name in _CODE:
        options = re.match(r"(?::[\w-]+:(?: .*)?\n)*", block)
        code = block[options.end() :] if options else block
        captions = re.findall(r"^:caption: (.*)", block.removesuffix(code), re.MULTILINE)
        is_language = re.fullmatch(r"[\w+#-]*", argument)
        return [*captions, *(_fenced(code, argument) if is_language else _fenced(argument + code))]
    return [f"{name}: {argument}".strip(), *_with_fences(block.split("\n"), depth + 1), ""]


def _fenced(code: str, language: str = "") -> list[str]:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`{3,}", code))])
    return ["", fence + language, code.strip("\n"), fence, ""] if code.strip() else []


def _words_of(found: re.Match[str]) -> str:
    """A role or a link as its reader sees it. Only a link to another site keeps its address."""
    if found["role"]:
        label = re.sub(r"(?<=\S)\s+<[^<>]*>\Z|\A!|\A~(?:\w*\.)*", "", found["target"])
        if found["role"] in ("pep", "rfc", "cve", "cwe", "issue", "ticket") and label[:1].isdigit():
            return f"{found['role'].upper()} {label}"
        return label if found["role"] in ("doc", "ref", "term") else f"`{label}`"
    if found["url"] and not (is_local(found["url"]) or re.fullmatch("[^:]*_", found["url"])):
        return f"[{found['label']}]({found['url']})"
    return found["label"] or found[0]
