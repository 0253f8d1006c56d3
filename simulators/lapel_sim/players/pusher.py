"""An ESP32 or a phone, which POSTs its sound and photos to a hub."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import httpx

from lapel import InputError, LapelError
from lapel_bridge import SAMPLE_RATE
from lapel_sim.playback import Cue, Sound, joined, paced
from lapel_sim.players.link import LossyLink

_PIECE_SECONDS = 1.0
_QUIET = 1.0
_TRIES = 6
_TIMEOUT = 60


@dataclass(slots=True)
class Pushed:
    audio_seconds: float = 0.0
    frames: int = 0
    lost: int = 0
    """Requests that the link lost."""


def hub_client(url: str, token: str, timeout: float = _TIMEOUT) -> httpx.Client:
    if not (url.startswith(("http://", "https://")) and url.isprintable()):
        raise InputError("The hub's address is a URL such as http://127.0.0.1:8700")
    if not (token.isascii() and token.isalnum()):
        raise InputError("That is not a token: `lapel token --push-only` makes one")
    headers = {"Authorization": f"Bearer {token}"}
    try:
        return httpx.Client(base_url=url, headers=headers, timeout=timeout, trust_env=False)
    except httpx.InvalidURL as error:
        raise InputError(f"The hub's address cannot be used: {error}") from None


class Pusher:
    def __init__(self, url: str, token: str, source: str, began: datetime | None = None) -> None:
        """With `began`, each request says when it was captured; without, the hub decides."""
        self._url, self._token, self._source, self._began = url.rstrip("/"), token, source, began

    def play(self, played: Iterable[Cue], speed: float, link: LossyLink) -> Pushed:
        """What is captured while the link is down is sent when it is back."""
        pushed, waiting = Pushed(), deque[Cue]()
        with hub_client(self._url, self._token) as client:
            for cue in paced(joined(played, _PIECE_SECONDS, _QUIET), speed):
                if link.loses():
                    pushed.lost += 1
                    continue
                waiting.append(cue)
                while waiting and not link.is_down(cue.end):
                    self._send(client, waiting.popleft(), pushed)
            for cue in waiting:
                self._send(client, cue, pushed)
        return pushed

    def _send(self, client: httpx.Client, cue: Cue, pushed: Pushed) -> None:
        query = {"source": self._source}
        if self._began:
            query["at"] = f"{self._began.timestamp() + cue.offset:.6f}"
        if isinstance(cue, Sound):
            self._post(client, "audio", {**query, "sample_rate": str(SAMPLE_RATE)}, cue.pcm)
            pushed.audio_seconds += cue.end - cue.offset
        else:
            self._post(client, "frames", query, cue.jpeg)
            pushed.frames += 1

    def _post(self, client: httpx.Client, route: str, query: dict[str, str], body: bytes) -> None:
        for attempt in range(_TRIES):
            time.sleep(0.25 * (2**attempt - 1))
            try:
                answer = client.post(f"/api/v1/{route}", params=query, content=body)
            except httpx.TransportError:
                problem = f"No hub answers at {self._url}: start one with `lapel run`"
                continue
            if answer.status_code == httpx.codes.ACCEPTED:
                return
            problem = f"The hub answered {answer.status_code}: {answer.text[:200]}"
            if not answer.is_server_error:
                break
        raise LapelError(problem)
