"""The two HTTP providers on their own, against the scripted API: what each kind of server needs."""

import asyncio
import json
import os
import time
from unittest.mock import patch

import pytest

from live_memory.core import settings
from live_memory.core.money import Usage
from live_memory.models import dialects, meter
from live_memory.models.anthropic_api import AnthropicModel
from live_memory.models.openai_api import OpenAIModel
from live_memory.models.protocol import (
    DearerModel,
    ModelError,
    PromptTooLong,
    Reply,
    Request,
    RequestTooLarge,
    Route,
    ToolSpec,
    refuse_dearer,
)
from tests.support.api import Fail, Say

SPECS = (ToolSpec("grep", "Finds text.", {"type": "object", "properties": {"text": {}}}),)
GREP = Say(tools=[("grep", {"text": "fee"})])
PRINTED = '{"name": "grep", "arguments": {"text": "fee"}}'
BOTH = pytest.mark.parametrize("provider", ["anthropic", "openai"])


@pytest.fixture(autouse=True)
def bare_environment(tmp_path):
    with patch.dict(os.environ, {"HOME": str(tmp_path)}, clear=True):
        yield


class EchoTools:
    def __init__(self, closing=""):
        self.closing = lambda: closing

    async def call(self, name, arguments):
        return f"{name} {json.dumps(arguments)}"


