"""Makes one stream of all the channels and tracks of a recording, without losing speech.

An average would cancel an inverted channel, and Whisper follows only one of two people who talk at
once. So channels are added in phase, and where they hold different speech at the same time, one is
played after the other. What follows is then late, until pauses have made up for it, and
`Delays` gives a turn its true time back.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lapel_bridge import SAMPLE_RATE

Samples = NDArray[np.float32]
_Flags = NDArray[np.bool_]

SILENT = 1e-4
"""The peak of a channel that holds nothing but dither."""

_STEP = 512  # samples for each of Silero's probabilities: 32 ms
_STRETCH = 40 * SAMPLE_RATE  # samples that are held and judged together
_BANDS = np.unique(np.geomspace(6, 112, 33).astype(int))  # FFT bins, from 190 to 3,500 Hz
_TINY = 1e-12

# In steps.
_PHASE_WINDOW = 8
_SMOOTHING = 4
_COMPARED = 31
_LONGEST_DELAY = 16
_PAUSE = 12
_MARGIN = 8
_LEAST_SPEECH = 5
_LEAST_OVERLAP = 12

# Correlations of samples.
_INVERTED, _CONTAINED, _IDENTICAL = -0.3, 0.3, 0.99
# Correlations of spectrograms. Microphones in one room score over 0.7, and two speakers under 0.4.
_SAME_SPEECH = 0.5
_WORTH_A_SHIFT = 0.1

# Silero's probabilities.
_SPEECH, _NO_SPEECH = 0.5, 0.2


class Block(NamedTuple):
    start: int
    """In samples from the recording's start."""
    samples: Samples
    """A row for each channel."""

    @property
    def end(self) -> int:
        return self.start + int(self.samples.shape[1])

    def since(self, position: int) -> "Block":
        skipped = max(0, position - self.start)
        return Block(self.start + skipped, self.samples[:, skipped:])


class _Run(NamedTuple):
    """Steps in which one channel has speech of its own."""

    start: int
    end: int
    channel: int


def side_by_side(tracks: Sequence[Iterator[Block]]) -> Iterator[Block]:
    """The channels of all tracks in one stream. A track is silent where it has no samples."""
    heads = {track: block for track in tracks if (block := next(track, None))}
    widths: dict[Iterator[Block], int] = {}
    while heads:
        widths |= {track: len(block.samples) for track, block in heads.items()}
        start = min(block.start for block in heads.values())
        end = min(block.end if block.start == start else block.start for block in heads.values())
        rows = {track: np.zeros((n, end - start), np.float32) for track, n in widths.items()}
        for track, block in [each for each in heads.items() if each[1].start == start]:
            rows[track] = block.samples[:, : end - start]
            if rest := block.since(end) if end < block.end else next(track, None):
                heads[track] = rest
            else:
                del heads[track]
        yield Block(start, np.vstack([*rows.values()]))


class Delays:
    """How late each moment of the merged sound is."""

    def __init__(self) -> None:
        self._from, self._seconds = [0], [0.0]

    def note(self, start: int, source: int, steps: NDArray[np.int64]) -> None:
        """The sound from `start` on is made of these `steps` of the stretch at `source`."""
        late = start - source + (np.arange(len(steps)) - steps) * _STEP
        for at in np.flatnonzero(np.diff(late, prepend=-1)).tolist():
            self._from.append(start + at * _STEP)
            self._seconds.append(int(late[at]) / SAMPLE_RATE)

    def at(self, seconds: float) -> float:
        return self._seconds[max(bisect_right(self._from, seconds * SAMPLE_RATE) - 1, 0)]


def to_mono(blocks: Iterable[Block], delays: Delays | None) -> Iterator[Block]:
    """One channel, in blocks of about a second. Without `delays`, speech that overlaps is mixed."""
    late, end = 0, 0
    for stretch in _stretches(blocks):
        was_late, late = late, max(0, late - max(0, stretch.start - end))
        samples, steps = _merged(stretch.samples, late, in_time=delays is None)
        if delays and (was_late or steps is not None or delays.at(end / SAMPLE_RATE)):
            in_order = np.zeros(1, np.int64)
            delays.note(stretch.start + late, stretch.start, in_order if steps is None else steps)
        yield from _seconds(Block(stretch.start + late, samples[np.newaxis]))
        late, end = late + len(samples) - stretch.samples.shape[1], stretch.end


