"""What each format is read as, with no memory."""

import io
import json
import zipfile
from datetime import UTC
from functools import partial
from pathlib import Path

import pytest

from lapel import InputError
from lapel_edge.importers import archives, json_items
from lapel_edge.importers.first_person import in_first_person
from lapel_edge.importers.formats import find_import, recognise
from lapel_edge.importers.items import ImportedConversation, Problem
from lapel_edge.media.text import plain_text

SAMPLES = Path(__file__).parent / "samples"
FILES = sorted(path for path in SAMPLES.rglob("*") if path.is_file())


def read(data):
    data = data.encode() if isinstance(data, str) else data
    found = recognise(partial(io.BytesIO, data), len(data), UTC)
    return found and list(found.items)


def said(data):
    (talk,) = (item for item in read(data) if isinstance(item, ImportedConversation))
    return [(line.offset, line.speaker, line.text) for line in talk.lines]


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return find_import(path, UTC).items


def test_subtitles_are_cleaned_and_joined():
    assert said((SAMPLES / "film.srt").read_bytes()) == [
        (2, None, "Shall we meet at the café on the corner?"),
        (7, None, "It’s closed."),
        (7, None, "Try Salt & Rye, at number 42"),
    ]
    assert said((SAMPLES / "zoom.vtt").read_bytes()) == [
        (1, "Sam Okafor", "Shall we meet at the café?"),
        (5, "Renée’s iPhone", "One thing: it’s closed on Mondays."),
    ]
    assert said((SAMPLES / "teams.vtt").read_bytes()) == [
        (1, "Okafor, Sam", "Shall we meet at the café?"),
        (2, "Renée", "Mhm."),
        (5, None, "Good."),
    ]


def test_rolling_captions_are_not_doubled_but_a_real_repeat_stays():
    rolling = (
        "WEBVTT\nKind: captions\n\n"
        "00:01.000 --> 00:02.990 align:start\n \nthe<00:01.500><c> ferry</c>\n\n"
        "00:02.990 --> 00:03.000\nthe ferry\n \n\n"
        "00:03.000 --> 00:04.990\nthe ferry\nleaves<00:03.500><c> at</c>\n\n"
        "00:04.990 --> 00:05.000\nleaves at\n \n\n"
        "00:05.000 --> 00:06.000\nleaves at\nnoon\n"
    )
    assert said(rolling) == [(1, None, "the ferry leaves at noon")]
    twice = "WEBVTT\n\n00:01.000 --> 00:02.000\nNo.\n\n00:02.000 --> 00:03.000\nNo.\n"
    assert said(twice) == [(1, None, "No."), (2, None, "No.")]


def test_a_cue_with_a_bad_time_costs_only_itself():
    text = (SAMPLES / "zoom.vtt").read_text().replace("00:00:03.200", "00:xx:03.200")
    assert Problem("line 8: the cue's time is not valid") in read(text)
    assert len(said(text)) == 2


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_every_way_of_saving_reads_the_same(path):
    text = path.read_text()
    clean = read(text)
    assert clean
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"):
        for ending in ("\n", "\r\n", "\r"):
            assert read(text.replace("\n", ending).encode(encoding)) == clean, (encoding, ending)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Señor Muñoz llegó a las 9.", "cp1252"),
        ("Crème brûlée à 5 €, très bon.", "cp1252"),
        ("Søren på Ærø. Größe, ação!", "cp1252"),
        ("café", "cp1252"),
        ("It cost £5, which is naïve.", "cp1252"),
        ("Võtmed on köögis, sõber tuleb õhtul.", "cp1252"),
        ("Jüri sõidab õhtul Pärnusse ja sööb šokolaadi.", "cp1252"),
        ("Rytoj važiuosime į Kauną, o vakare grįšime namo.", "cp1257"),
        ("Завтра мы идём в театр, а потом будем ужинать у бабушки дома.", "cp1251"),
        ("Ana: ¿Qué tal?\nBen: ¡Bien! ¿Y tú?", "cp1252"),
        ("Mañana vamos al teatro, y el niño cumple años en otoño. Está muy contento.", "cp1252"),
        ("Domani andrò a teatro, perché è lunedì e la città è più tranquilla.", "cp1252"),
        ("Paszport leży w szufladzie biurka. Michał mieszka w Gdańsku.", "cp1250"),
        (
            "Dziękuję za pomoc w sobotę. Będziemy w Gdańsku we wtorek wieczorem, "
            "więc zadzwonię do ciebie z dworca i powiem, kiedy przyjedziemy.",
            "cp1250",
        ),
        (
            "Yarın tiyatroya gideceğiz, sonra büyükannemin evinde akşam yemeği yiyeceğiz. "
            "İstanbul'da, ırmağın yanında yaşıyor.",
            "cp1254",
        ),
        ("Zítra jdeme k lékaři a večer přijde Jiří.", "cp1250"),
        ("Holnap délelőtt a fűnyírót visszük a szerelőhöz.", "cp1250"),
        ("Sutra ćemo ići liječniku, a Đuro će doći navečer.", "cp1250"),
        ("As informações estão nas reuniões.", "cp1252"),
        ("¿Qué? ¡Sí!", "utf-8"),
        ("Thanks so much ✅✅✅", "utf-8"),
        ("✅", "utf-16"),
        ("£5", "utf-8-sig"),
        ("你好", "utf-16"),
        ("\ufeffHi", "utf-16-be"),
        ('<meta charset="windows-1252"> café', "utf-8"),
    ],
)
def test_short_text_keeps_its_letters(text, encoding):
    assert plain_text(text.encode(encoding)) == text.lstrip("\ufeff")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_long_file_is_read_wherever_its_beginning_is_cut(encoding, shift):
    words = "x" * shift + " 🎉🎉🎉🎉🎉🎉🎉é" * 20_000
    talk = {"started_at": "2025-03-01T09:00:00Z", "transcript_segments": [{"text": words}]}
    assert said(json.dumps([talk], ensure_ascii=False).encode(encoding))[0][2] == words.strip()


