"""A file that comes again replaces its earlier version, and the user's edits and erasures stay."""

import os
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from lapel import Document, Memory
from lapel.store.keys import KeyFile, Keys
from lapel_edge.devices.folder import Folder
from lapel_edge.hearing.speech import Speech
from lapel_edge.ingest import documents, ingest
from lapel_edge.voices.speakers import AttributedSpeech, SpeakerIdentifier
from lapel_sim.pictures import room
from lapel_sim.scenario import DAY
from tests.lapel_edge.ingest.test_resume import write_film, write_wav
from tests.support.feeds import eventually, running
from tests.support.hubs import SteppedHub, moment, turns
from tests.support.voices import enrol

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)
NOTE = "My sister Ana lives in Porto. The ferry leaves at noon.\nThe libary opens on Mondays."
TALK = """Sam: Are you free on Friday?
Ana: I left the zebra costume at the ofice.
Sam: We could meet at the libary then.
Ana: Yes, see you there.
"""
LONG = [
    " ".join(f"The {thing} is on shelf {word}." for word in ("one", "two", "six", "ten") * 4)
    for thing in ("kettle", "walrus", "violin")
]
_minutes = count()


@pytest.fixture(autouse=True)
def seeded_key(home):
    """Likeness is estimated from keyed hashes, so a borderline rewording depends on the key."""
    KeyFile.for_home(home).save(Keys.of(bytes(range(96))), None)


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (0, T0.timestamp() + 60 * next(_minutes)))
    return path


def take(memory, path, text=None, **options):
    (outcome,) = ingest(memory, [write(path, text) if text else path], **options)
    assert outcome.error is None
    return outcome


def passages(memory):
    parts = [each for each in memory.records("resource") if not each.sources]
    return sorted(parts, key=lambda part: part.passage)


def text_of(memory):
    return " ".join(" ".join(each.text for each in passages(memory)).split())


def lines(memory):
    return [f"{turn.speaker}: {turn.text}" for turn in turns(memory)]


def holding(memory, word):
    return next(r for r in memory.records() if word in r.text and not r.sources)


def rests_anywhere(memory, word):
    database = memory.store.database
    tables = (table for table in database.tables() if table != "words")
    return any(word in str(database.rows(f"SELECT * FROM {table}")) for table in tables)


def forget_fact(memory, word):
    memory.forget(next(each.id for each in memory.records("semantic") if word in each.text))


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (NOTE, "libary opens on Mondays."),
        (f"{NOTE}\nBring a coat.", "libary opens on Mondays. Bring a coat."),
        (NOTE.replace("libary", "library"), "library opens on Mondays."),
        (NOTE.replace("lives", "livs"), "libary opens on Mondays."),
        (NOTE.replace("Porto. The", "Porto, and the"), "libary opens on Mondays."),
        (NOTE.replace("Ana lives", "Ana\nlives"), "libary opens on Mondays."),
    ],
    ids=["touched", "appended", "typo", "typo in it", "joined", "wrapped"],
)
def test_a_forgotten_fact_stays_out_of_a_changed_document(memory, tmp_path, changed, expected):
    (first,) = take(memory, path := tmp_path / "note.md", NOTE, speaker="me").records
    forget_fact(memory, "Porto")
    blanked = memory.get(first.id).text.partition("The ferry")[0]
    for text in (changed, changed, NOTE, changed):
        outcome = take(memory, path, text, speaker="me")
        assert not rests_anywhere(memory, "Porto")
    assert text_of(memory) == f"{blanked}The ferry leaves at noon. The {expected}"
    assert (outcome.at, passages(memory)[0].id) == (first.at, first.id)


def test_the_sentence_after_a_forgotten_one_follows_its_file(memory, tmp_path):
    take(memory, path := tmp_path / "note.md", NOTE, speaker="me")
    forget_fact(memory, "Porto")
    take(memory, path, NOTE.replace("noon", "nine"))
    assert [text_of(memory).count(word) for word in ("Porto", "noon", "nine")] == [0, 0, 1]