def _seconds(block: Block) -> Iterator[Block]:
    start = block.start
    for part in np.array_split(block.samples, max(1, (block.end - start) // SAMPLE_RATE), axis=1):
        if part.size:
            yield Block(start, part)
            start += part.size


def _stretches(blocks: Iterable[Block]) -> Iterator[Block]:
    """Join the blocks of several channels, and cut them anew where all channels are quietest."""
    held: list[Block] = []
    for block in blocks:
        if held and (block.start, len(block.samples)) != (held[-1].end, len(held[-1].samples)):
            yield _joined(held)
            held = []
        if len(block.samples) == 1:
            yield block
            continue
        held.append(block)
        if block.end - held[0].start >= _STRETCH:
            whole = _joined(held)
            cut = _quietest(whole.samples[:, :_STRETCH])
            yield Block(whole.start, whole.samples[:, :cut])
            held = [whole.since(whole.start + cut)]
    if held:
        yield _joined(held)


def _joined(blocks: Sequence[Block]) -> Block:
    return Block(blocks[0].start, np.hstack([block.samples for block in blocks]))


def _quietest(channels: Samples) -> int:
    level = _moving_sum(np.square(_in_steps(channels)).sum(axis=(0, 2)), 2 * _PAUSE)
    earliest = len(level) // 4
    return (earliest + int(level[earliest:-_PAUSE].argmin())) * _STEP


def _merged(
    channels: Samples, late: int, *, in_time: bool
) -> tuple[Samples, NDArray[np.int64] | None]:
    """One channel, and the step that each of its steps came from, if any may have moved.

    It is longer where speech overlaps, and up to `late` shorter in its pauses.
    """
    if len(channels) == 1 and not late:
        return channels.ravel(), None
    length = channels.shape[1]
    steps = _distinct(_in_steps(channels))
    if (len(steps) == 1 and not late) or steps.shape[1] < _COMPARED:
        return _mixed(steps).ravel()[:length], None
    steps = _aligned(steps)
    if in_time:
        return _mixed(steps).ravel()[:length], None
    mix, chances = _mixed(steps), _chances_of_speech(steps)
    is_pause = _moving_sum(chances.max(axis=0) >= _NO_SPEECH, 2 * _PAUSE + 1) == 0
    parts, sources, position, behind = [], [], 0, late // _STEP
    for runs in [*_overlaps(_own_speech(steps, chances >= _SPEECH)), []]:
        until = runs[0].start if runs else len(mix)
        skipped = np.flatnonzero(is_pause[position:until])[:behind]
        sources.append(np.delete(np.arange(position, until), skipped))
        parts.append(mix[sources[-1]])
        position = max((run.end for run in runs), default=until)
        for run in runs:
            parts += [steps[run.channel, run.start : run.end], np.zeros_like(mix[:_PAUSE])]
            sources.append(np.arange(run.start, run.end + _PAUSE))
        behind = late // _STEP + sum(map(len, parts)) - position
    merged: Samples = np.concatenate(parts).ravel()
    return merged[: len(merged) - (mix.size - length)], np.concatenate(sources)


def _in_steps(channels: Samples) -> Samples:
    """Shaped (channel, step, sample). The last step is padded."""
    padded = np.pad(channels, ((0, 0), (0, -channels.shape[1] % _STEP)))
    return padded.reshape(len(channels), -1, _STEP)


def _distinct(steps: Samples) -> Samples:
    """Leave out the channels that are silent, or are a louder one at another volume or polarity."""
    products = np.einsum("asi,bsi->abs", steps, steps).astype(np.float64)
    powers = np.einsum("aas->as", products)
    kept: list[int] = []
    for channel in np.argsort(-powers.sum(axis=1), kind="stable"):
        audible = np.abs(steps[channel]).max(axis=1) > SILENT
        alike = np.abs(products[channel, kept]) >= _IDENTICAL * np.sqrt(
            powers[channel] * powers[kept]
        )
        is_copy = (alike & (powers[kept] > 0))[:, audible].all(axis=1).any()
        if not (kept and is_copy):
            kept.append(channel)
    return steps[sorted(kept)]


def _aligned(steps: Samples) -> Samples:
    """Shift each channel that is a late or early copy of another, which would sound as an echo."""
    steps, bands = steps.copy(), _spectrograms(steps)
    for one, other in combinations(range(len(steps)), 2):
        shifts = range(-_LONGEST_DELAY, _LONGEST_DELAY + 1)
        scores = {n: _likeness(bands[one], np.roll(bands[other], n, axis=0)) for n in shifts}
        shift = max(scores, key=scores.__getitem__)
        if scores[shift] >= max(_SAME_SPEECH, scores[0] + _WORTH_A_SHIFT):
            for each in (steps, bands):
                each[other] = np.roll(each[other], shift, axis=0)
    return steps


def _mixed(steps: Samples) -> Samples:
    """The sum of the channels, added in phase, at the volume of the loudest."""
    mix: Samples = steps[0].copy()
    if len(steps) > 1:
        for channel in steps[1:]:
            is_inverted = _correlation(mix, channel, _PHASE_WINDOW) < _INVERTED
            mix += channel * _ramped(np.where(is_inverted, -1, 1))
        loudest = np.max([_power(channel, _PHASE_WINDOW) for channel in steps], axis=0)
        mix *= _ramped(np.minimum(1, np.sqrt(loudest / _power(mix, _PHASE_WINDOW))))
    return mix


def _ramped(gains: NDArray[np.float64]) -> Samples:
    """A gain for each sample, from one for each step: a sudden change would click."""
    before = np.concatenate([gains[:1], gains[:-1]])
    return np.linspace(before, gains, _STEP, axis=1, dtype=np.float32)


def _chances_of_speech(steps: Samples) -> Samples:
    from faster_whisper.vad import get_vad_model

    # The detector writes to its input.
    return np.stack([get_vad_model()(channel.flatten()).ravel() for channel in steps])


def _own_speech(steps: Samples, is_speech: _Flags) -> _Flags:
    """The steps in which each channel has speech that no louder channel has.

    Samples tell that one channel was mixed into another. Spectrograms tell that two microphones
    heard the same.
    """
    bands, is_own = _spectrograms(steps), is_speech.copy()
    levels = [_power(channel, _COMPARED) for channel in steps]
    for one, other in combinations(range(len(steps)), 2):
        if _likeness(bands[one], bands[other]) >= _SAME_SPEECH:
            # One verdict for all steps, or the speech would flit between the two.
            same = np.ones(steps.shape[1], np.bool_)
            is_louder = levels[one].sum() >= levels[other].sum()
        else:
            same = np.abs(_correlation(steps[one], steps[other], _COMPARED)) >= _CONTAINED
            is_louder = levels[one] >= levels[other]
        is_own[one] &= ~(same & ~is_louder & is_speech[other])
        is_own[other] &= ~(same & is_louder & is_speech[one])
    return is_own


def _spectrograms(steps: Samples) -> Samples:
    """Shaped (channel, step, band), without the loudness, which any two speakers may share."""
    window = np.hanning(_STEP)
    bands = [np.add.reduceat(np.abs(np.fft.rfft(each * window)), _BANDS, axis=1) for each in steps]
    smooth = np.apply_along_axis(_moving_sum, 1, np.sqrt(bands)[..., :-1], _SMOOTHING)
    return np.asarray(smooth - smooth.mean(axis=2, keepdims=True), np.float32)


def _likeness(one: Samples, other: Samples) -> float:
    """The correlation of two whole spectrograms."""
    one, other = one - one.mean(axis=0), other - other.mean(axis=0)
    scale = np.sqrt(np.square(one).sum() * np.square(other).sum()) + _TINY
    return float((one * other).sum() / scale)


def _correlation(one: Samples, other: Samples, width: int) -> NDArray[np.float64]:
    """For each step, over the `width` steps around it."""
    product = _moving_sum(np.einsum("si,si->s", one, other), width)
    return product / np.sqrt(_power(one, width) * _power(other, width))


def _power(steps: Samples, width: int) -> NDArray[np.float64]:
    return _moving_sum(np.einsum("si,si->s", steps, steps), width) + _TINY


def _overlaps(is_own: _Flags) -> Iterator[list[_Run]]:
    """Groups of runs that touch, in which two channels do talk at once. All are in order."""
    groups: list[list[_Run]] = []
    for run in sorted(run for each in enumerate(is_own) for run in _runs(*each)):
        if not groups or run.start >= max(each.end for each in groups[-1]):
            groups.append([])
        groups[-1].append(run)
    at_once = is_own.sum(axis=0) > 1
    for runs in groups:
        if at_once[runs[0].start : max(run.end for run in runs)].sum() >= _LEAST_OVERLAP:
            yield runs


def _runs(channel: int, is_own: _Flags) -> Iterator[_Run]:
    with_margins = _moving_sum(is_own, 2 * _MARGIN + 1) > 0
    edges = np.flatnonzero(np.diff(with_margins, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        if is_own[start:end].sum() >= _LEAST_SPEECH:
            yield _Run(start, end, channel)


def _moving_sum(values: NDArray[np.generic], width: int) -> NDArray[np.float64]:
    sums = np.convolve(values.astype(np.float64), np.ones(width))
    return np.asarray(sums[width // 2 :][: len(values)], np.float64)