def run(api, model="claude-haiku-5-5", provider="openai", closing="", reply=None, tail="question"):
    request = Request(
        system="System.",
        prefix=("map ", "old ", "new "),
        marks=(1, 2),
        tail=tail,
        max_tokens=100,
        deadline=time.monotonic() + 60,
        specs=SPECS,
        tools=EchoTools(closing),
    )
    kind = OpenAIModel if provider == "openai" else AnthropicModel
    reply = reply or Reply()
    asyncio.run(kind(Route(provider, model, "you", api.url), "made-up-key").run(request, reply))
    return reply


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def message(blocks, stop_reason, deltas=()):
    """The events of one Anthropic message."""
    opening = {"role": "assistant", "content": [], "usage": {"input_tokens": 9}}
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
    events += [{"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas]
    ending = {"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 1}}
    return [*events, {"type": "message_delta", **ending}]


def echoed(api):
    return api.calls[-1].body["messages"][2]


@BOTH
def test_closing_words_follow_the_results_as_our_own_text(api, provider):
    api.say(GREP, "Done.")
    run(api, provider=provider, closing="Answer now.")
    assert api.calls[1].tool_results == ['grep {"text": "fee"}']
    assert api.calls[1].closing == "Answer now."


@BOTH
@pytest.mark.parametrize("failure", [Say("Ha", then="cut"), Say(), Fail(503)])
def test_a_cut_or_empty_or_failed_reply_is_tried_again(api, provider, failure):
    api.say(failure, "Whole.")
    assert run(api, provider=provider).text == "Whole."


@pytest.mark.parametrize(
    ("provider", "stop"),
    [
        ("anthropic", "refusal"),
        ("anthropic", "model_context_window_exceeded"),
        ("anthropic", "a_new_reason"),
        ("openai", "aborted"),
        ("openai", "content_filter"),
        ("openai", "content_filter: RECITATION"),
    ],
)
def test_a_stopped_reply_is_marked_and_a_second_run_starts_afresh(api, provider, stop):
    api.say(Say("It is in", stop=stop), "Whole.")
    reply = run(api, provider=provider)
    assert (reply.text, reply.truncated) == ("It is in", True)

    run(api, provider=provider, reply=reply)
    assert (reply.text, reply.truncated, len(reply.rounds)) == ("Whole.", False, 2)


@pytest.mark.parametrize(
    ("provider", "stop"), [("anthropic", "refusal"), ("openai", "content_filter")]
)
def test_a_refusal_without_any_text_is_not_tried_again(api, provider, stop):
    api.say(Say(stop=stop))
    with pytest.raises(ModelError, match="Rephrase"):
        run(api, provider=provider)
    assert len(api.calls) == 1


@BOTH
def test_an_error_inside_a_stream_is_tried_again(api, provider):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    api.say(Say(events=[error]), "Whole.")
    reply = run(api, provider=provider)
    assert reply.text == "Whole." and "Overloaded" in reply.trouble


@BOTH
@pytest.mark.parametrize("event", ["<html>", "[1]"])
def test_a_reply_in_another_format_says_so(api, provider, event):
    api.say(Say(events=[f"event: message_start\ndata: {event}\n\n".encode()]))
    with pytest.raises(ModelError, match="not in its API's format"):
        run(api, provider=provider)


@BOTH
def test_an_event_may_have_several_data_lines_and_unusual_line_breaks(api, provider):
    text = "In\u2028the cart."
    events = [chunk("stop", content=text)]
    if provider == "anthropic":
        events = message([{"type": "text", "text": text}], "end_turn")

    framed = []
    for event in events:
        lines = json.dumps(event, indent=1, ensure_ascii=False).split("\n")
        data = "".join(f"data: {line}\r\n" for line in lines)
        framed.append(f"event: {event.get('type', 'message')}\r\n{data}\r\n".encode())
    api.say(Say(events=framed))
    assert run(api, provider=provider).text == text


@BOTH
@pytest.mark.parametrize(
    "failure",
    [
        Fail(429, "Monthly threshold.", "rate_limit_error", code="enforced_spend_limit_reached"),
        Fail(400, "You have reached your specified workspace API usage limits."),
        Fail(429, kind="project_spend_limit_exceeded"),
        Fail(429, kind="insufficient_quota"),
    ],
)
def test_a_spend_cap_is_named_and_not_tried_again(api, provider, failure):
    api.say(failure)
    with pytest.raises(ModelError, match="Add credit or raise the limit"):
        run(api, provider=provider)
    assert len(api.calls) == 1


@BOTH
@pytest.mark.parametrize(("status", "verdict", "calls"), [(529, "false", 1), (400, "true", 3)])
def test_the_servers_word_on_retrying_is_obeyed(api, provider, status, verdict, calls):
    api.say(Fail(status, headers={"x-should-retry": verdict, "retry-after": "0"}))
    with pytest.raises(ModelError, match=f"HTTP {status}"):
        run(api, provider=provider)
    assert len(api.calls) == calls


@BOTH
def test_a_file_name_that_is_no_utf_8_can_be_sent(api, provider):
    run(api, provider=provider, tail="caf\udce9.py")
    assert "caf?.py" in api.calls[0].text


@BOTH
def test_a_base_url_may_hold_the_whole_path_and_a_query(api, provider):
    path = "/v1/messages" if provider == "anthropic" else "/v1/chat/completions"
    api.url += f"{path}?version=2"
    run(api, provider=provider)
    assert api.calls[0].path == f"{path}?version=2"


@BOTH
@pytest.mark.parametrize("arguments", ["{text: fee}", '"fee"'])
def test_arguments_that_are_no_json_object_reach_the_tools_as_text(api, provider, arguments):
    api.say(Say(tools=[("grep", arguments)]), "Done.")
    assert run(api, provider=provider).text == "Done."
    assert api.calls[1].tool_results[0].startswith('grep "')
    if provider == "anthropic":
        assert api.calls[1].body["messages"][1]["content"][0]["input"] == {}


@BOTH
def test_a_redirect_is_not_followed(api, provider):
    api.say(Fail(307, headers={"location": f"{api.url}/elsewhere"}))
    with pytest.raises(ModelError, match="HTTP 307"):
        run(api, provider=provider)
    assert len(api.calls) == 1


@BOTH
def test_a_dearer_model_is_stopped_and_named(api, provider):
    api.say(Say("Costly.", model="claude-opus-5-5"))
    reply = Reply()
    with pytest.raises(DearerModel, match="asked for claude-haiku-5-5, but claude-opus-5-5"):
        run(api, provider=provider, reply=reply)
    assert (reply.model, reply.text) == ("claude-opus-5-5", "")


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("haiku", "us.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("opus", "claude-sonnet-5"),
        ("our-deployment", "claude-opus-5-5"),
    ],
)
def test_the_same_a_cheaper_or_an_unknown_family_passes(asked, answered):
    assert refuse_dearer(asked, answered) is None


@pytest.mark.parametrize(
    ("failure", "kind", "limit"),
    [
        (Fail(413, "Request Entity Too Large: 2000000 > 1048576"), RequestTooLarge, None),
        (Fail(413, "Too many bytes", "request_too_large"), RequestTooLarge, None),
        (Fail(413, "This model's maximum context length is 8192 tokens"), PromptTooLong, 8192),
        (Fail(400, "prompt is too long: 9000 tokens > 8192 maximum"), PromptTooLong, 8192),
        (Fail(400, "exceeds the available context size (4096 tokens)"), PromptTooLong, 4096),
    ],
)
def test_a_refused_size_is_told_from_a_stated_context(api, failure, kind, limit):
    api.say(failure)
    with pytest.raises(PromptTooLong) as raised:
        run(api)
    assert (type(raised.value), raised.value.limit) == (kind, limit)


def test_anthropic_gets_its_thinking_and_its_text_back_unchanged(api):
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    text = {"type": "text", "text": "Let me look."}
    use = {"type": "tool_use", "id": "toolu_1", "name": "grep", "input": {}}
    deltas = [
        {"type": "thinking_delta", "thinking": "Hm."},
        {"type": "signature_delta", "signature": "c2ln"},
    ]
    blocks = [thinking, text, text | {"text": ""}, use]
    api.say(Say(events=message(blocks, "tool_use", deltas)), "Done.")
    run(api, provider="anthropic")

    thought = thinking | {"thinking": "Hm.", "signature": "c2ln"}
    assert api.calls[1].body["messages"][1]["content"] == [thought, text, use]


@pytest.mark.parametrize(
    ("gateway", "is_sent"),
    [
        ({}, True),
        ({"ANTHROPIC_BASE_URL": "{url}"}, True),
        ({"ANTHROPIC_BASE_URL": "https://gateway.invalid"}, False),
        ({"ANTHROPIC_BEDROCK_BASE_URL": "https://gateway.invalid"}, False),
    ],
)
def test_custom_headers_are_sent_unless_they_are_another_gateways(api, gateway, is_sent):
    os.environ |= {name: url.format(url=api.url) for name, url in gateway.items()}
    os.environ["ANTHROPIC_CUSTOM_HEADERS"] = "Anthropic-Workspace-Id: w1\nauthorization: gateway"
    os.environ["ANTHROPIC_AUTH_TOKEN"] = "made-up-session-token"
    run(api, provider="anthropic")

    headers = api.calls[0].headers
    sent = [
        headers.get("anthropic-workspace-id") == "w1",
        headers.get("authorization") == "gateway",
    ]
    assert sent == [is_sent, is_sent]
    assert headers["x-api-key"] == "made-up-key" and "session-token" not in str(headers)


@pytest.mark.parametrize(
    ("model", "config"),
    [
        ("claude-sonnet-5-6", {"effort": "low"}),
        ("anthropic.claude-haiku-5-5", {"effort": "low"}),
        ("claude-haiku-4-5", None),
    ],
)
def test_a_claude_that_thinks_by_default_is_told_to_think_little(api, model, config):
    run(api, model, "anthropic")
    assert api.calls[0].body.get("output_config") == config


@pytest.mark.parametrize(("model", "refusals"), [("gpt-6-astra", 1), ("our-deployment", 3)])
def test_a_model_with_tools_only_in_the_responses_api_answers_without_them(api, model, refusals):
    def astra(call):
        if call.body.get("reasoning_effort") == "none":
            return Fail(400, "Unsupported value: 'reasoning_effort' does not support 'none'.")
        if call.tool_names:
            return Fail(400, "To use tools, use /v1/responses or set reasoning_effort to 'none'.")
        return Say("OK.")

    api.script = astra
    assert run(api, model).text == "OK." and len(api.calls) == refusals + 1
    assert api.calls[-1].body["reasoning_effort"] == "low"
    assert "no tools" in api.calls[-1].text and "no tools" not in api.calls[0].text


def test_openais_preset_turns_reasoning_off_and_marks_the_cache(api):
    run(api, settings.PRESETS["openai"]["model"])
    body = api.calls[0].body
    marks = [part.get("prompt_cache_breakpoint") for part in body["messages"][1]["content"]]
    assert marks == [None, {"mode": "explicit"}, {"mode": "explicit"}, None]
    assert body["prompt_cache_options"] == {"mode": "explicit"}
    assert (body["reasoning_effort"], body["max_completion_tokens"]) == ("none", 100)


def test_an_unknown_server_gets_only_the_common_fields(api):
    api.say(GREP, "Done.")
    run(api, "home-made")
    body = api.calls[1].body
    assert set(body) == {"model", "max_tokens", "stream", "stream_options", "messages", "tools"}
    assert body["messages"][1]["content"] == "map old new question"
    assert set(echoed(api)) == {"role", "content", "tool_calls"}


def test_ollama_is_told_not_to_think():
    preset = settings.PRESETS["ollama"]
    route = Route("openai", preset["model"], "you", preset["base_url"])
    assert dialects.expected(route).reasoning_effort == "none"


@pytest.mark.parametrize("reasoning", ["Let me think.", ""])
def test_deepseek_thinks_little_and_gets_its_reasoning_back(api, reasoning):
    api.say(Say(tools=GREP.tools, reasoning=reasoning), "Done.")
    run(api, settings.PRESETS["deepseek"]["model"])
    assert echoed(api)["reasoning_content"] == reasoning
    assert api.calls[0].body["reasoning_effort"] == "low"


@pytest.mark.parametrize("index", [0, None])
def test_gemini_gets_each_signature_back_on_its_own_call(api, index):
    signed = {"google": {"thought_signature": "c2ln"}}
    first = {"index": index, "id": "a", "function": {"name": "grep", "arguments": '{"text": "a"}'}}
    second = {"index": index, "id": "b", "function": {"name": "grep", "arguments": '{"text": "b"}'}}
    events = [
        chunk(tool_calls=[first | {"extra_content": signed}]),
        chunk("stop", tool_calls=[second]),
    ]
    api.say(Say(events=events), "Done.")
    run(api, "gemini-3.5-flash")

    assert [call.get("extra_content") for call in echoed(api)["tool_calls"]] == [signed, None]
    assert api.calls[1].tool_results == ['grep {"text": "a"}', 'grep {"text": "b"}']


@pytest.mark.parametrize(
    ("reported", "usage"),
    [
        ({"prompt_cache_hit_tokens": 70}, Usage(30, 5, 70)),
        ({"prompt_tokens_details": {"cached_tokens": 70}}, Usage(30, 5, 70)),
        (
            {"prompt_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 20}},
            Usage(10, 5, 70, 20),
        ),
        ({"total_tokens": 145}, Usage(100, 45)),
    ],
)
def test_cache_reads_cache_writes_and_thinking_are_each_counted_once(api, reported, usage):
    counts = {"prompt_tokens": 100, "completion_tokens": 5} | reported
    api.say(Say(events=[chunk("stop", content="Done."), {"usage": counts}]))
    assert run(api).rounds == [usage]


@pytest.mark.parametrize(
    ("model", "field", "complaint"),
    [
        ("m", "max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."),
        ("m", "stream_options", "Extra inputs are not permitted: stream_options"),
        ("m", "tools", "tiny does not support tools"),
        ("gpt-6-luna", "reasoning_effort", "Unknown parameter: 'reasoning_effort'."),
        ("gpt-6-luna", "prompt_cache_options", "Unknown parameter: 'prompt_cache_options'."),
    ],
)
def test_a_server_that_rejects_a_field_gets_the_request_without_it(api, model, field, complaint):
    api.script = lambda call: Fail(400, complaint) if field in call.body else Say("OK.")
    assert run(api, model).text == "OK." and len(api.calls) == 2


def test_a_model_under_another_name_is_given_the_reasoning_that_it_asks_for(api):
    complaint = Fail(400, "To use function tools, set reasoning_effort to 'none'.")
    api.say(complaint, "OK.")
    assert run(api, "our-deployment").text == "OK."
    assert api.calls[1].body["reasoning_effort"] == "none"

    api.say(complaint)
    with pytest.raises(ModelError, match="refused the request"):
        run(api, "our-deployment")


@BOTH
@pytest.mark.parametrize(
    "turn",
    [
        Say(PRINTED),
        Say(f"```json\n{PRINTED}\n```"),
        Say(f"<tool_call>\n{PRINTED}\n</tool_call>"),
        Say(f"[TOOL_CALLS][{PRINTED}]"),
        Say(f"Let me look for it.\n\n{PRINTED}"),
        Say(f'{{"type": "function", "function": {PRINTED}}}'),
        Say(PRINTED.replace("arguments", "parameters")),
        Say(f"The fee is set near src/cart.py:12. Let me check.\n{PRINTED}"),
        Say(f"See src/cart.py:12.\n<tool_call>{PRINTED}</tool_call>"),
        Say('<invoke name="grep">\n<parameter name="text">fee</parameter>\n</invoke>'),
        Say("<function=grep>\n<parameter=text>fee</parameter>\n</function>"),
        Say('```python\ngrep(text="fee")\n```'),
        Say("{'name': 'grep', 'arguments': {'text': 'fee'}}"),
        Say("<tool_call>\n<function=grep>\n<parameter=text>\nsrc/cart.py:12\n</parameter>"),
        Say('[grep(text="src/cart.py:12")]'),
        Say('I will look.\n[grep(text="fee")]'),
        Say('```tool_code\nprint(default_api.grep(text="src/cart.py:12"))\n```'),
        Say('Thought: it is near src/cart.py:12.\nAction: grep\nAction Input: {"text": "fee"}'),
        Say('<|channel|>commentary to=functions.grep<|message|>{"text": "src/cart.py:12"}'),
        Say(PRINTED[:-8], truncated=True),
        Say(PRINTED, truncated=True),
    ],
)
def test_a_printed_call_is_no_answer(api, provider, turn):
    api.say(turn)
    reply = Reply()
    with pytest.raises(ModelError, match="printed a tool call"):
        run(api, provider=provider, reply=reply)
    assert reply.text == ""


@pytest.mark.parametrize(
    "answer",
    [
        f"The agent sends `{PRINTED}` (src/agent.py:12).",
        "It parses `<tool_call>` tags (src/parse.py:3).",
        'The manifest is {"name": "shop", "version": "1.0"}.',
        '{"name": "shop", "version": "1.0"}',
        "grep found nothing.",
        "I tried grep. No file has this text: fee.",
        "It reads `<function=grep>` and `Action: grep` (src/parse.py:3).",
        'It is called in src/agent.py:12:\n```python\ngrep(text="fee")\n```',
        f"The request is built in src/agent.py:12:\n```json\n{PRINTED}\n```",
    ],
)
def test_an_answer_may_quote_a_call(api, answer):
    api.say(answer)
    assert run(api).text == answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (f"<think>\nPerhaps {PRINTED}? No.\n</think>\n\nIn the cart.", "In the cart."),
        ("It strips `<think>` and `</think>`.", "It strips `<think>` and `</think>`."),
    ],
)
def test_thinking_in_front_of_the_answer_is_left_out(api, text, answer):
    api.say(text)
    assert run(api).text == answer


def test_a_stream_may_hold_content_in_parts_and_null_counts(api):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "In the cart."}]
    usage = {"prompt_tokens": 7, "completion_tokens": None, "total_tokens": None}
    api.say(Say(events=[chunk("stop", content=parts) | {"usage": usage}]))
    reply = run(api)
    assert (reply.text, reply.rounds) == ("In the cart.", [Usage(7, 0, 0, 0)])


