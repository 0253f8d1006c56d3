import re
import tracemalloc
import weakref
from datetime import timedelta

import numpy as np
import pytest

from lapel import SettingsError
from lapel.models.residency import unload_idle
from lapel.settings import Settings
from lapel_bridge import SAMPLE_RATE
from lapel_edge.hearing import hallucinations
from lapel_edge.hearing.hints import hints, known_names
from lapel_edge.hearing.listener import Listener
from lapel_edge.hearing.speech import WordedUtterance
from lapel_edge.hearing.transcriber import (
    DecodeOptions,
    Transcriber,
    Transcript,
    Word,
    load_transcriber,
    text_of,
)
from lapel_edge.hearing.utterances import Utterance
from lapel_edge.hearing.windows import transcribe_packed
from lapel_edge.intake import Intake
from tests.support.spoken import T0, audio, line, offset, talk

WHISPER = Settings().speech_model


def speech_in(listener, *events):
    batches = [heard for event in events for heard in listener.hear(event)] + listener.flush()
    return [speech for heard in batches for speech in heard.speech]


def said(text, seconds=0, chance=0.7):
    sound = Utterance(T0 + timedelta(seconds=seconds), np.zeros(3 * SAMPLE_RATE), [chance] * 94)
    return WordedUtterance(sound, [Word(text, 0, 1, -0.3)], "en")


def test_each_turn_has_its_own_words_and_time():
    sound = talk(5, "passport", 2, "yes", 9, "sister", 2, "thanks", 1)
    turns = speech_in(Listener(Settings()), audio(sound))
    openings = [re.findall(r"\w+", turn.text.lower())[0] for turn in turns]
    assert openings == ["i", "yes", "my", "thank"]
    assert offset(turns[0].at) == pytest.approx(5, abs=0.4)
    for turn in turns:
        assert text_of(turn.words) == turn.text
        assert all(0 <= w.start <= w.end <= len(turn.samples) / SAMPLE_RATE for w in turn.words)


