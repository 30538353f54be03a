"""A local server that answers like Anthropic, OpenAI and Bedrock, and refuses as they do."""

import hashlib
import itertools
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class RefusedError(Exception):
    pass


def refuse_if(is_wrong, why):
    if is_wrong:
        raise RefusedError(why)


def check_roles(roles):
    refuse_if("system" in roles, "a system message in mid-chat")
    refuse_if(roles[0] != "user", "the chat does not open with the user")
    refuse_if(roles[-1] == "assistant", "the chat ends with the assistant")
    refuse_if(any(a == b != "tool" for a, b in itertools.pairwise(roles)), "roles do not alternate")


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def signature(system, messages):
    """Binds a thinking block to all that came before it, but for cache marks."""
    contents = [system or [], *(message["content"] for message in messages)]
    said = [
        [b.get("text") or b.get("thinking") or b["type"] for b in blocks_of(c)] for c in contents
    ]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()


def ids(message, kind, name):
    return [block[name] for block in blocks_of(message["content"]) if block["type"] == kind]


def check_marks(request):
    contents = [request.get("system") or [], *(m["content"] for m in request["messages"])]
    blocks = [block for content in contents for block in blocks_of(content)]
    holders = [*request.get("tools", ()), *blocks, request]
    times = [h["cache_control"].get("ttl") or "5m" for h in holders if h.get("cache_control")]
    refuse_if(len(times) > 4, "more than four cache marks")
    refuse_if(times != sorted(times), "a mark for five minutes ahead of one for an hour")
    refuse_if(any("cache_control" in str(b.get("content")) for b in blocks), "a mark in a result")
    refuse_if(any("cache_control" in b and b["type"] == "thinking" for b in blocks), "on thinking")
    check_no_foreign_marks(request, "cache_control")


def check_no_foreign_marks(request, own):
    others = {"cache_control", "cachePoint", "prompt_cache_breakpoint"} - {own}
    refuse_if(any(mark in json.dumps(request) for mark in others), "another provider's mark")


def check_breakpoints(request, messages):
    check_no_foreign_marks(request, "prompt_cache_breakpoint")
    marked = [m.get("role") for m in messages if "prompt_cache_breakpoint" in json.dumps(m)]
    refuse_if(len(marked) > 3 or "assistant" in marked, "a breakpoint too many, or on a reply")
    refuse_if(marked and request["model"] != "gpt-5.6", "a breakpoint for an older model")


def converse(request, number):
    """Bedrock's rules are Anthropic's, in another shape."""
    check_no_foreign_marks(request, "cachePoint")
    refuse_if(json.dumps(request).count('"cachePoint"') > 4, "more than four cache marks")

    def translated(blocks):
        for block in blocks:
            [(kind, value)] = block.items()
            if kind == "text":
                yield {"type": kind, "text": value}
            elif kind == "toolUse":
                yield {"type": "tool_use", "id": value["toolUseId"]}
            elif kind == "toolResult":
                refuse_if("cachePoint" in str(value), "a mark in a result")
                yield {"type": "tool_result", "tool_use_id": value["toolUseId"]}
            elif kind == "reasoningContent":
                thought = value["reasoningText"]
                yield {
                    "type": "thinking",
                    "thinking": thought["text"],
                    "signature": thought["signature"],
                }

    messages = [m | {"content": list(translated(m["content"]))} for m in request["messages"]]
    system = list(translated(request.get("system", ())))
    answer = anthropic({"system": system, "messages": messages}, number)
    thought, said = answer["content"]
    use = {"toolUse": {"toolUseId": f"call{number}", "name": "look", "input": {}}}
    content = [
        {
            "reasoningContent": {
                "reasoningText": {"text": "Hmm.", "signature": thought["signature"]}
            }
        },
        {"text": REPLY} if said["type"] == "text" else use,
    ]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": answer["stop_reason"],
        "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
        "metrics": {"latencyMs": 1},
    }


