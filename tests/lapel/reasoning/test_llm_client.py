"""The client learns what each kind of endpoint accepts."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from lapel.errors import LlmError
from lapel.reasoning.llm.client import Llm, LlmBusyError, LlmLengthError
from lapel.reasoning.llm.tasks import Promises
from lapel.settings import LlmSettings
from tests.support.llms import completion

PROMISE = {"turn": 1, "text": "I'll call"}
REPLY = json.dumps({"commitments": [PROMISE]})


def refusal(message, status=400):
    return httpx.Response(status, json={"error": {"message": message}})


def sent_to(server, times=1, **settings):
    """The requests that it takes to get so many good replies."""
    bodies = []

    def endpoint(request):
        bodies.append(json.loads(request.content))
        assert len(bodies) < 10
        return server(bodies[-1])

    settings = LlmSettings(url="http://127.0.0.1:9/v1", **settings)
    with closing(Llm(settings, transport=httpx.MockTransport(endpoint))) as llm:
        for _ in range(times):
            assert llm.ask("List.", "Data", Promises).model_dump() == {"commitments": [PROMISE]}
    return bodies


def shows_the_schema(body):
    return '"commitments"' in body["messages"][0]["content"]


def test_a_reasoning_model_of_openais_gets_its_own_limit_and_no_temperature():
    def server(body):
        if "max_tokens" in body:
            return refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return refusal("Unsupported value: 'temperature' does not support 0 with this model.")
        return completion(REPLY)

    bodies = sent_to(server, times=2)
    assert len(bodies) == 4 and bodies[-1]["max_completion_tokens"] == 2000


@pytest.mark.parametrize("model", ["glm:cloud", "gpt-oss:120b-cloud"])
def test_a_model_in_ollamas_cloud_is_shown_the_schema(model):
    (body,) = sent_to(lambda body: completion(REPLY), model=model)
    assert shows_the_schema(body) and "response_format" not in body


@pytest.mark.parametrize(
    "fault", [completion("I'll call!"), refusal("response_format is unavailable")]
)
def test_so_is_any_whose_server_ignores_or_refuses_it(fault):
    bodies = sent_to(lambda body: completion(REPLY) if shows_the_schema(body) else fault, times=2)
    assert len(bodies) == 3


@pytest.mark.parametrize(
    "content",
    [
        f'<think>Is it {{"commitments": []}}?</think>\n{REPLY}',
        f"A template opened this {{block}}.</think>{REPLY}",
        f"Here you are:\n```json\n{REPLY}\n```",
        json.dumps({"commitments": [{"turn": "first"}, PROMISE | {"mood": "glad"}], "more": 1}),
    ],
)
def test_thoughts_remarks_and_unusable_items_are_left_out(content):
    assert len(sent_to(lambda body: completion(content))) == 1


@pytest.mark.parametrize("cut", ["", "<think>Let me see"])
@pytest.mark.parametrize("refuses", [False, True])
def test_thinking_that_uses_up_the_reply_is_limited(cut, refuses):
    def server(body):
        effort = body.get("reasoning_effort")
        if effort == "none" and refuses:
            return refusal("'reasoning_effort' does not support 'none' with this model.")
        return completion(REPLY) if effort == "low" else completion(cut, "length")

    efforts = [body.get("reasoning_effort") for body in sent_to(server, times=2)]
    assert efforts == [None, "none", "low", "low"]


def test_a_model_that_never_stops_thinking_is_given_up():
    with pytest.raises(LlmLengthError, match="max_tokens"):
        sent_to(lambda body: completion("", "length"))


@pytest.mark.parametrize(
    ("message", "about_length"),
    [
        ("the request exceeds the available context size, try increasing it", True),
        ("'max_tokens' is too large: this model's maximum context length is 2048 tokens", True),
        ("API key not valid for Porto", False),
    ],
)
def test_a_refusal_is_put_down_to_length_only_if_it_says_so(message, about_length):
    with pytest.raises(LlmError) as raised:
        sent_to(lambda body: refusal(message))
    assert isinstance(raised.value, LlmLengthError) == ("context" in str(raised.value))
    assert isinstance(raised.value, LlmLengthError) == about_length
    assert "Porto" not in str(raised.value)


@pytest.mark.parametrize(
    ("header", "minutes"),
    [("120", 2), ("-5", 0), ("in an hour", 60), ("soon", None), ("nan", None), ("1e99", None)],
)
def test_retry_after(header, minutes):
    if header == "in an hour":
        header = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    with pytest.raises(LlmBusyError) as raised:
        sent_to(lambda body: httpx.Response(429, headers={"Retry-After": header}))
    pause = raised.value.retry_after
    assert (pause if pause is None else round(pause / timedelta(minutes=1))) == minutes