def test_only_the_changed_passages_are_written(memory, tmp_path):
    kettle, walrus, violin = take(memory, path := tmp_path / "a.md", "\n\n".join(LONG)).records
    memory.forget(walrus.id)
    memory.edit(violin.id, violin.text.replace("shelf one", "the piano", 1))
    memory.make_private(violin.id)
    changed = ["A list of things.", *LONG[:2], LONG[2].replace("shelf", "rack", 2), "The end."]

    outcome = take(memory, path, "\n\n".join(changed))

    top, same, edited, end = passages(memory)
    assert {each.id for each in outcome.records} == {top.id, violin.id, end.id}
    assert (same.id, same.text, top.text, end.text) == (kettle.id, LONG[0], *changed[::4])
    assert edited.text.startswith("The violin is on the piano. The violin is on rack two.")
    assert [each.private for each in passages(memory)] == [False, False, True, True]
    assert {each.conversation for each in passages(memory)} == {kettle.conversation}
    assert not rests_anywhere(memory, "walrus")


def test_what_was_forgotten_stays_out_after_it_left_the_file_and_came_back(memory, tmp_path):
    take(memory, path := tmp_path / "note.md", NOTE, speaker="me")
    forget_fact(memory, "Porto")
    take(memory, path, NOTE.partition(". ")[2])
    take(memory, path, NOTE)
    assert not rests_anywhere(memory, "Porto")
    assert text_of(memory).count("ferry") == 1


def test_what_was_forgotten_while_it_was_out_of_the_file_stays_out(memory, tmp_path):
    take(memory, path := tmp_path / "note.md", text := f"{NOTE} Bring a warm coat.", speaker="me")
    assert "updated" in take(memory, path, text.partition(". ")[2]).notes[0]
    forget_fact(memory, "Porto")
    for more in ("", " And a hat."):
        take(memory, path, text + more)
        assert not rests_anywhere(memory, "Porto")


def test_secrets_stay_masked_forgotten_or_kept(memory, tmp_path):
    text = f"{NOTE}\nThe wifi password is tulip4491.\nThe door code is 7731.\nThe password is:"
    take(memory, path := tmp_path / "note.md", text)
    wifi, door = memory.records("vault")
    memory.forget(wifi.id)
    text = text.replace("The wifi", "Our wifi") + "\nkx83-Plm2q"
    take(memory, path, text)
    take(memory, path, text.replace("The door code is 7731.\n", ""))
    assert {memory.vault.reveal(e.id) for e in memory.records("vault")} == {"7731", "kx83-Plm2q"}
    assert memory.get(door.id)
    assert not any(rests_anywhere(memory, word) for word in ("tulip", "kx83"))


def test_lines_that_leave_a_file_stay_and_are_not_doubled_when_they_return(memory, tmp_path):
    take(memory, path := tmp_path / "talk.txt", TALK)
    before, said = lines(memory), TALK.splitlines(keepends=True)
    memory.make_private(turns(memory)[-1].id)
    for text in ("".join(said[:-1]), TALK, "".join(said[1:]), TALK):
        take(memory, path, text)
        assert lines(memory) == before and turns(memory)[-1].private


def test_different_files_never_replace_each_other(memory, tmp_path):
    other = NOTE.replace("noon", "nine")
    take(memory, tmp_path / "a/note.md", NOTE)
    take(memory, tmp_path / "b/note.md", other)
    assert take(memory, tmp_path / "c/note.md", NOTE).notes == ["taken in before"]
    take(memory, tmp_path / "c/note.md", third := NOTE.replace("noon", "five"))
    take(memory, tmp_path / "a/note.md", "Buy oranges and a new broom.")
    texts = {each.text for each in passages(memory)}
    assert texts == {NOTE, other, third, "Buy oranges and a new broom."}


def test_a_copy_or_a_rewrite_brings_nothing_forgotten_back(memory, tmp_path):
    take(memory, path := tmp_path / "note.md", NOTE, speaker="me")
    forget_fact(memory, "Porto")
    take(memory, tmp_path / "copy.md", NOTE)
    take(memory, path, f"{LONG[0]}\nMy sister Ana lives in Porto.")
    assert "kettle" in text_of(memory) and not rests_anywhere(memory, "Porto")


