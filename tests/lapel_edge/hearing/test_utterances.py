from itertools import pairwise

import numpy as np
import pytest

from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing.utterances import LONGEST, Segmenter
from tests.support.spoken import audio, line, offset, pieces, talk

FOUR = (1, "passport", 1.3, "yes", 1.3, "sister", 1.3, "torn", 1)


def utterances(*events):
    segmenter = Segmenter()
    return [each for event in events for each in segmenter.feed(event)] + segmenter.flush()


def test_cuts_do_not_depend_on_packet_size_and_lost_packets_keep_the_time():
    whole, packets = utterances(audio(talk(*FOUR))), pieces(talk(*FOUR), size=320)
    assert len(whole) == 4
    assert [each.at for each in utterances(*packets)] == [each.at for each in whole]
    del packets[100:110]
    assert offset(utterances(*packets)[-1].at) == pytest.approx(offset(whole[-1].at), abs=0.1)


def test_speech_without_a_pause_is_cut_between_sentences_and_none_is_lost():
    breathless = talk(*["passport", "sister", 0.2] * 12)
    found = utterances(audio(breathless))
    assert len(found) > 2
    assert max(each.seconds for each in found) <= LONGEST
    assert sum(len(each.samples) for each in found) > 0.99 * len(breathless)
    period = (len(line("passport")) + len(line("sister"))) / SAMPLE_RATE + 0.2
    for before, after in pairwise(found):
        assert after.at == before.end
        assert (offset(after.at) + 0.4) % period < 0.5


def test_a_stream_resumed_at_an_utterances_end_gives_just_the_later_ones():
    sound = talk(*FOUR)
    whole = utterances(*pieces(sound))
    for count, last in enumerate(whole, 1):
        resumed = utterances(*pieces(sound, round(offset(last.end) * SAMPLE_RATE)))
        expected = [offset(each.at) for each in whole[count:]]
        assert [offset(each.at) for each in resumed] == pytest.approx(expected, abs=0.15)


def test_an_utterance_claims_no_time_past_the_audio():
    broken_off = line("passport")[: SAMPLE_RATE + 100]
    (found,) = utterances(audio(broken_off))
    assert offset(found.end) == pytest.approx(len(broken_off) / SAMPLE_RATE, abs=1e-4)


def test_audio_that_comes_early_keeps_its_own_time():
    (on_time,) = utterances(audio(talk(1, "passport", 1), 1.6))
    (early,) = utterances(audio(np.zeros(2 * SAMPLE_RATE)), audio(talk(1, "passport", 1), 1.6))
    assert offset(early.at) == pytest.approx(offset(on_time.at), abs=0.1)


def test_the_first_word_after_minutes_of_quiet_is_heard_as_clearly_as_any():
    def heard_after(seconds):
        sound = talk(seconds, "yes", 1)
        (found,) = utterances(audio(sound + np.random.default_rng(0).normal(0, 0.005, len(sound))))
        return found

    early, late = heard_after(1), heard_after(185)
    assert late.clarity == pytest.approx(early.clarity, abs=0.02)
    assert late.voiced_seconds == pytest.approx(early.voiced_seconds, abs=0.07)
