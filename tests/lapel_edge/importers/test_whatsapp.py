"""WhatsApp's exports, with invented people."""

import io
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from lapel_edge.importers import attachments
from lapel_edge.importers.formats import recognise
from lapel_edge.importers.items import ImportedChat
from lapel_edge.ingest import ingest
from tests.support import spoken

VOICE_NOTE = Path(spoken.__file__).with_name("passport.opus").read_bytes()
OWN = "\u200e"
CHAT = [
    "21/04/2024, 18:02 - Hedda: The committee meets on Mondays.",
    "21/04/2024, 18:02 - Osric: ok",
    "21/04/2024, 18:02 - Osric: ok",
    "21/04/2024, 18:50 - Hedda: The shed needs a new roof.",
    "23/04/2024, 08:12 - Hedda: The seeds have come.",
    "23/04/2024, 08:15 - Osric: Lovely, thank you.",
]


def found_in(text):
    data = text.encode()
    return recognise(lambda: io.BytesIO(data), len(data), UTC)


def chat_in(*lines):
    (chat,) = (item for item in found_in("\n".join(lines)).items if isinstance(item, ImportedChat))
    return chat


def turns(memory):
    said = [each for each in memory.records("episodic") if each.event_type == "utterance"]
    return sorted(said, key=lambda turn: turn.at)


def photo():
    image, file = Image.new("RGB", (640, 320), "white"), io.BytesIO()
    ImageDraw.Draw(image).text((60, 120), "PLATFORM NINE", fill="black", font_size=64)
    image.save(file, "JPEG")
    return file.getvalue()


@pytest.fixture
def take(memory, tmp_path):
    def take(lines, name="chat.txt", files=None, **options):
        path, text = tmp_path / name, "\n".join(lines)
        if files is None:
            path.write_text(text)
        else:
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for member, data in {**files, "_chat.txt": text}.items():
                    archive.writestr(member, data)
        (outcome,) = ingest(memory, [path], **options)
        return outcome

    return take


@pytest.mark.parametrize(
    "stamp",
    [
        "21/04/2024, 18:02 - ",
        "4/21/24, 6:02\u202fPM - ",
        "21/4/2024, 6:02\xa0p.\xa0m. - ",
        "21/04/2024, 6:02 in the evening - ",
        "21.04.24, 6:02 abends - ",
        "21.04.24 à 18:02 - ",
        "21/04/24 18.02 - ",
        "21-04-2024 18:02 - ",
        "21.4.2024 klo 18.02 - ",
        "21. 4. 2024 18:02 - ",
        "21.04.2024 ÖS 6:02 - ",
        "2024-04-21, 6:02 p.m. - ",
        "2024-04-21, 18 h 02 - ",
        "2024/4/21 下午6:02 - ",
        "2024. 4. 21. 오후 6:02 - ",
        "18:02, 21/04/2024 - ",
        "\u200f٢١\u200f/٤\u200f/٢٠٢٤، ٦:٠٢ م - ",
        "[21.04.24, 18:02:00] ",
        "[4/21/24, 6:02:00\u202fPM] ",
        "[21/04/2024 à 18:02:00] ",
        "[21/4/2567 BE, 18:02:00] ",
        "[2024/4/21 晚上6:02:00] ",
        "4/21/24, 6:02:00 PM: ",
    ],
)
def test_locales(stamp):
    chat = chat_in(f"{stamp}~\u202fHedda 🌱: Note: two", "", "lines", f"{stamp}Osric: 5:30 - yes")
    (order,) = chat.orders
    assert [(m.sender, m.text, m.times[order].isoformat()) for m in chat.messages] == [
        ("Hedda 🌱", "Note: two lines", "2024-04-21T18:02:00"),
        ("Osric", "5:30 - yes", "2024-04-21T18:02:00"),
    ]