@pytest.mark.parametrize(
    ("url", "model", "has_price"),
    [
        ("http://localhost:11434/v1", "deepseek-r1:8b", False),
        ("http://gpu-box:8080/v1", "mistral-small-latest", False),
        ("https://api.mistral.ai/v1", "mistral-small-latest", True),
        ("http://localhost:4000/v1", "gpt-6-luna", True),
    ],
)
def test_a_model_that_anyone_can_run_has_a_price_only_at_its_seller(url, model, has_price):
    cost = meter.request_cost(Route("openai", model, "you", url), model, Usage(1000))
    assert (cost is not None) == has_price


@pytest.mark.parametrize("name", ["openai", "deepseek"])
def test_a_hosted_preset_has_a_price(name):
    preset = settings.PRESETS[name]
    route = Route("openai", preset["model"], "you", preset["base_url"])
    assert meter.request_cost(route, route.model, Usage(1000)) > 0


def test_cache_writes_and_the_model_that_answered_decide_the_price():
    luna = Route("openai", "gpt-6-luna", "you", settings.OPENAI_URL)
    written = meter.request_cost(luna, "", Usage(cache_write_tokens=1000))
    assert written == pytest.approx(1.25 * meter.request_cost(luna, "", Usage(1000)))

    haiku = Route("claude-code", "haiku", "you")
    usual = meter.request_cost(haiku, "", Usage(1000))
    older = ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5@20251001")
    for model in (*older, "claude-opus-5[1m]"):
        assert meter.request_cost(haiku, model, Usage(1000)) > 9 * usual
    assert meter.request_cost(haiku, "a-gateways-own-model", Usage(1000)) is None
