"""Omi's phone app with a custom transcription server, as its source describes it."""

import io
import wave
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import httpx

from lapel import LapelError
from lapel_bridge import SAMPLE_RATE
from lapel_bridge.codecs import Codec, Decoder
from lapel_sim.omi.microphone import EncodedFrame, FirmwareMicrophone
from lapel_sim.playback import Cue
from lapel_sim.players.link import LossyLink

TIMEOUT = 10.0

_BUFFER_BYTES = 19_200_000
_CODEC = Codec.OPUS_20MS
_FRAME_SECONDS = 0.02
_FRAME_BYTES = 80
"""What a frame counts for: 32 kbit/s. A real room is never as small as our digital silence."""
_TIMER = 5.0
_LEAST_BYTES = 2 * SAMPLE_RATE
_TRIES = 3
_LAST_ROUNDS = 20
_FIELDS = {"model": "whisper-1", "language": "en", "response_format": "verbose_json"}


@dataclass(slots=True)
class Relayed:
    audio_seconds: float = 0.0
    requests: int = 0
    failed: int = 0
    dropped_seconds: float = 0.0
    """What did not fit in the phone's buffer."""


class OmiApp:
    """`link` loses answers, after the hub has had the request. `wait_until` takes an offset."""

    def __init__(
        self,
        client: httpx.Client,
        link: LossyLink,
        wait_until: Callable[[float], None],
    ) -> None:
        self._client, self._link, self._wait_until = client, link, wait_until
        # One decoder for all requests, as in the app, so a resend does not begin the same.
        self._decoder = Decoder(_CODEC)
        self._frames: deque[bytes] = deque()
        self._now = _TIMER
        self._problem = "The link lost every answer"
        self._sent = Relayed()

    def play(self, played: Iterable[Cue]) -> Relayed:
        for frame in FirmwareMicrophone(_CODEC).hear(played):
            if isinstance(frame, EncodedFrame):
                while frame.end > self._now:
                    self._tick(_LEAST_BYTES)
                self._frames.append(frame.data)
        # The real app would keep a last short piece until more audio came.
        rounds = 0
        while self._frames:
            rounds += not self._link.is_down(self._now)
            if rounds > _LAST_ROUNDS:
                raise LapelError(self._problem)
            self._tick(1)
        return self._sent

    @property
    def _held(self) -> int:
        return len(self._frames) * _FRAME_BYTES

    def _tick(self, least_bytes: int) -> None:
        if self._held >= least_bytes:
            if self._upload():
                self._sent.audio_seconds += len(self._frames) * _FRAME_SECONDS
                self._frames.clear()
            while self._held > _BUFFER_BYTES:
                self._frames.popleft()
                self._sent.dropped_seconds += _FRAME_SECONDS
        self._now += _TIMER

    def _upload(self) -> bool:
        wav = b""
        for _ in range(_TRIES):
            self._wait_until(self._now)
            self._sent.requests += 1
            if not self._link.is_down(self._now):
                wav = wav or self._wav()
                if self._post(wav) and not self._link.loses():
                    return True
            self._sent.failed += 1
            self._now += TIMEOUT
        return False

    def _wav(self) -> bytes:
        file = io.BytesIO()
        with wave.open(file, "wb") as wav:
            wav.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            wav.writeframes(b"".join(map(self._decoder.decode, self._frames)))
        return file.getvalue()

    def _post(self, wav: bytes) -> bool:
        try:
            answer = self._client.post(
                "/v1/audio/transcriptions",
                data=_FIELDS,
                files={"file": ("audio.wav", wav, "application/octet-stream")},
            )
        except httpx.TransportError:
            self._problem = f"No hub answers at {self._client.base_url}: start one with `lapel run`"
            return False
        if answer.status_code != httpx.codes.OK:
            self._problem = f"The hub answered {answer.status_code}: {answer.text[:200]}"
            if not answer.is_server_error:
                raise LapelError(self._problem)
        return answer.status_code == httpx.codes.OK