@pytest.mark.parametrize(
    ("clock", "hour"),
    [("12:05 AM", 0), ("12:05 pm", 12), ("1:05 nachts", 1), ("11:05 at night", 23), ("00:05", 0)],
)
def test_noon_and_midnight(clock, hour):
    chat = chat_in(f"21/04/2024, {clock} - Hedda: Hello")
    assert chat.messages[0].times[chat.orders[0]].hour == hour


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ('21/04/2024, 18:02 - You changed the subject from "A" to "Trip: May"', None),
        ("21/04/2024, 18:02 - Hedda added Osric", None),
        ("21/04/2024, 18:02 - Hedda: This message was deleted", None),
        ("21/04/2024, 18:02 - Hedda: null", None),
        ("21/04/2024, 18:02 - Hedda: <Medien ausgeschlossen>", None),
        ("21/04/2024, 18:02 - Hedda: <Media omitted>\nOur shed", "Our shed"),
        ("21/04/2024, 18:02 - Hedda: IMG-20240421-WA0001.jpg (tiedosto liitetty)\nUs", "Us"),
        ("21/04/2024, 18:02 - Hedda: See plan.pdf (the new one)", "See plan.pdf (the new one)"),
        ("21/04/2024, 18:02 - Hedda: At six <This message was edited>", "At six"),
        ("21/04/2024, 18:02 - Hedda: I added Osric <3", "I added Osric <3"),
        (f"[21/04/2024, 18:02:00] Garden: {OWN}Hedda hat die Gruppe erstellt", None),
        (f"[21/04/2024, 18:02:00] Hedda: {OWN}Voice call, {OWN}3 min", None),
        (f"{OWN}[21/04/2024, 18:02:00] Hedda: {OWN}Bild weggelassen", None),
        (f"{OWN}[21/04/2024, 18:02:00] Hedda: Our shed {OWN}image omitted", "Our shed"),
        (f"{OWN}[21/04/2024, 18:02:00] Hedda: {OWN}< pièce jointe : 00000003-a.jpg >", None),
        (
            f"[21/04/2024, 18:02:00] Hedda: {OWN}Location: https://a.example",
            "Location: https://a.example",
        ),
    ],
)
def test_only_what_people_wrote_is_kept(line, kept):
    stamp = "[21/04/2024, 18:03:00]" if "[" in line else "21/04/2024, 18:03 -"
    chat = chat_in(line, f"{stamp} Osric: Bye")
    assert [m.text for m in chat.messages if m.text] == [*filter(None, [kept]), "Bye"]


@pytest.mark.parametrize(
    "text",
    [
        "21/04/2024 18:02:11 - INFO: started\n21/04/2024 18:02:12 - ERROR: stopped",
        "21/04/2024 18:02:11 - kernel: started\n21/04/2024 18:02:12 - cron[7]: stopped",
        "21/04/2024, 18:02 - Weeded the beds\n22/04/2024, 09:00 - Sowed the peas",
        "[2025-03-01 09:00:00] Sam: Are you free?\n[2025-03-01 09:00:05] Ana: Yes, I am.",
    ],
)
def test_logs_diaries_and_transcripts_are_not_chats(text):
    found = found_in(text)
    assert found is None or found.format == "transcript"


@pytest.mark.parametrize(
    ("dates", "orders"),
    [
        ("01/02/24 13/02/24", "dmy"),
        ("01/02/24 02/13/24", "mdy"),
        ("11/01/24 02/02/24", "dmy"),
        ("01/11/24 02/02/24", "mdy"),
        ("01.02.24 03.02.24", "dmy"),
        ("24/11/30 24/12/01", "ymd"),
        ("01/02/24 03/04/24", "dmy mdy"),
    ],
)
def test_the_whole_file_settles_the_order(dates, orders):
    chat = chat_in(*(f"{date}, 10:00 - Hedda: Hello" for date in dates.split()))
    assert " ".join(chat.orders) == orders


def test_an_unclear_order_is_asked_for_once(memory, take):
    lines = ["03/04/2024, 10:00 - Hedda: Shall we dig?", "03/04/2024, 10:01 - Osric: Gladly."]
    error = take(lines).error
    assert "3 April 2024 (dmy) or 4 March 2024 (mdy)" in error and "--date-order" in error
    assert not memory.records()
    assert take(lines, date_order="mdy").at == datetime(2024, 3, 4, 10, tzinfo=UTC)
    assert take([*lines, "03/05/2024, 10:00 - Hedda: Done."]).records[0].at.day == 5
    other = [line.replace("10:", "11:") for line in lines]
    assert take([line + "!" for line in other], "other dmy.txt").at.month == 4


def test_a_bad_date_is_named_and_the_rest_is_kept(memory, take):
    assert "line 7" in take([*CHAT, "31/04/2024, 08:15 - Osric: Never."]).error
    assert len(turns(memory)) == len(CHAT)
    spoiled = ["24/04/2024, 09:00 - Hedda left", "24/04/2024, 9 - Osric: A pity."]
    assert "after line 7" in take([*CHAT, *spoiled]).error


