import io
import re
from datetime import timedelta
from pathlib import PurePosixPath
from zipfile import ZipFile

import yaml
from hypothesis import given
from hypothesis import strategies as st
from icalendar import Calendar
from markdown_it import MarkdownIt

from lapel.exports import export
from lapel.exports.markdown_text import Paths, escaped
from lapel.types.inputs import Document, Turn
from tests.lapel.exports.conftest import MORNING, picture

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
AWKWARD = "![[Core]] #tag <img src=//x.test> ![a](https://x.test/a.png) [[Nowhere]] %%b%% $c$"
PIECES = (*"#[]!()<>&*_`~|=-+:.\\^$%\n\t1a ", "www.", "http://", "---", "&amp;", "\r", "    ")


def notes(memory, **wanted):
    with ZipFile(io.BytesIO(b"".join(export(memory, "markdown", **wanted)))) as archive:
        assert len({name.casefold() for name in archive.namelist()}) == len(archive.namelist())
        return {name.removeprefix("Lapel/"): archive.read(name) for name in archive.namelist()}


def test_the_notes_hold_the_memory(lived):
    files = notes(lived)
    text = {name: content.decode() for name, content in files.items() if name.endswith(".md")}
    now, before = text["People/Ana.md"].split("No longer true")
    assert "[[Places/Lisbon|Lisbon]]" in now and "Porto" in before
    assert re.search(r"- \[ \] .*report.* 📅 2026-03-06\n", text["Commitments.md"])
    assert re.search(r"- \[x\] .*kettle", text["Commitments.md"])
    assert "Not captured from 16:00 to 17:00" in text["Days/2026-03-02.md"]
    assert "citric acid" in text["Resources/Kettle.md"]
    assert any("2. " in each for name, each in text.items() if name.startswith("How-tos/"))
    assert any("10:00 **Ben**: Hello \\[me\\]" in each for each in text.values())
    assert [files[name] for name in files.keys() - text.keys()] == [picture()]
    assert not re.search("penicillin|Nora|tangerine", repr(files))

    files = notes(lived, private=True, vault=True)
    assert b"penicillin" in files["Core.md"] and b"\ntangerine-42\n" in files["Vault.md"]


def test_a_note_stands_in_its_day_and_is_no_conversation(memory):
    memory.add(Turn("What a long day.", at=MORNING))
    files = notes(memory)
    assert b"What a long day." in files[f"Days/{MORNING.date()}.md"]
    assert not any(name.startswith("Conversations/") for name in files)


def test_links_resolve_and_words_stay_words(lived):
    for n, name in enumerate(("CON", "con", "a/b|c#d^[e]", "..", "Ben?", "é" * 300)):
        at = MORNING + timedelta(days=3, hours=n)
        lived.add(Turn(AWKWARD, name, at))
        lived.add_document(Document(AWKWARD, name, at=at))
    files = notes(lived, private=True, vault=True)
    for name, content in files.items():
        path = PurePosixPath(name)
        assert re.fullmatch(r"[\w '(),+-]+\.(md|webp)", path.name) and len(path.parts) <= 2
        assert len(path.name.encode()) < 120 and path.stem.upper() != "CON"
        if path.suffix == ".md":
            _, properties, body = content.decode().split("---\n", 2)
            assert yaml.safe_load(properties)["type"] and "[[" not in properties
            for target in re.findall(r"\[\[(.*?)(?:\|.*?)?\]\]", body):
                assert target in files or f"{target}.md" in files
            assert not re.search(r"<img|<a ", MARKDOWN.render(body))
            assert not re.search(r"(?<!\\)(#tag|%%|\$c|://)", body)


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_renders_as_itself(text):
    blocks = MARKDOWN.parse(escaped(text))
    assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    tokens = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in tokens} <= {"text", "hardbreak"}
    assert "".join(token.content or " " for token in tokens).split() == text.split()


def test_paths_differ_on_every_file_system():
    paths = Paths()
    names = [paths.unique("P", each) for each in ("Zoé", "zoe\u0301", "Zoé (2)", "ZOÉ.", "nul")]
    assert names == ["P/Zoé", "P/zoé (2)", "P/Zoé (2) (2)", "P/ZOÉ (3)", "P/nul (note)"]


def test_commitments_are_to_dos_and_dated_ones_events_too(lived):
    def components():
        calendar = Calendar.from_ical(b"".join(export(lived, "ical")))
        assert not any(each.errors for each in calendar.walk())
        return {str(each["uid"]): each for each in calendar.subcomponents}

    report, kettle = lived.commitments(done=True)
    before = components()
    todo, event = before[f"{report.id}@lapel"], before[f"{report.id}-due@lapel"]
    assert len(before) == 3 and before[f"{kettle.id}@lapel"]["status"] == "COMPLETED"
    assert (todo.name, todo["status"], todo.decoded("due")) == ("VTODO", "NEEDS-ACTION", report.due)
    assert (event.name, event.start, event.duration) == ("VEVENT", report.due, timedelta(days=1))

    lived.edit(report.id, "Send it; by Friday,\r\nEND:VTODO")
    lived.complete(report.id)
    after = components()
    assert after.keys() == before.keys()
    assert after[event["uid"]]["summary"] == "✓ Send it; by Friday, END:VTODO"
    assert after[event["uid"]]["sequence"] > event["sequence"]
