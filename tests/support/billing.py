"""Bills a request by Anthropic's documented cache rules, at four bytes a token."""

import hashlib
import json
import threading
import time

LOOK_BACK = 20
SMALLEST_PREFIX = 1024
TTL_S = {"5m": 300, "1h": 3600}


def text_of(part):
    """The text of a message, a content block or a list of them."""
    if isinstance(part, list):
        return "\n".join(map(text_of, part))
    if isinstance(part, dict):
        if "text" in part or "content" in part:
            return text_of(part.get("text", part.get("content")))
        return json.dumps({key: value for key, value in part.items() if key != "cache_control"})
    return part or ""


def blocks_of(body):
    """The request as the cache sees it: tools, system, then messages."""
    blocks = list(body.get("tools", []))
    for content in [
        body.get("system", []),
        *(message["content"] or "" for message in body["messages"]),
    ]:
        blocks += [{"text": content}] if isinstance(content, str) else content
    return blocks


def equivalents(usage):
    """The bill in input tokens: a read costs 0.1, a five-minute write 1.25, an hour's 2."""
    written = usage["cache_creation"]
    return (
        usage["input_tokens"]
        + 0.1 * usage["cache_read_input_tokens"]
        + 1.25 * written["ephemeral_5m_input_tokens"]
        + 2.0 * written["ephemeral_1h_input_tokens"]
    )


class Biller:
    def __init__(self):
        self.now = lambda: time.time()
        self._expiry = {}
        self._lock = threading.Lock()

    def forget(self):
        self._expiry.clear()

    def bill(self, body):
        digest, size, prefixes, markers = hashlib.sha256(body["model"].encode()), 0, [], {}
        for index, block in enumerate(blocks_of(body)):
            data = text_of(block).encode()
            digest.update(data + b"\0")
            size += len(data)
            prefixes.append((digest.digest(), -(-size // 4)))
            if "cache_control" in block and size // 4 >= SMALLEST_PREFIX:
                markers[index] = block["cache_control"].get("ttl", "5m")
        assert len(markers) <= 4, "the API accepts four cache markers"
        with self._lock:
            now = self.now()
            seen = [
                prefixes[i]
                for marker in markers
                for i in range(max(0, marker - LOOK_BACK + 1), marker + 1)
            ]
            read = max(
                (tokens for key, tokens in seen if self._expiry.get(key, 0) > now), default=0
            )
            for index, ttl in markers.items():
                self._expiry[prefixes[index][0]] = now + TTL_S[ttl]
        written = prefixes[max(markers)][1] - read if markers else 0
        hour = written if "1h" in markers.values() else 0
        return {
            "input_tokens": prefixes[-1][1] - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "cache_creation": {
                "ephemeral_5m_input_tokens": written - hour,
                "ephemeral_1h_input_tokens": hour,
            },
        }
