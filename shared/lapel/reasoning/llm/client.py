"""Chat completions that must come back as JSON of a given shape."""

import threading
from concurrent.futures import Future, wait
from copy import copy
from typing import Any, Self, TypeVar

import httpx
from pydantic import BaseModel, ConfigDict, ValidationError

from lapel.errors import LlmError, LlmUnavailableError
from lapel.settings import LlmSettings

_STOP_LOOK_SECONDS = 0.1


class LlmStoppedError(Exception):
    """A request was abandoned because its host is stopping. The endpoint is not at fault."""


class LlmReply(BaseModel):
    """The shape of a reply.

    Give every list a `max_length`, or a small model may never close it, and keep strings under
    2,000 characters, past which llama.cpp cannot build its grammar.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)


R = TypeVar("R", bound=LlmReply)


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice]


class Llm:
    def __init__(
        self,
        settings: LlmSettings,
        api_key: str | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.settings = settings
        self._stopping: threading.Event | None = None
        self._options: dict[str, Any] = {"temperature": 0, "max_tokens": settings.max_tokens}
        self._client = httpx.Client(
            base_url=settings.url or "",
            headers={b"Authorization": f"Bearer {api_key}".encode(errors="replace")}
            if api_key
            else None,
            timeout=settings.timeout,
            transport=transport,
            trust_env=settings.remote,  # no proxy may come between the hub and its own endpoint
        )

    def close(self) -> None:
        self._client.close()

    def until(self, stopping: threading.Event) -> Self:
        """The same client, whose requests raise `LlmStoppedError` while `stopping` is set."""
        stoppable = copy(self)
        stoppable._stopping = stopping
        return stoppable

    def ask(self, instructions: str, data: str, shape: type[R]) -> R:
        """No error quotes the reply, which may quote memories."""
        schema = {"name": shape.__name__, "strict": True, "schema": shape.model_json_schema()}
        response = self._post(
            {
                "model": self.settings.model,
                "messages": [
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": data},
                ],
                "response_format": {"type": "json_schema", "json_schema": schema},
            }
        )
        try:
            choice = _Completion.model_validate_json(response.content).choices[0]
        except (ValidationError, IndexError):
            raise LlmUnavailableError(
                "The LLM's reply is no chat completion: check llm.url"
            ) from None
        if choice.finish_reason == "length":
            raise LlmError("The LLM's reply was cut short (llm.max_tokens)")
        content = (choice.message.content or "").strip()
        try:
            return shape.model_validate_json(content.removeprefix("```json").strip("`"))
        except ValidationError:
            raise LlmError("The LLM's reply was not the JSON that was asked for") from None

    def _send(self, body: dict[str, Any]) -> httpx.Response:
        client, stopping = self._client, self._stopping
        if stopping is None:
            return client.post("chat/completions", json=body)
        # A blocked read cannot be interrupted, so it is left to a thread that nobody joins.
        response: Future[httpx.Response] = Future()

        def send() -> None:
            try:
                response.set_result(client.post("chat/completions", json=body))
            except BaseException as error:  # noqa: BLE001  (`result` raises it in the caller)
                response.set_exception(error)

        if not stopping.is_set():
            threading.Thread(target=send, name="lapel-llm-request", daemon=True).start()
        while not stopping.is_set():
            if wait([response], _STOP_LOOK_SECONDS).done:
                return response.result()
        raise LlmStoppedError

    def _post(self, request: dict[str, Any]) -> httpx.Response:
        options = self._options
        try:
            response = self._send(request | options)
        except httpx.TimeoutException:
            seconds = f"{self.settings.timeout:g}"
            raise LlmUnavailableError(
                f"The LLM did not answer in {seconds} s (llm.timeout)"
            ) from None
        except httpx.HTTPError:
            raise LlmUnavailableError(f"The LLM at {self.settings.url} cannot be reached") from None
        if response.status_code == httpx.codes.BAD_REQUEST:
            # OpenAI's reasoning models refuse both options, and say so by name.
            if any(f"'{name}'" in response.text for name in options):
                self._options = {}
                return self._post(request)
            raise LlmError("The LLM refused the request (HTTP 400): is its context long enough?")
        if not response.is_success:
            hints = {401: "llm.api_key", 403: "llm.api_key", 404: "llm.url and llm.model"}
            hint = f": check {hints[response.status_code]}" if response.status_code in hints else ""
            raise LlmUnavailableError(f"The LLM answered HTTP {response.status_code}{hint}")
        return response
