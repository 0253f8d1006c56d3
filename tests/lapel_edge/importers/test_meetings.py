"""Teams, Otter, Google Meet and Plaud transcripts, DOCX, Omi's API and Obsidian's notes."""

import io
import json
import zipfile
from datetime import UTC, datetime
from functools import partial
from xml.sax.saxutils import escape
from zoneinfo import ZoneInfo

import pytest

from lapel import InputError, Memory
from lapel.exports import export
from lapel_cloud.accounts.directory import Directory
from lapel_edge.importers.formats import recognise
from lapel_edge.importers.heading_dates import time_in_heading
from lapel_edge.importers.items import ImportedConversation, Skipped
from lapel_edge.ingest import ingest
from lapel_edge.media import docx
from tests.support.direct_sync import DirectHub

BERLIN = ZoneInfo("Europe/Berlin")
TEAMS = """Choir-20260421_100041-Meeting Recording
April 21, 2026, 10:00AM
25m 7s

Lund, Ida (EXT) started transcription

Lund, Ida (EXT)   6:04
We sing on Monday.
Reminder: bring a pencil.

page li   6:15
I will book the hall at 5:30

Lund, Ida (EXT) stopped transcription
"""
OTTER = """Choir
Tue, Apr 21, 2026 10:00AM • 25:07
SUMMARY KEYWORDS
hall, pencil, sing
SPEAKERS
Ida Lund, Speaker 1

Ida Lund  0:02\x20\x20
We sing on Monday.

Unknown Speaker  1:00:09
I will book the hall.

Transcribed by https://otter.ai
"""
MEET = """Apr 21, 2026
Choir - Transcript
00:00:00
\xa0
ida lund: We sing on Monday.
Tom - Tenors: Good.
00:04:20
ida lund: I will book the hall.
Transcription ended after 00:05:07

This editable transcript was computer generated and might contain errors.
"""
PLAUD = "00:00:00 Speaker 1\nWe sing on Monday.\n00:00:07 Tom\nI will book the hall.\n"
OBSIDIAN = """# Choir
## The hall
- You (3/4/25 12:01 PM): We sing on Monday.
- Tom (03/04/25, 12:01\u202fPM): Good.
- You (3/4/25 12:01 PM): Good.
# Lunch
- Unknown (3/4/25 1:30 PM): The soup is leek: it is hot.
"""
SCHEMAS = "http://schemas.openxmlformats.org"


def read(data, zone=UTC):
    data = data.encode() if isinstance(data, str) else data
    found = recognise(partial(io.BytesIO, data), len(data), zone)
    return found and list(found.items)


def talk(data, zone=UTC):
    (found,) = (item for item in read(data, zone) if isinstance(item, ImportedConversation))
    return found


def said(data):
    return [(line.offset, line.speaker, line.text) for line in talk(data).lines]


def word_file(body, prologue=""):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "word/document.xml",
            f'{prologue}<w:document xmlns:w="{SCHEMAS}/wordprocessingml/2006/main">'
            f"<w:body>{body}</w:body></w:document>",
        )
    return packed.getvalue()


def paragraphs(text):
    """As Teams writes them: a turn is one paragraph, with line breaks."""
    lines = (escape(each).replace("\n", "</w:t><w:br/><w:t>") for each in text.split("\n\n"))
    return "".join(f"<w:p><w:r><w:t>{each}</w:t></w:r></w:p>" for each in lines)


