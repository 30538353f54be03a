"""Common slips in a typed or pasted file, which a parser's own message does not name."""

import re

NO_COMMENTS = "JSON has no comments, and YAML's start with #"
_ANYWHERE = {
    r"\A\s*```": "remove the Markdown ``` lines around it",
    r"(?m)^ *(//|/\*)": NO_COMMENTS,
}
_AT_THE_FAULT = {
    r",\s*[]}]": "remove the comma before the closing bracket",
    r"[“”，：]": "quotes, commas and colons must be the plain ASCII ones",
    "\u00a0": "replace the no-break space with an ordinary one",
    r"(?m)^ *\t *[-\w]": "indent with spaces, not tabs",
    r"(?m)^[^\"\n]*(\{\{|: .*: )": "put text that has {{macros}} or a colon in quotes",
}


def advice(text: str, fault: int) -> str:
    """The end of an error message, or nothing. A slip often shows only on the line after it."""
    before = "\n".join(text[:fault].split("\n")[-2:])
    after = re.findall(r",?\s*.*", text[fault : fault + 500])[0]  # Newer Pythons stop at a comma.
    near = before[-500:] + after
    for slips, place in ((_ANYWHERE, text), (_AT_THE_FAULT, near)):
        for pattern, remedy in slips.items():
            if re.search(pattern, place):
                return f"; {remedy}"
    return ""