def test_a_file_is_taken_in_anew_at_another_given_time(memory, tmp_path):
    take(memory, path := tmp_path / "note.md", NOTE)
    assert take(memory, path, NOTE).records == []
    assert len(take(memory, path, at=T0 - timedelta(1)).records) == 1


@pytest.mark.parametrize("then", ["", "touched", "appended"])
def test_a_document_from_before_versions_were_kept(memory, tmp_path, then):
    path = write(tmp_path / "note.md", NOTE)
    at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    memory.add_document(Document(NOTE, "note", "me", at, "note.md"))
    forget_fact(memory, "Porto")
    text = {"": None, "touched": NOTE, "appended": f"{NOTE}\nBring a coat."}[then]
    take(memory, path, text, speaker="me")
    take(memory, path, (text or NOTE).replace("libary", "library"), speaker="me")
    assert [text_of(memory).count(word) for word in ("Porto", "ferry", "library")] == [0, 1, 1]


def test_a_crash_while_replacing_changes_nothing(memory, tmp_path, monkeypatch):
    take(memory, path := tmp_path / "note.md", NOTE)
    changed = NOTE.replace("libary", "library") + "\nBring a coat."
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(documents.Versions, "keep", lambda *_: 1 / 0)
        take(memory, path, changed)
    assert [each.text for each in passages(memory)] == [NOTE]
    take(memory, path)
    assert text_of(memory) == " ".join(changed.split())


def stamped(text, form):
    return "".join(form.format(n) + line for n, line in enumerate(text.splitlines(True)))


@pytest.mark.parametrize("form", ["", "[0:{}0] ", "[2025-03-01 09:0{}] "])
def test_a_changed_transcript_replaces_its_earlier_version(memory, tmp_path, form):
    first = take(memory, path := tmp_path / "talk.txt", stamped(TALK, form)).records
    memory.forget(first[1].id)
    memory.edit(first[3].id, "Yes, see you by the gate.")
    changed = (
        TALK.replace("libary", "library")
        .replace("ofice", "office")
        .replace("Friday?\n", "Friday night?\nAna: Let me look.\n")
        .replace("Sam: We", "Sami: We")
        .replace("you there", "you over there")
    ) + "Sam: Goodbye.\n"
    expected = [
        "Sam: Are you free on Friday night?",
        "Ana: Let me look.",
        "Sami: We could meet at the library then.",
        "Ana: Yes, see you by the gate.",
        "Sam: Goodbye.",
    ]
    for each in (path, path, tmp_path / "copy.txt"):
        take(memory, each, stamped(changed, form))
        assert lines(memory) == expected
    take(memory, path, stamped(changed.replace("Ana: Let me look.\n", ""), form))
    assert lines(memory) == expected  # a line that has left the file stays
    take(memory, path, stamped(changed, form))
    assert lines(memory) == expected
    assert {turn.conversation for turn in turns(memory)} == {first[0].conversation}
    assert not rests_anywhere(memory, "zebra")


def test_both_halves_of_a_private_line_stay_private(memory, tmp_path):
    first = take(memory, path := tmp_path / "talk.txt", TALK).records
    memory.make_private(first[1].id)
    take(memory, path, TALK.replace("zebra costume", "zebra\nAna: costume"))
    assert [turn.private for turn in turns(memory)] == [False, True, True, False, False]


def test_an_entry_like_a_forgotten_one_is_still_added(memory, tmp_path):
    entry = "The meter in the cellar of the old house read {} units."
    text = f"{LONG[0]}\n\n{entry.format(81)}"
    _, last = take(memory, path := tmp_path / "log.md", f"{LONG[1]} {text}").records
    memory.forget(last.id)
    for more in ("Nothing new.", f"Nothing new. {entry.format(82)}"):
        take(memory, path, f"{LONG[1]} {text}\n{more}")
    assert ("81" in text_of(memory), "82" in text_of(memory)) == (False, True)


def test_an_edited_copy_of_a_transcript_leaves_the_original_alone(memory, tmp_path):
    first = take(memory, tmp_path / "talk.txt", TALK).records
    take(memory, copy := tmp_path / "copy.txt", TALK)
    memory.forget(first[1].id)
    for _ in range(2):
        take(memory, copy, TALK.replace("Friday", "Monday"))
    assert memory.get(first[0].id).text == "Are you free on Friday?"
    assert len(turns(memory)) == 6 and not rests_anywhere(memory, "zebra")