def test_a_sentence_that_the_window_cuts_stays_in_one_turn():
    first_half, second_half = np.split(line("passport"), [SAMPLE_RATE * 14 // 10])
    opening = talk(*["sister", "torn"] * 3)
    sound = np.concatenate(
        [opening, first_half, talk(0.35), second_half, opening, opening[:70_000]]
    )
    listener = Listener(Settings())
    assert listener.hear(audio(sound)) == []
    (heard,) = listener.release()
    assert "torn" in heard.speech[-1].text.lower()
    assert heard.through == listener.held_since
    assert offset(heard.through) == pytest.approx(len(opening) / SAMPLE_RATE, abs=0.4)
    (rest,) = listener.flush()
    assert rest.speech[0].at == heard.through
    assert re.search("passport.*blue", rest.speech[0].text.lower())


def test_digits_after_a_pause_are_kept_and_stay_apart():
    turns = speech_in(Listener(Settings()), audio(talk(1, "code", 2, "digits", 1, "digits", 1)))
    assert ["".join(filter(str.isdigit, turn.text)) for turn in turns] == ["", "4821", "4821"]


def test_a_long_silence_or_a_clock_set_back_ends_a_batch():
    sound, listener = talk(1, "sister", 2), Listener(Settings())
    assert listener.hear(audio(sound)) == []
    (first,) = listener.hear(audio(sound, 600))
    assert listener.held_since == listener.waiting_since == first.speech[0].at + timedelta(0, 600)
    (second,) = listener.hear(audio(talk(1), 500))
    assert [offset(heard.through) // 100 for heard in (first, second)] == [0, 6]
    assert listener.flush() == []
    assert listener.held_since is None


def test_the_language_follows_a_switch_within_a_batch():
    listener = Listener(Settings(hearing={"detect_language": True}))
    turns = speech_in(listener, audio(talk(1, "sister", 1, "german", 1, "passport", 1)))
    for turn, word in zip(turns, ["moved", "bin nicht", "passport"], strict=True):
        assert word in turn.text.lower()


def test_a_known_name_is_spelt_right():
    (turn,) = speech_in(Listener(Settings(), lambda: ["Siobhan"]), audio(talk(1, "friend", 1)))
    assert "Siobhan" in turn.text


def test_nothing_private_is_a_hint(memory):
    memory.add("My name is Rebecca Thompson.")
    memory.add("My sister Emily lives in Boston.")
    memory.add("My wifi password is Marigold.")
    memory.add("David lives in Paris.")
    memory.make_private(memory.search("David Paris", kinds="episodic")[0].id)
    assert sorted(known_names(memory)) == ["Boston", "Emily"]


def test_the_vocabulary_comes_before_known_names_and_holds_no_secret(memory):
    memory.add("My sister Emily lives in Boston.")
    memory.add("My wifi password is Marigold.")
    listed = "Siobhan, marigold, boston, Project Marigold"
    memory.settings = memory.settings.changed({"hearing.vocabulary": listed}, memory.home)
    assert hints(memory) == ["Siobhan", "boston", "Emily"]
    intake = Intake(memory, "me")
    (turn,) = intake.take(audio(talk(1, "friend", 1))) + intake.finish()
    assert "Siobhan" in turn.text


@pytest.mark.parametrize("given", ["Zoë,  Van  An,,Zoë", '["Zoë", "Van An"]', ["Zoë", "Van An"]])
def test_the_vocabulary_is_a_list_or_is_parted_by_commas(tmp_path, given):
    Settings().changed({"hearing.vocabulary": given}, tmp_path).save(tmp_path)
    assert Settings.load(tmp_path).hearing.vocabulary == ("Zoë", "Van An")


@pytest.mark.parametrize("given", ['["Zoë"', [1], 1, "word " * 20, "<|de|>", "a\0"])
def test_a_bad_vocabulary_is_refused(tmp_path, given):
    with pytest.raises(SettingsError, match=r"hearing\.vocabulary"):
        Settings().changed({"hearing.vocabulary": given}, tmp_path)


@pytest.mark.parametrize("lines", [["passport"], ["sister", 0.2, "torn"]])
def test_clips_that_repeat_each_other_keep_all_their_words(lines):
    clips = [audio(talk(0.5, *lines, 0.5), 20 * n) for n in range(6)]
    counts = [len(turn.words) for turn in speech_in(Listener(Settings()), *clips)]
    assert len(counts) == 6
    assert max(counts) - min(counts) <= 1


def test_a_word_does_not_pass_from_one_clip_to_the_next():
    class Shifted:
        def transcribe(self, windows, options):
            packed = [(" call", 0), (" the", 1), (" dentist", 2), (" call", 2.8), (" the", 4)]
            texts = [packed if len(w) > 4 * SAMPLE_RATE else packed[:3] for w in windows]
            return [Transcript([Word(t, at, at + 0.2, -0.1) for t, at in x], 0) for x in texts]

    clips = [said("", seconds, chance=1).utterance for seconds in (0, 20)]
    shares = transcribe_packed(Shifted(), clips, DecodeOptions())
    assert [text_of(words) for words in shares] == ["call the dentist"] * 2


def test_noise_that_passes_the_detector_gives_no_words_even_among_speech_and_with_hints():
    hiss = np.random.default_rng(0).normal(0, 0.1, 2 * SAMPLE_RATE).astype(np.float32)
    sounds = [Utterance(T0, each, [1.0] * (len(each) // 512)) for each in (line("torn"), hiss)]
    options = DecodeOptions(hints=["Lapel", "Emily"])
    spoken, invented = transcribe_packed(load_transcriber(WHISPER, "en"), sounds, options)
    assert "torn" in text_of(spoken).lower()
    assert invented == []


def test_a_faint_stock_phrase_needs_a_conversation():
    phrases = hallucinations.FillerFilter()
    talking, clear = said("Here is your coffee.", 100), said("Thank you.", 900, chance=1)
    assert phrases.sift([said("Thank you."), talking]) == [talking]
    answer = said("Thank you.", 105)
    later = [answer, said("Thanks for watching!", 110), said("Bye.", 200), clear]
    assert phrases.sift(later) == [answer, clear]


@pytest.mark.parametrize(
    ("text", "loops"),
    [("And on. " * 12, True), ("1, " * 60, True), ("4, " + "1, " * 15, False), ("No, no.", False)],
)
def test_a_loop_is_told_from_repeated_digits(text, loops):
    assert hallucinations.loops(said(text).utterance, said(text).words) is loops


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Yeah, " * 15 + "yeah.", "Yeah."),
        ("We could, " + "yeah, " * 16 + "meet on Friday.", "We could, yeah, meet on Friday."),
        ("Yeah yeah, yeah. Yeah! Yeah, yeah... yeah? Good.", "Yeah? Good."),
        ("So " + "I mean, " * 5 + "it works.", "So I mean, it works."),
        ("Right, " + "yeah-" * 15 + "yeah.", "Right, yeah-yeah."),
        ("Oh, " * 16 + "fine.", "Oh, fine."),
        ("Room " + "1, " * 60 + "please.", "Room 1, please."),
        ("No, no, no, no, that is very, very wrong.", None),
        ("Come on, come on, come on!", None),
        ("It is 4, 0, 0, 0, 0, 0, 0, 0, 1.", None),
        ("It is 1000000000 or 12 12 12 12.", None),
        ("It is " + "zero " * 12 + "one.", None),
    ],
)
def test_a_loop_is_kept_once_and_ordinary_repeats_stay(text, left):
    words = [Word(f" {word}", 0, 1, -0.3) for word in text.split()]
    utterance = said(text).utterance
    assert text_of(hallucinations.without_loops(utterance, words)) == (left or text)
    assert left or not hallucinations.loops(utterance, words)


def test_a_loop_that_outlasts_the_retry_does_not_survive():
    class Stuck:
        def transcribe(self, windows, options):
            return [Transcript([Word(" Yeah.", 0, 1, -0.1)] * 16, 0) for _ in windows]

    (words,) = transcribe_packed(Stuck(), [said("", chance=1).utterance], DecodeOptions())
    assert text_of(words) == "Yeah."


def test_silence_loads_no_whisper_and_is_not_kept():
    listener = Listener(Settings(models={"speech": "/no/such/model"}))
    second = np.zeros(SAMPLE_RATE)
    listener.hear(audio(second))
    tracemalloc.start()
    assert not any(listener.hear(audio(second, at)) for at in range(1, 120))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 500_000
    assert listener.flush() == []


def test_an_idle_model_is_freed():
    model = weakref.ref(load_transcriber(WHISPER, "en"))
    unload_idle(0)
    assert model() is None


def test_an_unknown_language_is_named():
    with pytest.raises(SettingsError, match="xx"):
        Transcriber(WHISPER, "xx")