def take(memory, path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    (outcome,) = ingest(memory, [path])
    assert outcome.error is None
    return outcome


@pytest.mark.parametrize(
    ("text", "start", "lines"),
    [
        (
            TEAMS,
            "2026-04-21 10:00",
            [
                (364, "Lund, Ida (EXT)", "We sing on Monday. Reminder: bring a pencil."),
                (375, "page li", "I will book the hall at 5:30"),
            ],
        ),
        (
            OTTER,
            "2026-04-21 10:00",
            [(2, "Ida Lund", "We sing on Monday."), (3609, "unknown", "I will book the hall.")],
        ),
        (
            MEET,
            "2026-04-21 00:00",
            [
                (0, "ida lund", "We sing on Monday."),
                (None, "Tom - Tenors", "Good."),
                (260, "ida lund", "I will book the hall."),
            ],
        ),
        (
            PLAUD,
            None,
            [(0, "Speaker 1", "We sing on Monday."), (7, "Tom", "I will book the hall.")],
        ),
    ],
    ids=["teams", "otter", "meet", "plaud"],
)
def test_each_product_as_text_and_as_docx(text, start, lines):
    found = talk(text)
    assert (found.start and f"{found.start:%F %R}", found.from_midnight) == (start, False)
    assert said(text) == lines
    assert talk(word_file(paragraphs(text))) == talk(text.encode("utf-16")) == found


@pytest.mark.parametrize(
    "text",
    [
        "Chor\n21. April 2026, 10:00AM\n5 Min. 7 Sek.\nIda hat die Transkription gestartet\n"
        "Ida   0:04\nHallo.\nTom   0:09\nJa.\nIda hat die Transkription beendet",
        "0:0:4.0 --> 0:0:5.0\nIda\nHallo.\n0:0:9.0 --> 0:0:9.5\nTom\nJa.\n"
        "0:0:10.0 --> 0:0:11.0\nIda\nGut.",
        "abr 21, 2026\n## **Coro \\- Transcripción**\n### **00:00:04** {#00:00:04}\n"
        "**Ida:** Hallo.\n**Tom:** Ja.\n### La transcripción finalizó después de 00:54:25\n"
        "*Esta transcripción editable se generó por computadora.*",
        "Choir (2026-04-21 10:00 GMT+1) - Transcript\nAttendees\nIda, Tom\nTranscript\n"
        "This editable transcript was computer generated and might contain errors.\n"
        "Ida: Hallo.\n00:05:00\nTom: Ja.\nMeeting ended after 00:05:07 👋",
        "Ida: Hallo.\nTom: Ja.\nTranscribed by https://otter.ai",
        "Attendees: Ida\nIda: Hallo.\nTom: Ja.\nThis editable transcript was computer generated",
        "Ida\nHallo.\n\nTom\nJa.\n\nTranscribed by https://otter.ai",
    ],
)
def test_other_languages_and_older_layouts(text):
    lines = [line[1:] for line in said(text)]
    assert lines in ([("Ida", "Hallo."), ("Tom", "Ja."), *more] for more in ([], [("Ida", "Gut.")]))


def test_one_speaker_or_none():
    assert said("00:00:00 Sprecher 1\nIch rufe an.") == [(0, "Speaker 1", "Ich rufe an.")]
    assert said("0:01\nI call.\n\nTranscribed by https://otter.ai") == [(1, None, "I call.")]
    assert [line[1] for line in said("Speaker 1\nI call.\nTom\nGood.")] == ["Speaker 1", "Tom"]


def test_geminis_notes_are_the_summary():
    notes = "Summary\n" + "The choir met. " * 60 + "\nYou should review Gemini's notes."
    found = talk(f"{notes}\n{MEET}")
    assert (found.summary.split(), found.lines) == (notes.split(), talk(MEET).lines)


@pytest.mark.parametrize(
    "text",
    [
        "09:00:00 Breakfast\nEggs are served.\n10:00:00 Walk\nUp the hill.",
        "00:00:00 Intro\nThe course begins.\n00:04:00 Tools\nA saw and a plane.",
        "Blue Moon  3:05\nRed Sky  4:10\nBlue Moon  3:05",
        "Transcript requests\nWrite to the office.\nOpen  9:00\nAsk for Ida.",
        "My notes. " * 60 + "\n" + PLAUD,
    ],
)
def test_timetables_and_notes_stay_documents(text):
    assert read(text) is None


@pytest.mark.parametrize(
    "line",
    [
        "21 avril 2026, 02:05PM",
        "21 de abril de 2026, 2:05p. m.",
        "21. dubna 2026, 2:05odp.",
        "2026. április 21., 14:05",
        "2026年4月21日 午後2:05",
        "21.04.2026 um 14.05",
        "21/04/2026 14:05",
        "Tue, 4/21/26 2:05PM • 5:07",
        "Choir - 2026/04/21 13:05 BST - Transcript",
        "Reunión del 21 abr 2026 a las 07:05 GMT-05:00",
        "Plans for 5 May 2026\nApril 21st, 2026 at 2:05 pm",
    ],
)
def test_dates_in_a_heading(line):
    assert time_in_heading(line.split("\n"), BERLIN) == datetime(2026, 4, 21, 14, 5, tzinfo=BERLIN)


def test_an_ambiguous_date_is_not_guessed():
    text = f"04/05/2026\n{PLAUD}"
    assert talk(text).start is None
    assert Skipped("ambiguous date") in read(text)


def test_teams_dates_in_utc_where_its_title_differs():
    ten = datetime(2026, 4, 21, 10, tzinfo=BERLIN)
    assert (
        talk(TEAMS, BERLIN).start == talk(TEAMS.replace("10:00AM", "8:00AM"), BERLIN).start == ten
    )


def test_docx_text():
    cells = "".join(f"<w:tc>{paragraphs(each)}</w:tc>" for each in ("Rent", "900"))
    changes = (
        "<w:del><w:r><w:delText>May</w:delText></w:r></w:del><w:ins><w:r><w:t>June</w:t></w:r>"
    )
    body = f"<w:p>{changes}</w:ins></w:p><w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    assert docx.read_docx(io.BytesIO(word_file(body))) == "June\n\nRent\t900"


@pytest.mark.parametrize(
    ("body", "prologue", "error"),
    [
        (" " * 20_000, "", "unpacks to more"),
        ("<w:p/>" * 101, "", "100 XML elements"),
        (paragraphs("Hi"), '<!DOCTYPE d [<!ENTITY a "b">]>', "damaged"),
        ("<w:p>", "", "damaged"),
        ("<w:p/>", "", "holds no text"),
    ],
    ids=["bytes", "elements", "entities", "cut", "empty"],
)
def test_docx_limits(body, prologue, error, monkeypatch):
    monkeypatch.setattr(docx, "MAX_XML_BYTES", 10_000)
    monkeypatch.setattr(docx, "MAX_ELEMENTS", 100)
    with pytest.raises(InputError, match=error):
        read(word_file(body, prologue))


def test_again_adds_nothing(memory, tmp_path):
    files = {
        "teams.docx": word_file(paragraphs(TEAMS)),
        "lease.docx": word_file(paragraphs("The lease ends on 30 June.")),
        "Choir - 2026_04_21 15_30 UTC - Transcript.txt": MEET,
        "2025-03-04.md": OBSIDIAN,
    }
    _, lease, meet, note = (take(memory, tmp_path / name, each) for name, each in files.items())
    assert [record.text for record in lease.records] == ["The lease ends on 30 June."]
    assert meet.records[0].at == datetime(2026, 4, 21, 15, 30, tzinfo=UTC)
    assert note.imported.new == {"conversation": 2, "turn": 4}
    assert [(f"{turn.at:%F %R}", turn.speaker) for turn in note.records] == [
        *(("2025-03-04 12:01", name) for name in ("me", "Tom", "me")),
        ("2025-03-04 13:30", "unknown"),
    ]
    before = {record.id for record in memory.records()}
    for name, content in files.items():
        take(memory, tmp_path / name, content)
    assert {record.id for record in memory.records()} == before
    later = OBSIDIAN + "- You (3/4/25 1:30 PM): I like leeks."
    assert take(memory, tmp_path / "2025-03-04.md", later).imported.new["turn"] == 1


def test_omis_api_names_its_speakers(memory, tmp_path):
    memory.set_name("Ida Lund")
    segments = [
        {"text": f"Hello, {n}.", "speaker_id": n, "speaker_name": name, "start": n, "end": n + 1}
        for n, name in enumerate(["Ida", "Tom", "Speaker 2", "User", None])
    ]
    listed = [{"id": "c", "started_at": "2025-03-01T09:00:00Z", "transcript_segments": segments}]
    outcome = take(memory, tmp_path / "api.json", json.dumps(listed))
    assert [turn.speaker for turn in outcome.records] == [
        "me",
        "Tom",
        "Speaker 2",
        "me",
        "Speaker 4",
    ]


def test_omis_retracted_memories_are_outdated(memory, tmp_path):
    def fact(id, content, day, **more):
        at = f"2025-03-0{day}T09:00:00Z"
        return {"id": id, "content": content, "category": "system", "created_at": at, **more}

    def current(word):
        return [each for each in memory.records() if word in each.text and not each.outdated]

    listed = [
        fact("a", "User lives in Porto.", 1),
        fact("b", "User lives in Lyon.", 2, invalid_at="2025-03-05T09:00:00Z"),
        fact("c", "User works at Harbour Books.", 3),
    ]
    path = tmp_path / "memories.json"
    take(memory, path, json.dumps(listed))
    assert any(each.sources and each.event_type is None for each in current("Porto"))
    assert current("Harbour")
    listed[2]["superseded_by"] = "d"
    assert take(memory, path, json.dumps(listed)).imported.changed == {"fact": 1}
    assert not take(memory, path, json.dumps(listed)).imported.changed
    for _ in range(2):
        assert current("Porto")
        for word in ("Lyon", "Harbour"):
            assert not current(word)
            hits = [hit for hit in memory.search(word) if word in hit.text]
            assert hits
            assert all(hit.outdated for hit in hits)
        memory.refile()
    take(memory, path, json.dumps([fact("e", "User lives in Lyon.", 4)]))
    assert any(each.sources and each.event_type is None for each in current("Lyon"))


def test_other_json_is_no_list_of_memories():
    assert read('[{"id": 1, "content": "Hi", "category": "news", "created_at": null}]') is None


def test_a_memory_without_content_is_an_error(memory, tmp_path):
    listed = [{"id": "a", "category": "system", "manually_added": False}]
    (tmp_path / "memories.json").write_text(json.dumps(listed))
    (outcome,) = ingest(memory, [tmp_path / "memories.json"])
    assert "memory 1" in outcome.error and not memory.records()


def test_a_retraction_reaches_the_cloud_and_an_export(memory, tmp_path):
    def current(where):
        assert any("Lyon" in each.text for each in where.search("Lyon"))
        return [each for each in where.records() if "Lyon" in each.text and not each.outdated]

    fact = {"id": "a", "content": "User lives in Lyon.", "category": "system"}
    with Directory(tmp_path / "cloud") as directory:
        directory.add_account("ana")
        hub, cloud = DirectHub(memory, directory, "ana"), directory.memory("ana")
        for more in ({}, {"superseded_by": "b"}):
            take(memory, tmp_path / "memories.json", json.dumps([fact | more]))
            hub.sync(directory)
            assert bool(current(cloud)) == (not more)
    (tmp_path / "out.jsonl").write_bytes(b"".join(export(memory, "jsonl")))
    with Memory.open(tmp_path / "other") as other:
        list(ingest(other, [tmp_path / "out.jsonl"]))
        assert not current(other)