def test_a_forgotten_transcript_gains_nothing_from_a_change(memory, tmp_path):
    first = take(memory, path := tmp_path / "talk.txt", TALK).records
    memory.forget(conversation=first[0].conversation)
    take(memory, path, TALK.replace("libary", "library") + "Sam: Goodbye.\n")
    assert memory.records() == []


def said(memory):
    return " ".join(each.text for each in memory.records() if not each.sources)


AS_A_DOCUMENT = "# Friday\n\n- " + TALK.replace("\n", "\n- ") + "The end."


@pytest.mark.parametrize("forms", [(TALK, AS_A_DOCUMENT), (AS_A_DOCUMENT, TALK)])
def test_a_file_that_changes_its_form_loses_no_line(memory, tmp_path, forms):
    first, second = (take(memory, tmp_path / "talk.txt", text) for text in forms)
    assert bool(first.imported) != bool(second.imported) and not second.notes
    now = " ".join(each.text for each in second.records)
    assert all(line.partition(": ")[2] in now for line in TALK.splitlines())


def test_a_file_that_changes_its_form_brings_nothing_forgotten_back(memory, tmp_path):
    take(memory, path := tmp_path / "talk.txt", AS_A_DOCUMENT)
    more = "Sam: Hello again, the walrus has come. It is grey.\n"
    take(memory, path, TALK + more)
    memory.forget(holding(memory, "walrus").id)
    outcome = take(memory, path, f"{AS_A_DOCUMENT}\n- {more}Bring a coat.")
    assert not outcome.imported and "coat" in said(memory)
    assert not rests_anywhere(memory, "walrus")


@pytest.mark.parametrize("name", ["elsewhere/note.md", "renamed.md"])
@pytest.mark.parametrize(
    "change",
    [
        ("libary", "library"),
        ("lives", "livs"),
        ("Ana lives", "Ana\nlives"),
        ("o. The", "o, and the"),
    ],
)
def test_a_moved_and_changed_document_brings_nothing_forgotten_back(memory, tmp_path, name, change):
    take(memory, tmp_path / "note.md", NOTE, speaker="me")
    forget_fact(memory, "Porto")
    for more in ("Bring a coat.", "Bring a coat. And a hat."):
        take(memory, tmp_path / name, f"{NOTE.replace(*change)}\n{more}")
        assert more in text_of(memory) and not rests_anywhere(memory, "Porto")


@pytest.mark.parametrize("form", ["", "[0:{}0] "])
def test_a_moved_and_changed_transcript_brings_nothing_forgotten_back(memory, tmp_path, form):
    memory.forget(take(memory, tmp_path / "talk.txt", stamped(TALK, form)).records[1].id)
    changed = TALK.replace("Friday", "Monday").replace("ofice", "office")
    outcome = take(memory, tmp_path / "old/chat.txt", stamped(changed, form))
    assert len(outcome.records) == 3 and not rests_anywhere(memory, "zebra")


def test_the_next_file_from_a_template_keeps_all_that_differs(memory, tmp_path):
    text = "The meter in the cellar read {} units. It was read out to {} on the phone."
    memory.forget(take(memory, tmp_path / "a/log.md", text.format(81, "Tove")).records[0].id)
    take(memory, tmp_path / "b/log.md", text.format(82, "Ingrid"))
    assert text_of(memory) == text.format(82, "Ingrid")


def drop_versions(memory):
    memory.store.database.run("DELETE FROM meta WHERE key GLOB 'file/*'")


def test_a_file_that_was_edited_before_it_had_a_version(memory, tmp_path):
    take(memory, note := tmp_path / "note.md", NOTE, speaker="me")
    long = take(memory, shelves := tmp_path / "shelves.md", "\n\n".join(LONG)).records
    talk = take(memory, path := tmp_path / "talk.txt", TALK).records
    drop_versions(memory)
    forget_fact(memory, "Porto")
    for record in (long[1], talk[1]):
        memory.forget(record.id)
    take(memory, note, NOTE.replace("libary", "library") + " Bring a coat.", speaker="me")
    take(memory, shelves, "\n\n".join(["A list of things.", *LONG]))
    take(memory, path, TALK.replace("Friday", "Sunday"))
    assert all(word in said(memory) for word in ("library", "coat", "A list", "Sunday"))
    assert not [word for word in ("Porto", "walrus", "zebra") if rests_anywhere(memory, word)]


