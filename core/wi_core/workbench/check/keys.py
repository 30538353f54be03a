"""Keys that do not do what their author meant."""

import re
from collections.abc import Iterator

from wi_core.errors import brief
from wi_core.index.compiled import CompiledEntry
from wi_core.model.macros.expand import preview
from wi_core.text.javascript import parser
from wi_core.text.javascript.probes import probes
from wi_core.text.javascript.tree import InvalidPatternError
from wi_core.text.keys import MARK, Key, LiteralKey, MacroKey, PlainKey, RefusedKey, RegexKey
from wi_core.text.strings import REGEX_KEY
from wi_core.workbench.check.findings import Finding, finding
from wi_core.workbench.check.survey import Survey

_PROBE_SECONDS = 0.05
_WILDCARD = re.compile(r"\w\*(?!\w)|^\*\w")
_SPEECH = re.compile(
    "[。！？!?…“”「」我你您吗嗎呢啊呀]|(?<![酒网網])吧|(?<![邀申])[请請](?![柬帖])|[是不]，"
    r"|(?:了|(?<!目)的)(?:，|$)|\b(?i:hello|hi|hey|please|thanks|i|you)\b"
)
_SYLLABLE = re.compile(r"[a-zA-Z\d]+|\w")  # or a word, in Latin letters
_LONGEST_NAME, _SHORTEST_VERSE = 6, 5
_MAX_SLOW = 100  # Each costs the whole of that time.
# What nearly every pair of messages has. The mark keeps a phrase from matching two of them.
_EVERYDAY = (
    "a an the and or but of to in on at for with as is are was be it that this not no so do have "
    "what I me my you your he him his she her we they . , ? "
    "的 了 是 我 你 他 她 在 不 有 一 這 这 那 。 の は が を に た て い 이 다 는 을"
).replace(" ", f" {MARK} ")


def _keys(survey: Survey) -> Iterator[tuple[CompiledEntry, PlainKey]]:
    for entry in survey.entries:
        yield from ((entry, key) for key in map(survey.plain, entry.all_keys) if key)


def invalid_regex(survey: Survey) -> Iterator[Finding]:
    for entry, key in _keys(survey):
        is_doubtful = isinstance(key, LiteralKey) and not entry.fields.literal
        if is_doubtful and (problem := _why_not_a_regex(key.text)):
            message = f"key {brief(key.text)} is matched as plain text, because {problem}"
            yield finding("invalid-regex", "error", entry, message, "correct the pattern")


def _why_not_a_regex(text: str) -> str | None:
    if written := REGEX_KEY.fullmatch(text):
        try:
            parser.parse(written[1], written[2])
        except InvalidPatternError as error:
            return str(error)
    body, slash, flags = text[1:].rpartition("/")
    if text[0] == "/" and slash and any(sign in body for sign in "\\|([*+?^$"):
        return "a / inside it is not escaped" if "/" in body else f"{flags!r} is not among gimsuy"
    return None


def slow_regex(survey: Survey) -> Iterator[Finding]:
    slow: set[str] = set()
    for entry, key in _keys(survey):
        if isinstance(key, RefusedKey):
            message = f"key {brief(key.text)} never matches, as {key.problem}"
            yield finding("slow-regex", "error", entry, message, "split it into simpler keys")
        elif isinstance(key, RegexKey) and (
            key.text in slow or (len(slow) < _MAX_SLOW and _stalls(key))
        ):
            slow.add(key.text)
            message = f"key {brief(key.text)} stalls on a short text that almost matches"
            fix = "rewrite it so that no two of its repeats can match the same text"
            yield finding("slow-regex", "warning", entry, message, fix)


def _stalls(key: RegexKey) -> bool:
    try:
        for text in probes(key.parsed()):
            subject = text + "".join(key.needles)
            key.compiled().search(subject, concurrent=False, timeout=_PROBE_SECONDS)
    except TimeoutError:
        return True
    return False


def common_key(survey: Survey) -> Iterator[Finding]:
    speakers = preview("{{user}}:\n" + MARK + "{{char}}:", survey.scene).text
    fix = "use a rarer key, add secondary keys, or make the entry constant"
    for entry in filter(_depends_on_primary_keys, survey.entries):
        for key in entry.keys:
            plain = survey.plain(key)
            if survey.matches(plain, _EVERYDAY):
                problem = "is in almost every message"
            elif _names_a_speaker(key, survey) and survey.matches(plain, speakers):
                problem = "matches the name in front of a speaker's messages"
            else:
                continue
            yield finding("common-key", "warning", entry, f"key {brief(key.text)} {problem}", fix)


def _names_a_speaker(key: Key, survey: Survey) -> bool:
    is_named = survey.scene.user or survey.scene.char or isinstance(key, MacroKey)
    return bool(is_named) and survey.catalog.settings.include_names


def _depends_on_primary_keys(entry: CompiledEntry) -> bool:
    needs_another_key = any(gate.is_shut_by() for gate in entry.key_gates)
    return not (entry.always_on or needs_another_key)


def joined_keys(survey: Survey) -> Iterator[Finding]:
    for entry, key in _keys(survey):
        if isinstance(key, LiteralKey) and _is_a_list(key.text, entry):
            shown = brief(key.text)
            message = f"{shown} is one key, since a full-width comma does not separate keys"
            yield finding("joined-keys", "warning", entry, message, "list each key by itself")


def _is_a_list(key: str, entry: CompiledEntry) -> bool:
    """A phrase has commas too, but it reads as speech or as verse, or the entry quotes it."""
    parts = re.split("[，、]", key)
    if len(parts) == 1 or _SPEECH.search(key):
        return False
    is_quoted = "、" not in key and key in entry.content
    lengths = [len(_SYLLABLE.findall(part)) for part in parts]
    is_verse = "、" not in key and min(lengths) >= _SHORTEST_VERSE
    return not (is_quoted or is_verse) and max(lengths) <= _LONGEST_NAME


def star_key(survey: Survey) -> Iterator[Finding]:
    """A key such as *sighs* is role-play's way to write an action, and means its stars."""
    for entry, key in _keys(survey):
        if isinstance(key, LiteralKey) and key.text.count("*") == 1 and _WILDCARD.search(key.text):
            message = f"the star in {brief(key.text)} is only a star, not a wildcard"
            fix = "drop it and set stemming, or write the key as a /regex/"
            yield finding("star-key", "warning", entry, message, fix)
