"""What the lookup tool told one character, which the chat's history then keeps.

The answer is set in a tag that names that character. The tag survives any memory or checkpoint, and
a ReAct agent's habit of copying results into its reply. A prompt for another leaves the answer out.
"""

import html
import re
from collections.abc import Sequence

from wi_core.prompt.messages import M, MessageFormat, content_of, with_text_changed

_OPENING = '<looked-up for="'
_ANSWER = re.compile(rf'{_OPENING}([^"]*)">\n.*?(?:\n</looked-up>|\Z)', re.DOTALL)
_OUR_TAG = re.compile(r"<(?=/?looked-up)")
LEFT_OUT = "[This answer was for another character.]"


def for_character(answer: str, char: str | None) -> str:
    return f'{_OPENING}{html.escape(char or "")}">\n{_OUR_TAG.sub("&lt;", answer)}\n</looked-up>'


def without_others_answers(
    form: MessageFormat[M], chat: Sequence[M], char: str | None
) -> Sequence[M]:
    def shown(answer: re.Match[str]) -> str:
        return answer[0] if answer[1] == html.escape(char or "") else LEFT_OUT

    places = form.results(chat)
    texts = form.texts([chat[place] for place in places])
    tagged = [place for place, text in zip(places, texts, strict=True) if _OPENING in text]
    if not tagged:
        return chat
    chat = list(chat)
    for place in tagged:
        written = content_of(form, chat[place])
        content = with_text_changed(written, lambda text: _ANSWER.sub(shown, text))
        if content != written:
            chat[place] = form.replace(chat[place], content)
    return chat