def test_lines_that_were_joined_can_be_split_again(memory, tmp_path):
    take(
        memory, path := tmp_path / "talk.txt", text := TALK.replace("Ana: Yes,", "Sam: Yes, I will")
    )
    before = lines(memory)
    take(memory, path, text.replace("then.\nSam: Yes", "then. Yes"))
    assert len(turns(memory)) == 3
    take(memory, path, text)
    assert lines(memory) == before


def test_a_line_that_was_forgotten_after_it_left_its_transcript_stays_out(memory, tmp_path):
    first = take(memory, path := tmp_path / "talk.txt", TALK).records
    take(memory, path, TALK.replace("Ana: Yes, see you there.\n", ""))
    memory.forget(first[3].id)
    take(memory, path, TALK)
    assert len(turns(memory)) == 3


def test_the_lines_of_others_that_were_not_kept_are_not_taken_for_forgotten(home, tmp_path):
    for only_wearer, word, expected in (("true", "libary", 2), ("false", "library", 4)):
        (home / "settings.toml").write_text(f"[hearing]\nonly_wearer = {only_wearer}")
        with Memory.open(home) as memory:
            take(memory, tmp_path / "talk.txt", TALK.replace("libary", word), me="Sam")
            assert len(turns(memory)) == expected


def test_each_transcript_in_an_archive_is_its_own_file(memory, tmp_path):
    for word in ("libary", "library"):
        with zipfile.ZipFile(tmp_path / "talks.zip", "w") as archive:
            archive.writestr("a.txt", TALK.replace("libary", word))
            archive.writestr("b.txt", TALK.replace("there", "on Monday"))
        take(memory, tmp_path / "talks.zip")
    assert (len(turns(memory)), sum("library" in line for line in lines(memory))) == (8, 1)


@pytest.mark.parametrize("places", ["noted", "not noted"])
def test_hearing_again_after_enrolling_doubles_and_revives_nothing(memory, places):
    forgotten, *rest = take(memory, DAY / "lunch.opus", at=T0).records
    assert rest and "me" not in {turn.speaker for turn in rest}
    memory.forget(forgotten.id)
    for name in memory.store.checkpoints.under("turns/") if places == "not noted" else ():
        memory.store.checkpoints.drop(name)
    enrol(memory)

    outcome = take(memory, DAY / "lunch.opus", at=T0, again=True)

    assert (outcome.records, outcome.notes) == ([], ["what was taken in before is updated"])
    assert [(t.id, t.speaker) for t in turns(memory)] == [(turn.id, "me") for turn in rest]


def test_hearing_again_as_a_given_speaker_keeps_an_edit(memory, tmp_path):
    path = write_wav(tmp_path / "memo.wav", 12, [1, 7])
    edited, other = take(memory, path).records
    memory.edit(edited.id, "What a fine day.")
    os.utime(path, (0, T0.timestamp()))
    take(memory, path, again=True, speaker="Ana")
    assert lines(memory) == ["Ana: What a fine day.", f"Ana: {other.text}"]
    assert take(memory, path, again=True).notes == ["taken in before"]


def test_a_turn_that_is_heard_again_in_two_parts_gives_way_to_them(memory, tmp_path, monkeypatch):
    def halves(self, batch):
        (speech,) = batch
        samples, later = speech.samples[:12_000], speech.at + timedelta(seconds=0.8)
        parts = Speech(speech.at, "What a", samples), Speech(later, "long day.", samples)
        return [AttributedSpeech(parts[0], "me"), AttributedSpeech(parts[1], "unknown")]

    take(memory, path := write_wav(tmp_path / "memo.wav", 4, [1]))
    monkeypatch.setattr(SpeakerIdentifier, "attribute", halves)
    for _ in range(2):
        take(memory, path, again=True)
        assert lines(memory) == ["me: What a", "unknown: long day."]