@pytest.mark.parametrize(
    ("form", "offsets"),
    [
        ("{name}: {words}", [None, None, None]),
        ("**{name}:** {words}\n", [None, None, None]),
        ("{name}:\n{words}\n", [None, None, None]),
        ("[00:0{n}] {name}: {words}", [0, 1, 2]),
        ("00:0{n}:00 - {name}: {words}", [0, 60, 120]),
        ("{name} (00:0{n}): {words}", [0, 1, 2]),
        ("{name}: [00:0{n}] {words}", [0, 1, 2]),
        ("{name}  0:0{n}\n{words}\n", [0, 1, 2]),
        ("00:00:0{n}\n{name}: {words}", [0, 1, 2]),
        ("[{name}] 09:00:0{n}\n{words}\n", [32400, 32401, 32402]),
        ("[1:0{n} PM] {name}: {words}", [46800, 46860, 46920]),
        ("[2025-03-01 09:0{n}] {name}: {words}", [0, 60, 120]),
    ],
)
def test_ways_of_writing_a_transcript(form, offsets):
    talk = [("Sam", "Are you free at 10:30?"), ("Dr. de Wit", "I am: all day."), ("Sam", "Good.")]
    text = "\n".join(
        form.format(n=n, name=name, words=words) for n, (name, words) in enumerate(talk)
    )
    assert said(text) == [(offset, *line) for offset, line in zip(offsets, talk, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        "Note: call the vet.\nIdea: we could paint the shed.\nNote: I owe Sam ten euros.",
        "name: hub\nhost: pi\nport: 80\n---\nname: spare\nhost: nas\nport: 81",
        "web:\n  image: nginx\n  restart: always\ndb:\n  image: postgres\n  restart: always",
        "Pancakes\nFlour: 200 g\nMilk: 300 ml\nEggs: 2\n\nSauce\nMilk: 100 ml\nSugar: 20 g",
        "Ingredients:\n- flour\n- milk\nMethod:\n1. Mix them.\n2. Fry them.",
        "From: Sam <sam@example.com>\nTo: you@example.com\nSubject: Are you free?\n\nI am.",
        "Q: Can I bring a dog?\nA: Yes, you can.\nQ: Can I smoke?\nA: No.",
        "Monday: I ran.\nTuesday: I swam.\nMonday: I rested.",
        "Apple: A red fruit.\nPear: A green fruit.\nPlum: A purple fruit.",
        "09:00 INFO: Started.\n09:01 ERROR: It failed!\n09:02 INFO: Stopped.",
        "Kitchen: Fix the tap.\nGarden: Mow the lawn.",
        "Sam: 555 0100\nRenée: 555 0101",
        "09:00 -> 10:00 Breakfast with the neighbours\n10:00 -> 11:00 Walk",
        "# Facts\n\n- The moon is far away.",
        '{"conversations": 3, "title": "Counts"}',
        "How SRT looks:\n```\n1\n00:00:01,000 --> 00:00:02,000\nHello\n```",
    ],
)
def test_ordinary_text_is_no_import(text):
    assert read(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "Ana: The boat leaves at noon.\nBen: The tickets are in the glovebox.",
        "Ana: The boat leaves at noon.\nAna: Parking costs five euros.",
        "Ana: the boat leaves at noon\nBen: tickets are in the car\nAna: good",
        "Ana:Are you free?\nBen:Yes.\nAna:Good.",
        "Jürgen: Der Zug fährt um neun.\nZoë: Das Ticket liegt im Büro.",
        "田中: 明日は会議があります。\n佐藤: わかりました。",
    ],
)
def test_short_and_plain_talk_keeps_its_speakers(text):
    lines = [tuple(map(str.strip, line.split(":"))) for line in text.split("\n")]
    assert [line[1:] for line in said(text)] == lines


def test_subtitles_name_a_speaker_once_or_oddly():
    def speakers(*cues):
        timed = (f"00:0{n}.000 --> 00:0{n}.900\n{cue}\n" for n, cue in enumerate(cues))
        return [speaker for _, speaker, _ in said("\n".join(["WEBVTT\n", *timed]))]

    assert speakers("Ana: Hi.", "It is blue.", "Ben: So?", "Well.") == ["Ana", None, "Ben", None]
    assert speakers("Ana: Hi.", "Page Li: Hi.", "Action Items: none.") == ["Ana", "Page Li", None]


