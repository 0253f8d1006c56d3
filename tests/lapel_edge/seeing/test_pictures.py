"""Sightings with their pictures: storing, finding, asking, hiding and erasing them."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from typer.testing import CliRunner

from lapel import InputError, Memory, NotFoundError, Sighting, Turn
from lapel.models import siglip
from lapel.settings import Settings
from lapel.types.sightings import labels_in
from lapel_edge.cli import app
from lapel_edge.seeing.pictures import Picture
from lapel_edge.seeing.watcher import FrameWatcher
from tests.support.forensics import files_under, hub_pages, outbox
from tests.support.references.siglip import bicycle, house

T0 = datetime(2025, 3, 1, 9, tzinfo=UTC)
HOUR = timedelta(hours=1)


@pytest.fixture(scope="module")
def seen():
    """A bicycle and a house, as the watcher describes them."""
    watcher = FrameWatcher(Settings())
    for image in (bicycle, house):
        watcher.look(Picture(T0, np.asarray(image())), image.__name__)
    return [replace(each, text="") for each in watcher.flush()[0].sightings]


def test_labels_sync_as_text_and_the_picture_stays_encrypted(memory, home, seen):
    bike, sign = memory.see([seen[0], replace(seen[1], text="FOR SALE")])
    assert "bicycle" in labels_in(bike.text) and sign.text.startswith("Saw: FOR SALE\nIn view: ")
    assert {bike.id, sign.id} <= {record.id for record in outbox(memory)}
    assert [record.text for record in memory.records("resource")] == ["FOR SALE"]
    assert memory.thumbnail(bike.id) == seen[0].thumbnail and memory.thumbnail("é") is None
    assert not any(seen[0].thumbnail[40:80] in data for data in files_under(home).values())
    assert memory.see([replace(seen[0], labels=(), vector=None)]) == []


def test_pictures_are_stored_with_their_sightings_or_not_at_all(memory, seen):
    def fail(ids):
        assert all(map(memory.thumbnail, ids))
        raise OSError

    with pytest.raises(OSError):
        memory.see(seen, alongside=fail)
    assert memory.records() == []
    assert len(memory.see([replace(each, ref="same name") for each in seen])) == 2


@pytest.mark.parametrize("bad", [{"labels": ("PIN 4821",)}, {"labels": "cat"}, {"thumbnail": b"x"}])
def test_what_is_no_label_or_thumbnail_is_refused(memory, bad):
    with pytest.raises(InputError):
        memory.see([Sighting(**bad)])


def test_a_text_finds_a_picture_that_has_no_label(memory, seen):
    memory.see([replace(each, labels=()) for each in seen])
    memory.add(["Lunch is at one", "The sun was out all day"])
    for query, ref in {"a drawing of a blue bike": "bicycle", "cartoon cottage": "house"}.items():
        best = memory.search(query)[0]
        assert best.ref == ref and "picture" in {reason.signal for reason in best.why}


def test_many_pictures_do_not_bury_what_was_said(memory, seen):
    memory.add(Turn("I bought the bike from Ana's cousin", at=T0 - 48 * HOUR, ref="said"))
    memory.see([replace(seen[0], at=T0 + n * HOUR / 60) for n in range(200)])
    assert "said" in memory.search("Who sold me my bicycle?")[0].refs
    assert any("said" in hit.refs for hit in memory.search("bicycle"))


def test_without_pictures_a_search_needs_no_image_model(memory, monkeypatch):
    monkeypatch.setattr(siglip, "_text_tower", pytest.fail)
    memory.see([Sighting("Pool closed")])
    assert "Pool closed" in memory.search("swimming pool hours")[0].text


def test_ask_gives_the_latest_sighting_or_says_that_there_is_none(memory, seen):
    bike = replace(seen[0], labels=())
    later = replace(seen[1], at=T0 + 30 * HOUR)
    latest, first, _ = memory.see([replace(bike, at=T0 + 25 * HOUR), bike, later])
    answer = memory.ask("Where did I last see my bicycle?")
    assert answer.text == "Last seen on Sunday 2 March 2025 at 10:00."
    assert [source.id for source in answer.sources] == [latest.id]
    assert memory.ask("Did I see a bike yesterday?", T0 + 30 * HOUR).sources[0].id == first.id
    unseen = memory.ask("When did I last see my umbrella?")
    assert not unseen.found and "no picture" in unseen.text


@pytest.mark.parametrize(
    "asked",
    [
        "blue bicycle",
        "Show me the bike",
        "Is there a photo of a bicycle?",
        "Where was the bicycle?",
    ],
)
def test_a_picture_that_matches_is_an_answer(memory, seen, asked):
    bike, _ = memory.see([replace(each, labels=()) for each in seen])
    answer = memory.ask(asked)
    assert answer.found and [source.id for source in answer.sources] == [bike.id]
    assert not memory.ask(asked.replace("bicycle", "piano").replace("bike", "piano")).found


def test_a_doubtful_sighting_comes_with_the_last_clear_one(memory, seen):
    clear, doubtful = memory.see([seen[0], Sighting(at=T0 + HOUR, labels=("street", "bicycle"))])
    answer = memory.ask("When did I last see the bicycle?")
    assert [source.id for source in answer.sources] == [doubtful.id, clear.id]
    assert answer.text.startswith("Probably") and "street" in answer.text


def test_a_label_is_no_fact_about_the_wearer(memory):
    memory.see([Sighting(labels=("park", "dog"))])
    assert not memory.ask("Do I have a dog?").found


def test_a_replica_goes_by_the_labels(memory, seen, tmp_path):
    bike, _ = memory.see(seen)
    with Memory.open_replica(tmp_path / "replica.db", bytes(32), Settings()) as replica:
        for record in outbox(memory):
            replica.store.put(record)
        assert replica.thumbnail(bike.id) is None
        assert replica.search("bicycle")[0].id == bike.id
        assert replica.ask("When did I last see my bicycle?").sources[0].id == bike.id


@pytest.mark.parametrize(
    ("code", "secret"),
    [
        (r"WIFI:S:Luna;T:WPA;P:green\;tea;;", "green;tea"),
        ("WIFI:P:sunshine;S:Home;;\nsunshine", "sunshine"),
        ("otpauth://totp/Mail?secret=jbswy3dp", "otpauth://totp/Mail?secret=jbswy3dp"),
    ],
)
def test_a_code_that_holds_a_secret_goes_to_the_vault(memory, home, seen, code, secret):
    (sighting,) = memory.see([replace(seen[0], text=f"QR code: {code}")])
    assert sighting.private and outbox(memory) == []
    assert [memory.vault.reveal(entry.id) for entry in memory.records("vault")] == [secret]
    assert secret[-7:].encode() not in hub_pages(home)
    assert memory.search("bicycle", private=False) == []


def test_moving_a_secret_to_the_vault_makes_its_frame_private(memory, seen):
    (sighting,) = memory.see([replace(seen[0], text="Notes\nmarzipan")])
    memory.move_to_vault("marzipan")
    assert memory.get(sighting.id).private and outbox(memory) == []
    assert memory.thumbnail(sighting.id)


@pytest.mark.parametrize("kind", ["episodic", "resource", "vault"])
def test_forgetting_a_frame_or_its_words_or_its_secret_erases_the_picture(memory, home, seen, kind):
    memory.see([replace(seen[0], text="Cafe Luna\nWiFi password: latte2go99")])
    memory.search("bicycle")
    assert seen[0].thumbnail[40:80].lower() in hub_pages(home)
    memory.forget(memory.records(kind)[0].id)
    assert seen[0].thumbnail[40:80].lower() not in hub_pages(home)
    assert not memory.store.database.value("SELECT count(*) FROM picture_vectors")
    assert all(reason.signal != "picture" for hit in memory.search("bicycle") for reason in hit.why)


def test_the_command_line_saves_a_picture(memory, seen, tmp_path):
    (sighting,) = memory.see(seen[:1])
    (turn,) = memory.add("Lunch is at one")
    run, to = CliRunner().invoke, ["--to", str(tmp_path / "bike.webp")]
    assert f"lapel picture {sighting.id}" in run(app, ["ask", "Where is my bicycle?"]).stdout
    saved = json.loads(run(app, ["picture", sighting.id, *to, "--json"]).stdout)
    assert saved["type"] == "image/webp"
    assert (tmp_path / "bike.webp").read_bytes() == seen[0].thumbnail
    assert isinstance(run(app, ["picture", sighting.id, *to]).exception, InputError)
    assert isinstance(run(app, ["picture", turn.id]).exception, NotFoundError)
