"""Folding lore into its neighbours, so that it breaks no provider's rules on roles."""

from collections.abc import Iterator, Sequence

from wi_core.prompt.content import joined
from wi_core.prompt.kit import Insert, Kit, M


def apart(kit: Kit[M], woven: Sequence[M | Insert]) -> list[M]:
    return [kit.make(x.role, x.text) if isinstance(x, Insert) else x for x in woven]


def folded(kit: Kit[M], woven: Sequence[M | Insert]) -> tuple[list[M], int | None]:
    """The messages, and the place of the first that has fleeting lore."""
    items = _merged(_without_assistant_at_edges(kit, _merged(woven)))
    prompt: list[M] = []
    fleeting_at = None
    for index, item in enumerate(items):
        if not isinstance(item, Insert):
            prompt.append(item)
            continue
        if item.is_fleeting:
            fleeting_at = len(prompt)
        following = items[index + 1] if index + 1 < len(items) else None
        if (
            following is not None
            and not isinstance(following, Insert)
            and _joins(kit, item, following)
        ):
            front = _marked(item) + "\n" * (item.role == "user")
            items[index + 1] = kit.surround(following, front, "", behind_marks=item.is_fleeting)
        elif prompt and _joins(kit, item, prompt[-1]):
            prompt[-1] = kit.surround(prompt[-1], "", _marked(item))
        else:
            prompt.append(kit.make(item.role, _marked(item)))
    return prompt, fleeting_at


def _marked(insert: Insert) -> str:
    """The model must not take lore for the user's own words."""
    return f"<lore>\n{insert.text}\n</lore>" if insert.role == "user" else insert.text


def _joins(kit: Kit[M], insert: Insert, neighbour: M) -> bool:
    return kit.sent_role(neighbour) == insert.role


def _without_assistant_at_edges(kit: Kit[M], woven: Sequence[M | Insert]) -> list[M | Insert]:
    """The assistant's lore becomes the user's at either end of the chat, and before a tool call."""

    def roles(items: Sequence[M | Insert]) -> Iterator[str]:
        own = (item.role if isinstance(item, Insert) else kit.sent_role(item) for item in items)
        return (role for role in own if role != "system")

    items = list(woven)
    for index, item in enumerate(items):
        if isinstance(item, Insert) and item.role == "assistant":
            is_first = "user" not in roles(items[:index])
            if is_first or next(roles(items[index + 1 :]), "tool") == "tool":
                items[index] = item._replace(role="user")
    return items


def _merged(woven: Sequence[M | Insert]) -> list[M | Insert]:
    items: list[M | Insert] = []
    for item in woven:
        last = items[-1] if items else None
        if isinstance(item, Insert) and isinstance(last, Insert) and item.role == last.role:
            items[-1] = item._replace(text=joined(last.text, item.text))
        else:
            items.append(item)
    return items