def test_a_longer_export_adds_only_what_is_new(memory, take):
    assert take(CHAT[:5]).imported.new == {"conversation": 2, "turn": 5}
    memory.forget(turns(memory)[3].id)
    later = [line.replace("Hedda", "Hedda Lund") for line in CHAT[1:]]
    assert take(later, "chat (1).txt", me="Osric").imported.new == {"turn": 1}
    said = turns(memory)
    assert [turn.speaker for turn in said] == ["Hedda", "me", "me", "Hedda", "me"]
    assert said[-1].conversation == said[-2].conversation != said[0].conversation


@pytest.mark.parametrize(
    "change",
    [
        lambda line: line.replace(" 18:", " 20:").replace(" 08:", " 10:"),
        lambda line: line.replace("new roof.", "tin roof. <This message was edited>"),
        lambda line: f"[4/{line[:2]}/24, {line[12:17]}:07]{line[19:]}",
        lambda line: f"[{line[:17]}:00]{line[19:]}".replace("18:50:00", "18:49:59"),
    ],
    ids=["another zone", "edited", "another phone", "a second earlier"],
)
def test_what_was_forgotten_stays_so(memory, take, change):
    take(CHAT)
    memory.forget(conversation=turns(memory)[0].conversation)
    outcome = take(map(change, CHAT), "again.txt")
    assert (outcome.error, outcome.records, len(turns(memory))) == (None, [], 2)


def test_an_export_that_spans_two_earlier_ones(take):
    take(CHAT[:4])
    take(CHAT[4:])
    assert not take(CHAT).records


def test_the_same_greeting_in_two_chats_is_kept_in_both(memory, take):
    greeting = "31/12/2023, 23:58 - Osric: Happy new year!"
    take([greeting, "31/12/2023, 23:59 - Hedda: And to you."])
    take([greeting, "31/12/2023, 23:59 - Wim: Cheers."], "other.txt")
    assert len(turns(memory)) == 4


WITH_FILES = [
    "[21/04/2024, 18:02:00] Osric: Where is it?",
    f"{OWN}[21/04/2024, 18:02:30] Hedda: {OWN}<attached: 00000001-AUDIO.opus>",
    f"{OWN}[21/04/2024, 18:02:31] Hedda: {OWN}<attached: 00000002-PHOTO.jpg>",
    f"{OWN}[21/04/2024, 18:02:32] Hedda: {OWN}<attached: 00000003-plans.zip>",
    "[21/04/2024, 18:02:33] Osric: Thanks.",
]
FILES = {
    "00000001-AUDIO.opus": VOICE_NOTE,
    "00000002-PHOTO.jpg": photo(),
    "00000003-plans.zip": "x",
}


def test_voice_notes_and_photos(memory, take, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/nowhere")
    take(WITH_FILES)
    outcome = take(WITH_FILES, "chat.zip", FILES)
    assert outcome.error is None and outcome.imported.skipped == {"other file": 1}
    _, note, _ = said = turns(memory)
    assert note.speaker == "Hedda" and "passport" in note.text.lower()
    assert len({turn.conversation for turn in said}) == 1
    sighting = outcome.records[-1]
    assert "PLATFORM" in sighting.text and sighting.at.second == 31
    memory.forget(note.id)
    memory.forget(sighting.id)
    renumbered = {name.replace("0000000", "0000005"): data for name, data in FILES.items()}
    lines = [line.replace("0000000", "0000005") for line in WITH_FILES]
    assert not take(lines, "later.zip", renumbered).records


def test_a_forgotten_conversation_does_not_gain_its_files(memory, take):
    take(WITH_FILES)
    memory.forget(conversation=turns(memory)[0].conversation)
    assert not take(WITH_FILES, "chat.zip", FILES).records


def test_an_unpacked_export(memory, tmp_path):
    (folder := tmp_path / "export").mkdir()
    (folder / "_chat.txt").write_text("\n".join(WITH_FILES))
    (folder / "00000001-AUDIO.opus").write_bytes(VOICE_NOTE)
    (outcome,) = ingest(memory, [folder])
    assert [turn.speaker for turn in outcome.records] == ["Osric", "Hedda", "Osric"]


def test_bad_and_oversized_files(memory, take, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_TOTAL_BYTES", 1000)
    assert "allowed" in take(WITH_FILES, "chat.zip", FILES).error and not memory.records()
    monkeypatch.setattr(attachments, "MAX_FILE_BYTES", 100)
    error = take(
        WITH_FILES, "chat.zip", {"00000001-AUDIO.opus": "x", "00000002-PHOTO.jpg": "x" * 200}
    ).error
    assert "AUDIO.opus: the recording is empty or damaged" in error and "PHOTO.jpg: over" in error
    assert len(turns(memory)) == 2