def anthropic(request, number):
    system, messages = request.get("system"), request["messages"]
    refuse_if(any(m.keys() != {"role", "content"} for m in messages), "unknown fields")
    check_marks(request)
    for before, after in itertools.pairwise(messages):
        calls, results = ids(before, "tool_use", "id"), ids(after, "tool_result", "tool_use_id")
        refuse_if(calls != results, "tool results do not follow their call")
        refuse_if(calls and after["content"][0]["type"] != "tool_result", "text before a result")
    check_roles([message["role"] for message in messages])
    for index, message in enumerate(messages):
        for signed in ids(message, "thinking", "signature"):
            refuse_if(signed != signature(system, messages[:index]), "stale thinking")
    is_result = bool(ids(messages[-1], "tool_result", "tool_use_id"))
    refuse_if(is_result and not ids(messages[-2], "thinking", "signature"), "no current thinking")
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": signature(system, messages)}
    call = {"type": "tool_use", "id": f"call{number}", "name": "look", "input": {}}
    return {
        "id": f"msg{number}",
        "type": "message",
        "role": "assistant",
        "model": "any",
        "content": [thinking, {"type": "text", "text": REPLY} if is_result else call],
        "stop_reason": "end_turn" if is_result else "tool_use",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def chat_completions(request, number):
    messages = list(
        itertools.dropwhile(lambda m: m["role"] in ("system", "developer"), request["messages"])
    )
    check_breakpoints(request, request["messages"])
    for before, after in itertools.pairwise(messages):
        is_parted = bool(before.get("tool_calls")) != (after["role"] == "tool")
        refuse_if(is_parted, "tool results do not follow their call")
    check_roles([message["role"] for message in messages])
    call = {"id": f"call{number}", "type": "function", "function": LOOK}
    is_result = messages[-1]["role"] == "tool"
    reply = {"content": REPLY} if is_result else {"content": None, "tool_calls": [call]}
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **reply}}
    return {"id": f"chat{number}", "model": "any", "object": "chat.completion", "choices": [choice]}


def responses(request, number):
    items = request["input"]
    check_breakpoints(request, items)
    kinds = [item.get("type", "message") for item in items]
    for before, after in itertools.pairwise([*kinds, None]):
        is_parted = before == "function_call" and after != "function_call_output"
        refuse_if(is_parted, "tool results do not follow their call")
    for item in items:
        is_role_wrong = item.get("type", "message") != "message" and "role" in item
        refuse_if(is_role_wrong, "a role on an item that has none")
        parts = item.get("content") if isinstance(item.get("content"), list) else []
        refuse_if(any(part["type"] == "text" for part in parts), "a block of the chat API")
    text = {"type": "output_text", "text": REPLY, "annotations": []}
    reply = {"type": "message", "role": "assistant", "status": "completed", "content": [text]}
    call = {"type": "function_call", "call_id": f"call{number}", **LOOK}
    output = [{"type": "reasoning", "summary": []}, reply if "output" in kinds[-1] else call]
    return {
        "id": f"resp_{number}",
        "object": "response",
        "model": "any",
        "created_at": 0,
        "usage": {
            "input_tokens": 1,
            "output_tokens": 1,
            "total_tokens": 2,
            "output_tokens_details": {"reasoning_tokens": 0},
        },
        "output": [item | {"id": f"item{number}{i}"} for i, item in enumerate(output)],
    }


REPLY, LOOK = "Take the ferry.", {"name": "look", "arguments": "{}"}
ENDPOINTS = {
    "messages": anthropic,
    "completions": chat_completions,
    "responses": responses,
    "converse": converse,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        endpoint = ENDPOINTS[self.path.partition("?")[0].rpartition("/")[2]]
        try:
            status, answer = 200, endpoint(request, len(self.server.requests))
        except RefusedError as refusal:
            status, answer = 400, {"error": {"type": "invalid_request", "message": str(refusal)}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """Each turn is a call of the tool `look`, and then a reply."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
