"""Speech as Ogg Opus, in memory: no unencrypted audio touches the disk."""

import io
import logging
from collections.abc import Sequence
from fractions import Fraction

import av

from lapel.memory.audio import Clip
from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.vad import Samples

_log = logging.getLogger(__name__)

_OPTIONS = {"b": "16000", "application": "voip", "compression_level": "3"}
_OPUS_RATE = 48_000  # of its timestamps, whatever the sound's
_PACKET = _OPUS_RATE // 50


def encode(samples: Samples) -> Clip | None:
    """None if there is no sound, or the encoder fails: the turn is stored all the same."""
    if not len(samples):
        return None
    frame = av.AudioFrame.from_ndarray(samples.clip(-1, 1)[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    file = io.BytesIO()
    try:
        with av.open(file, "w", format="ogg") as container:
            stream = container.add_stream("libopus", SAMPLE_RATE, _OPTIONS, layout="mono")
            container.mux([*stream.encode(frame), *stream.encode(None)])
    except (av.FFmpegError, ValueError) as error:
        _log.warning("A turn is stored without its audio, which could not be encoded: %s", error)
        return None
    return Clip(file.getvalue(), len(samples) / SAMPLE_RATE)


def joined(files: Sequence[bytes]) -> bytes:
    """One file that plays what `encode` made, in order. Nothing is encoded again."""
    if len(files) == 1:
        return files[0]
    whole, position = io.BytesIO(), 0
    with av.open(whole, "w", format="ogg") as output:
        with av.open(io.BytesIO(files[0]), "r") as first:
            stream = output.add_stream_from_template(first.streams.audio[0])
        for file in files:
            for payload in _packets(file):
                packet = av.Packet(payload)
                packet.stream, packet.time_base = stream, Fraction(1, _OPUS_RATE)
                packet.pts, packet.dts, packet.duration = position, position, _PACKET
                output.mux(packet)
                position += _PACKET
    return whole.getvalue()


def _packets(file: bytes) -> list[bytes]:
    with av.open(io.BytesIO(file), "r") as container:
        return [bytes(packet) for packet in container.demux() if packet.size]