OTHERWISE = [{"speaker": "me"}, {"at": T0 - timedelta(days=1)}]


@pytest.mark.parametrize("places", ["noted", "not noted"])
@pytest.mark.parametrize("options", OTHERWISE)
def test_forgotten_speech_stays_out_with_another_speaker_or_time(memory, tmp_path, options, places):
    path = write_wav(tmp_path / "memo.wav", 18, [1, 7, 13])
    forgotten, private, _ = take(memory, path, speaker="Ana").records
    memory.forget(forgotten.id)
    memory.make_private(private.id)
    for name in memory.store.checkpoints.under("turns/") if places == "not noted" else ():
        memory.store.checkpoints.drop(name)
    outcome = take(memory, path, **options)
    assert [(each.at - outcome.at).seconds // 6 for each in outcome.records] == [2]
    assert "left out" in outcome.notes[-1]


def test_a_forgotten_picture_or_film_stays_out_at_another_time(memory, tmp_path):
    room("attic").save(photo := tmp_path / "photo.jpg")
    write_film(film := tmp_path / "film.mp4", [room("hall")] * 3)
    for path in (photo, film):
        memory.forget(take(memory, path, at=T0).records[0].id)
        assert take(memory, path, at=T0 - timedelta(days=1)).records == []


@pytest.mark.parametrize("options", OTHERWISE)
def test_forgotten_text_stays_out_with_another_speaker_or_time(memory, tmp_path, options):
    take(memory, note := tmp_path / "note.md", NOTE, speaker="Sam")
    memory.forget(person="Porto")
    memory.forget(take(memory, talk := tmp_path / "talk.txt", TALK).records[1].id)
    for path in (note, talk):
        take(memory, path, **options)
    assert not [word for word in ("Porto", "zebra") if rests_anywhere(memory, word)]


@pytest.fixture
def hub(memory):
    with closing(SteppedHub(memory)) as stepped:
        yield stepped


def watch(hub, inbox):
    feed, looks = hub.feed("inbox", "me"), []
    feed.stop.clear()
    feed.connected = lambda: looks.append(1)
    with running(Folder(str(inbox), {"settle": "0"}), feed) as run:
        eventually(lambda: len(looks) >= 4, run)
    run.result()
    hub.drain()


def test_a_watched_file_replaces_its_earlier_version(hub, memory, tmp_path):
    inbox = tmp_path / "inbox"
    note, talk = write(inbox / "note.md", NOTE), write(inbox / "talk.txt", TALK)
    write(inbox / "old/note.md", "The ferry leaves at noon.")
    watch(hub, inbox)
    forget_fact(memory, "Porto")
    memory.forget(holding(memory, "zebra").id)
    for path in (note, talk):
        write(path, path.read_text().replace("libary", "library"))
    watch(hub, inbox)
    assert take(memory, note).notes == ["taken in before"]
    assert [text_of(memory).count(word) for word in ("ferry", "library")] == [2, 1]
    assert (len(turns(memory)), "library" in lines(memory)[1]) == (3, True)
    assert {each.ref for each in passages(memory)} == {"note.md"}
    assert not any(rests_anywhere(memory, word) for word in ("Porto", "zebra", str(inbox)))


def test_a_watched_recording_of_muted_time_is_dropped(hub, memory, tmp_path):
    memory.coverage.mute_range(moment(-20), moment(-10))
    (inbox := tmp_path / "inbox").mkdir()
    os.utime(write_wav(inbox / "memo.wav", 10, [2]), (0, moment(-10).timestamp()))
    watch(hub, inbox)
    assert turns(memory) == []


def test_watched_recordings_of_one_time_stay_apart(hub, memory, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    for name, starts in (("a.wav", [1, 9]), ("b.wav", [5, 13])):
        os.utime(write_wav(inbox / name, 16, starts), (0, moment(-60).timestamp()))
    watch(hub, inbox)
    talks = {(turn.ref, turn.conversation) for turn in turns(memory)}
    assert len(talks) == len({conversation for _, conversation in talks}) == 2