def test_bees_live_speech_is_kept_unless_it_is_a_draft():
    text = (SAMPLES / "bee/conversations/2025-03-01/71.md").read_text()
    later = "\n### Transcription 4\n- realtime: true\n- Ana: The ferry is late.\n"
    assert said(text + later) == [*said(text), (None, "Ana", "The ferry is late.")]
    assert len(said(text)) == 2


def test_an_empty_time_is_none_and_facts_may_come_first():
    talk = {"started_at": "2025-03-01T09:00:00Z", "finished_at": ""}
    talk["transcript_segments"] = [{"text": "Hello."}]
    facts = [{"id": n, "content": "Likes tea. " * 100} for n in range(300)]
    *notes, last = read(json.dumps({"memories": facts, "conversations": [talk]}))
    assert (len(notes), last.lines[0].text) == (300, "Hello.")


def test_a_bad_item_is_named_without_its_words():
    export = json.loads((SAMPLES / "omi.json").read_text())
    export["conversations"][0]["transcript_segments"][1]["start"] = "secret"
    export["conversations"][1]["started_at"] = "secret"
    export["conversations"].insert(0, None)
    items = read(json.dumps(export))
    assert [item.reason for item in items if isinstance(item, Problem)] == [
        "conversation 1 is not an object",
        "conversation 2, segment 2: `start` is not valid",
        "conversation 3: `started_at` is not valid",
    ]
    assert len(said(json.dumps(export))) == 2


def test_one_conversation_alone_or_none():
    omi = json.loads((SAMPLES / "omi.json").read_text())["conversations"][0]
    (lifelog,) = json.loads((SAMPLES / "lifelogs.json").read_text())["data"]["lifelogs"]
    for talk in (omi, lifelog):
        assert said(json.dumps(talk)) == said(json.dumps([talk]))
    with pytest.raises(InputError, match="lists no conversation"):
        read('{"data": {"lifelogs": []}}')


def test_json_has_limits(monkeypatch):
    with pytest.raises(InputError, match="nested more than"):
        read('[{"transcript_segments": ' + "[" * 100_000)
    with pytest.raises(InputError, match="damaged"):
        read('[{"transcript_segments": ' + "1" * 5000 + "}]")
    monkeypatch.setattr(json_items, "_MOST_VALUES", 100)
    with pytest.raises(InputError, match="100 values"):
        read(json.dumps([{"transcript_segments": [0] * 100}]))
    monkeypatch.setattr(json_items, "MAX_ITEM_BYTES", 10_000)
    talk = {"started_at": "2025-03-01T09:00:00Z", "transcript_segments": [{"text": "Hello."}]}
    assert len(read(json.dumps([talk] * 500))) == 500
    with pytest.raises(InputError, match="allowed for one"):
        read(json.dumps([talk | {"photo": "x" * 20_000}]))


def test_archives_have_limits(tmp_path, monkeypatch):
    path, lifelog = tmp_path / "export", (SAMPLES / "lifelog.md").read_bytes()
    monkeypatch.setattr(archives, "MAX_MEMBERS", 4)
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 1000)
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 3000)
    with pytest.raises(InputError, match="lists too much"):
        list(zipped(path, dict.fromkeys("abcde", lifelog)))
    with pytest.raises(InputError, match="unpacks to more"):
        list(zipped(path, dict.fromkeys("abcd", " " * 999)))
    files = {"a.md": " " * 1001, "b.zip": "PK", "c.md": lifelog, "d.ogg": bytes(9000)}
    large, nested, talk, audio = zipped(path, files)
    assert large.reason.startswith("a.md: over the")
    assert nested.reason.startswith("b.zip: an archive within an archive")
    assert (len(talk.lines), audio.what) == (2, "other file")
    (packed,) = zipped(path, {"a.md": lifelog}, zipfile.ZIP_BZIP2)
    assert "not Deflate" in packed.reason


def test_damage_in_an_archive(tmp_path):
    path, lifelog = tmp_path / "export", (SAMPLES / "lifelog.md").read_bytes()
    zipped(path, {"a.md": lifelog, "b.md": lifelog}, zipfile.ZIP_STORED)
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"river", b"rover", 1))
    bad, good = find_import(path, UTC).items
    assert (bad.reason.partition(";")[0], len(good.lines)) == ("a.md: damaged", 2)
    path.write_bytes(whole[:-30])
    with pytest.raises(InputError, match="cut short"):
        list(find_import(path, UTC).items)


@pytest.mark.parametrize(
    ("fact", "own"),
    [
        ("The user is left-handed.", "I am left-handed."),
        ("User usually watches the news.", "I usually watch the news."),
        ("User's sister studies law.", "My sister studies law."),
        ("Has two cats.", "I have two cats."),
        ("Users like it.", "Users like it."),
    ],
)
def test_facts_are_put_in_the_first_person(fact, own):
    assert in_first_person(fact) == own
