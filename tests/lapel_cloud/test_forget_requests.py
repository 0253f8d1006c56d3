"""What is forgotten in the cloud is hidden on the hub, and erased when its owner confirms."""

import io
import json
import re
import zipfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from lapel import Kind, Memory, NotFoundError, Turn
from lapel.exports import FORMATS, export
from lapel.exports.importer import import_export
from lapel.maintenance.backup.create import back_up
from lapel.maintenance.backup.replay import replay_on_replica
from lapel.maintenance.backup.restore import restore
from lapel.maintenance.backup.state import first_recovery_key
from lapel.maintenance.repair import indexes
from lapel.memory.ledger.contents import ledger_of
from lapel.memory.ledger.copies import keep_ledger
from lapel.privacy.vault import reseal_values
from lapel.sync import Direction, Stamp, forget_holds, forget_requests
from lapel.write.pending_erasures import SPOOL
from lapel_cloud.accounts.directory import Directory
from lapel_cloud.mqtt.batch import answer
from lapel_edge.cli import app as cli
from lapel_edge.ingest import ingest
from lapel_edge.web import hub_app
from lapel_edge.web.logins import HubLogins
from lapel_web import Account, create_app
from lapel_web.mcp.tools import TOOLS
from tests.lapel_cloud.backups.test_backups import database
from tests.lapel_web.conftest import Keyring
from tests.support.direct_sync import DirectHub
from tests.support.forensics import hub_pages
from tests.support.forms import choose_password, submit

__all__ = ["database"]

NOON = datetime(2026, 3, 3, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
PLANTED = ("epilepsy", "oxbow", "door code")


@pytest.fixture
def directory(data):
    with Directory(data) as directory:
        directory.add_account("ana")
        yield directory


@pytest.fixture
def replica(directory):
    return directory.memory("ana")


@pytest.fixture
def hub(memory, directory):
    return DirectHub(memory, directory, "ana")


@pytest.fixture
def visit(memory, hub, directory):
    """One conversation with a public turn, a vault entry, a core fact and a private fact."""
    memory.add(Turn("Ben lives in Porto.", at=NOON - 5 * HOUR))
    said = [
        "Quillon said that the door code is 4821.",
        "Quillon lives in Oxbow.",
        "I have epilepsy, Quillon.",
    ]
    turns = memory.add([Turn(t, at=NOON + timedelta(seconds=n)) for n, t in enumerate(said)])
    memory.make_private(turns[1].id)
    hub.sync(directory)
    assert memory.records("vault") and memory.records("core") and not turns[0].private
    return turns


def target(how, visit):
    return {
        "person": {"person": "Quillon"},
        "conversation": {"conversation": visit[0].conversation},
        "time": {"since": NOON - HOUR, "until": NOON + HOUR},
    }[how]


def private(memory):
    return {each.id for each in memory.records(outdated=True) if each.private}


def only_request(memory):
    (hold,) = forget_holds.waiting(memory.store)
    return hold.request.id


def dashboard(memory):
    logins = HubLogins(memory)
    token = logins.add_token(private=True)[1]
    client = TestClient(hub_app(memory, None, lambda: True))
    choose_password(client, logins.password_link("http://testserver"))
    client.headers["Authorization"] = f"Bearer {token}"
    return client


def cloud_client(replica):
    logins = Keyring(Account("ana", replica))
    client = TestClient(create_app(logins), headers={"Authorization": "Bearer ana"})
    client.get(f"/login/{logins.link('ana')}")
    return client


def states(replica):
    listed = cloud_client(replica).get("/api/v1/forget-requests").json()["items"]
    return [each["state"] for each in listed]


@pytest.mark.parametrize("how", ["person", "conversation", "time"])
def test_the_hub_hides_at_once_and_erases_when_told(how, memory, replica, hub, directory, visit):
    (entry,), held = memory.records("vault"), private(memory)
    assert replica.forget(**target(how, visit)).request
    assert states(replica) == ["undelivered"]
    hub.sync(directory)
    assert private(memory) == set() and states(replica) == ["waiting"]
    assert "quillon" not in str(replica.store.database.rows("SELECT * FROM meta")).lower()
    with pytest.raises(NotFoundError):
        memory.vault.reveal(entry.id)
    assert not any(map(memory.store.is_erased, held))

    assert held <= {each.id for each in memory.confirm_request(only_request(memory)).erased}
    hub.sync(directory)
    assert states(replica) == ["answered"] and not forget_holds.waiting(memory.store)
    assert not [w for w in (b"quillon", b"epilepsy", b"oxbow") if w in hub_pages(memory.home)]
    assert "Ben lives in Porto." in [each.text for each in memory.records("semantic")]


def test_no_way_out_shows_what_is_hidden(memory, replica, hub, directory, visit):
    ids = [*private(memory), visit[0].conversation]
    replica.forget(person="Quillon")
    hub.sync(directory)
    client, account = dashboard(memory), Account("me", memory, private=True)
    asked = "Where does my doctor live, what do I suffer from, and what opens the door?"
    query = {"q": asked, "topic": asked, "day": "2026-03-03", "private": "true"}
    shown = [str(memory.ask(asked)), memory.context(asked, private=True), str(memory.core())]
    shown += [str(memory.search(word, method=m)) for word in PLANTED for m in ("fused", "string")]
    shown += [str(TOOLS["search"](query=asked).run(account)), str(memory.vault_entries())]
    for route in iter_route_contexts(client.app.routes):
        if "GET" in (route.methods or ()) and not route.path.startswith(("/mcp", "/login")):
            for each in [*ids, "me", "2026-03-03"] if "{" in route.path else [""]:
                path = re.sub(r"\{.*?\}", each, route.path)
                response = client.get(path, params=query)
                assert response.status_code < 500, path
                if "openapi" not in path:
                    shown.append(response.text)
    listed = client.post("/v3/memories/", json={"filters": {"user_id": "me"}})
    assert "Porto" in listed.text
    for format in FORMATS:
        file = b"".join(export(memory, format, private=True, vault=format == "jsonl"))
        if zipfile.is_zipfile(io.BytesIO(file)):
            with zipfile.ZipFile(io.BytesIO(file)) as archive:
                file = b"".join(map(archive.read, archive.namelist()))
        shown.append(file.decode(errors="replace"))
    shown.append(listed.text)
    whole = " ".join(shown).lower()
    assert "porto" in whole and not [w for w in ("epilepsy", "oxbow", "4821") if w in whole]


def test_declining_shows_all_again(memory, replica, hub, directory, visit):
    held, (entry,) = private(memory), memory.records("vault")
    replica.forget(person="Quillon")
    hub.sync(directory)
    memory.decline_request(only_request(memory))
    hub.sync(directory)
    assert held <= private(memory) and memory.vault.reveal(entry.id) == "4821"
    assert "epilepsy" in memory.core()["human"] and memory.graph("Quillon").relations
    assert memory.search("Oxbow") and states(replica) == ["answered"]
    assert "Quillon" not in str(replica.records())


@pytest.mark.parametrize(
    "text", ["Quillon lives in {}.", "Ana: Hi.\nBo: Quillon is in {}.\nAna: Oh."]
)
def test_a_file_that_is_edited_meanwhile_waits_for_the_answer(
    text, memory, replica, hub, directory, tmp_path
):
    file = tmp_path / "notes.txt"
    file.write_text(text.format("Oxbow"))
    list(ingest(memory, [file]))
    memory.make_private("Quillon")
    replica.forget(person="Quillon")
    hub.sync(directory)
    file.write_text(text.format("Bath"))
    assert "lapel requests" in str(list(ingest(memory, [file])))
    memory.decline_request(only_request(memory))
    list(ingest(memory, [file]))
    assert "Bath" in str(memory.records())


def test_a_record_stays_hidden_while_any_request_holds_it(memory, replica, hub, directory, visit):
    for how in ("person", "time"):
        replica.forget(**target(how, visit))
    hub.sync(directory)
    first, second = (hold.request.id for hold in forget_holds.waiting(memory.store))
    memory.decline_request(first)
    assert not private(memory)
    memory.decline_request(second)
    assert memory.records("vault")


def test_the_cloud_cannot_tell_whether_anything_matched(memory, replica, hub, directory, visit):
    def sent(forget):
        forget()
        side, batches = hub.side(), []
        while not side.settled:
            payload = side.request()
            batch = json.loads(hub._pairing.channel.open(Direction.UP, payload)[1])
            batches.append([len(batch.get(k, ())) for k in ("changes", "holding", "answered")])
            side.receive(answer(directory, hub.id, payload).reply)
        return batches

    def story(name, settle):
        asking = sent(lambda: replica.forget(person=name))
        return asking, sent(lambda: settle(only_request(memory)))

    nothing = story("Nobody", memory.confirm_request)
    assert story("Oxbow", memory.decline_request) == nothing
    assert story("Oxbow", memory.confirm_request) == nothing
    assert b"oxbow" not in hub_pages(memory.home)


def test_the_cloud_cannot_erase_a_hidden_record_by_its_id(memory, replica, hub, directory, visit):
    held = private(memory)
    replica.forget(person="Quillon")
    hub.sync(directory)
    for id in held:
        replica.store.remove(id)
    hub.sync(directory)
    memory.decline_request(only_request(memory))
    assert held <= private(memory)


def test_every_hub_is_asked_once(memory, replica, hub, directory, visit, tmp_path):
    with Memory.open(tmp_path / "second") as second:
        other = DirectHub(second, directory, "ana")  # which has yet to sync
        second.add(Turn("Quillon knows that I have asthma.", at=NOON))
        replica.forget(person="Quillon")
        side = hub.side()
        answer(directory, hub.id, side.request())  # a reply that is lost
        hub.sync(directory)
        memory.decline_request(only_request(memory))
        hub.sync(directory)
        hub.sync(directory)
        assert not forget_holds.waiting(memory.store) and states(replica) == ["undelivered"]
        other.sync(directory)
        assert not private(second)
        second.confirm_request(only_request(second))
        other.sync(directory)
        assert states(replica) == ["answered"]


def test_what_had_not_left_yet_or_comes_late_is_covered(memory, replica, hub, directory):
    memory.add(Turn("Quillon plays the oboe.", at=NOON))
    replica.forget(person="Quillon")
    hub.sync(directory)
    memory.add(Turn("Quillon sails a dinghy.", at=NOON + HOUR))  # as from the spool
    hub.sync(directory)
    assert memory.records() == replica.records() == []
    memory.decline_request(only_request(memory))
    hub.sync(directory)
    assert "dinghy" in str(replica.records())


def test_one_turn_takes_its_vault_entry_along(memory, replica, hub, directory, visit):
    replica.forget(next(r.id for r in replica.records("semantic") if "Porto" in r.text))
    hub.sync(directory)
    assert not forget_holds.waiting(memory.store)
    (entry,) = memory.records("vault")
    replica.forget(visit[0].id)
    hub.sync(directory)
    assert memory.records("vault") == forget_requests.asked(replica.store) == []
    assert memory.records("core") and not memory.store.is_erased(entry.id)
    memory.confirm_request(only_request(memory))
    assert memory.store.is_erased(entry.id) and not forget_holds.unreported_answers(memory.store)


def test_a_fact_takes_its_words_from_private_turns(memory, replica, hub, directory):
    memory.add(Turn("Ben lives in Porto.", at=NOON))
    (turn,) = memory.add(Turn("I have epilepsy. Ben lives in Porto.", at=NOON + HOUR))
    hub.sync(directory)
    replica.forget(replica.records("semantic")[0].id)
    hub.sync(directory)
    assert "Porto" not in str(memory.records())
    memory.confirm_request(only_request(memory))
    assert "epilepsy" in memory.get(turn.id).text and b"porto" not in hub_pages(memory.home)


def test_the_wearers_name_is_still_masked(memory, replica, hub, directory):
    memory.add(Turn("My name is Zephyrine.", at=NOON))
    replica.forget(since=NOON - HOUR)
    hub.sync(directory)
    assert memory.add("Ben greeted Zephyrine.")[0].text == "Ben greeted [me]."


def test_forgetting_on_the_hub_reaches_what_is_hidden(memory, replica, hub, directory, visit):
    replica.forget(**target("time", visit))
    hub.sync(directory)
    memory.forget(person="Oxbow")
    assert not private(memory)
    memory.decline_request(only_request(memory))
    assert memory.records("core") and b"oxbow" not in hub_pages(memory.home)


@pytest.mark.parametrize("confirmed", [False, True])
def test_a_restored_hub_does_not_undo_it(
    confirmed, memory, replica, hub, directory, visit, tmp_path
):
    key, held, usb = first_recovery_key(memory), private(memory), tmp_path / "usb"
    usb.mkdir()
    path = back_up(memory, usb).backup.path
    replica.forget(person="Quillon")
    hub.sync(directory)
    if confirmed:
        path = back_up(memory, usb).backup.path
        memory.confirm_request(only_request(memory))
    keep_ledger(memory.store, memory.writer.keys)
    assert "Quillon" not in ledger_of(memory.store, bytes(32)).model_dump_json()
    restore(path, key, tmp_path / "restored")
    with Memory.open(tmp_path / "restored") as restored:
        restored.catch_up()
        assert not private(restored)
        assert all(map(restored.store.is_erased, held)) == confirmed
        restored.confirm_request(only_request(restored))
        assert b"epilepsy" not in hub_pages(restored.home)


def test_a_repair_keeps_what_is_hidden(memory, replica, hub, directory, visit):
    replica.forget(person="Quillon")
    hub.sync(directory)
    assert not indexes.disagreements(memory.store)
    indexes.rebuild(memory.store)
    assert not private(memory)
    memory.decline_request(only_request(memory))
    assert not indexes.disagreements(memory.store) and memory.search("Oxbow", method="bm25")


def test_an_import_does_not_bring_it_back(memory, replica, hub, directory, visit, tmp_path):
    file = tmp_path / "earlier.jsonl"
    file.write_bytes(b"".join(export(memory, "jsonl", private=True, vault=True)))
    replica.forget(person="Quillon")
    hub.sync(directory)
    assert import_export(memory, file.read_bytes().splitlines()).known
    assert not private(memory)


def test_a_restored_cloud_asks_again(memory, replica, hub, directory, visit):
    id = replica.forget(**target("time", visit)).request
    ledger = ledger_of(replica.store, bytes(32))
    replica.store.drop_meta(forget_requests.META + id)
    replay_on_replica(replica.store, bytes(32), ledger)
    hub.sync(directory)
    assert only_request(memory) == id and not private(memory)


def test_a_request_waits_for_a_hub_to_be_upgraded(memory, replica, hub, directory, visit):
    replica.forget(person="Quillon")
    channel = hub._pairing.channel
    released = channel.seal(Direction.UP, Stamp(b"12345678", 99, format=2), b"{}")
    reply = answer(directory, hub.id, released).reply
    assert channel.open(Direction.DOWN, reply)[0].format > 2
    assert "upgraded" in cloud_client(replica).get("/forget-requests").text
    hub.sync(directory)
    assert not private(memory)


def test_a_name_does_not_wait_for_ever(replica, hub, directory, visit):
    replica.forget(person="Quillon")
    replica.store.clock = lambda: datetime.now(UTC) + forget_requests.KEPT_FOR + HOUR
    (asked,) = forget_requests.asked(replica.store)
    assert asked.request.subject is None and asked.answered is None


def test_both_dashboards_say_what_waits(memory, replica, hub, directory, visit):
    there, here = cloud_client(replica), dashboard(memory)
    before = submit(there, "/forget?person=Oxbow", "/forget/rehearsal", person="Oxbow").text
    assert "confirm there" in before and "Forget for good" in before
    after = submit(there, "/forget?person=Oxbow", "/forget", person="Oxbow").text
    assert "confirm there" in after and "/forget-requests" in there.get("/").text
    hub.sync(directory)
    assert "/forget-requests" in here.get("/").text and "Oxbow" in here.get("/forget-requests").text
    assert "Oxbow" not in there.get("/forget-requests").text
    address = f"/forget-requests/{only_request(memory)}"
    assert "lives in Oxbow" in submit(here, "/forget-requests", f"{address}/review").text
    assert here.post(f"{address}/confirm").status_code == 403 and forget_holds.waiting(memory.store)
    assert "Erased" in submit(here, "/forget-requests", f"{address}/confirm").text
    hub.sync(directory)
    assert "/forget-requests" not in there.get("/").text + here.get("/").text
    assert "Answered" in there.get("/forget-requests").text


def test_the_api_says_what_waits(replica, visit):
    api = cloud_client(replica)
    query = {"conversation": "only-on-the-hub"}
    before = api.delete("/api/v1/memories", params=query | {"dry_run": True}).json()
    assert "confirm" in before["notice"] and not before["request"] and not states(replica)
    after = api.delete("/api/v1/memories", params=query).json()
    assert after["request"] and after["notice"] and states(replica) == ["undelivered"]
    fact = replica.records("semantic")[0]
    assert "confirm" in api.delete(f"/v1/memories/{fact.id}/").json()["notice"]
    assert forget_requests.asked(replica.store)[-1].request.subject == fact.id


def test_the_commands(memory, replica, hub, directory, visit):
    def run(*arguments, input=None):
        return CliRunner().invoke(cli, list(arguments), input=input)

    replica.forget(person="Quillon")
    hub.sync(directory)
    id = only_request(memory)
    assert "lapel requests" in run("status").output and id in run("requests").output
    (listed,) = json.loads(run("status", "--json").stdout)["forget_requests"]
    assert listed["hidden"] and "epilepsy" in run("requests", id).output
    assert run("requests", id, "--confirm", input="n\n").exit_code == 1
    assert run("requests", id, "--confirm").exit_code and forget_holds.waiting(memory.store)
    assert run("requests", id, "--confirm", "--yes").exit_code == 0
    assert b"epilepsy" not in hub_pages(memory.home)


def test_the_hubs_dashboard_forgets_a_person_who_is_only_in_the_spool(memory):
    client = dashboard(memory)

    def rehearsal():
        return submit(client, "/forget?person=Tom", "/forget/rehearsal", person="Tom").text

    assert "nothing to forget" in rehearsal()
    (memory.home / SPOOL).mkdir(exist_ok=True)
    (memory.home / SPOOL / "0001.audio").write_bytes(b"waiting")
    assert "Forget for good" in rehearsal()
    submit(client, "/forget?person=Tom", "/forget", person="Tom")
    assert list((memory.home / SPOOL).glob("*.erasure"))


def test_on_postgresql(memory, data, database):
    with Directory(data, database=database("postgresql")) as directory:
        directory.add_account("ana")
        hub, replica = DirectHub(memory, directory, "ana"), directory.memory("ana")
        memory.add("I have epilepsy, Quillon.")
        replica.forget(person="Quillon")
        hub.sync(directory)
        assert states(replica) == ["waiting"] and not private(memory)
        memory.confirm_request(only_request(memory))
        hub.sync(directory)
        assert states(replica) == ["answered"]


def test_a_phrase_made_private_meanwhile_does_not_sync(memory, replica, hub, directory):
    replica.forget(person="Quillon")
    hub.sync(directory)
    memory.add(Turn("Quillon sails from Marlow.", at=NOON))  # as from the spool
    hub.sync(directory)
    with suppress(NotFoundError):
        assert memory.make_private("Marlow") == []
    memory.decline_request(only_request(memory))
    hub.sync(directory)
    assert "Marlow" in str(memory.records()) and "Marlow" not in str(replica.records())


@pytest.mark.parametrize("how", ["moved", "said"])
def test_a_secret_learned_meanwhile_is_masked(how, memory, replica, hub, directory):
    value = "marzipan" if how == "moved" else "73914"
    memory.add(Turn(f"I have epilepsy, Quillon. We counted {value} birds.", at=NOON))
    assert not memory.records("vault")
    replica.forget(person="Quillon")
    hub.sync(directory)
    if how == "moved":
        memory.move_to_vault(value)
    else:
        memory.add(f"The alarm code is {value}.")
    id = only_request(memory)
    assert Kind.VAULT not in {each.kind for each in memory.confirm_request(id, dry_run=True).erased}
    memory.decline_request(id)
    assert "birds" in str(memory.records()) and value not in str(memory.records())


def test_a_hidden_secret_is_masked_and_outlives_a_new_key(memory, replica, hub, directory, visit):
    (entry,) = memory.records("vault")
    replica.forget(person="Quillon")
    hub.sync(directory)
    assert "4821" not in memory.add("Try 4821 then.")[0].text
    keys = memory.writer.keys
    assert reseal_values(memory.store.database, keys, keys) == 2
    memory.decline_request(only_request(memory))
    assert memory.vault.reveal(entry.id) == "4821"


def test_what_was_said_meanwhile_still_holds(memory, replica, hub, directory):
    def say(*texts, at):
        for turn in memory.add([Turn(text, at=at) for text in texts]):
            memory.make_private(turn.id)

    say("Ben lives in Oxbow.", "I have epilepsy.", "Cleo works at Siemens.", at=NOON)
    untouched = next(each for each in memory.records("semantic") if "Cleo" in each.text)
    replica.forget(since=NOON - HOUR, until=NOON + HOUR)
    hub.sync(directory)
    say("Ben lives in Bath.", "I have epilepsy.", at=NOON + 9 * HOUR)
    memory.decline_request(only_request(memory))
    facts = memory.records("semantic")
    assert [each.object for each in facts] == ["Siemens", "Bath"] and facts[0].id == untouched.id
    assert "Oxbow" in str(memory.records("semantic", outdated=True))
    assert len(memory.records("core")) == 1


@pytest.mark.parametrize(
    "path",
    [
        "/v1/memories/?user_id=al",
        '/v1/memories/?user_id=*&metadata={"from":"chat"}',
        "/v2/entities/user/al/",
    ],
)
def test_what_an_agent_deletes_meanwhile_stays_deleted(path, memory, replica, hub, directory):
    client, said = dashboard(memory), [{"role": "user", "content": "Quillon lives in Oxbow."}]
    call = {"messages": said, "user_id": "al", "metadata": {"from": "chat"}}
    assert client.post("/v3/memories/add/", json=call).json()["results"]
    replica.forget(person="Quillon")
    hub.sync(directory)
    assert not client.post("/v3/memories/", json={"filters": {"user_id": "*"}}).json()["results"]
    assert client.delete(path).is_success
    memory.decline_request(only_request(memory))
    assert b"oxbow" not in hub_pages(memory.home)


def test_what_the_cloud_kept_as_a_namesakes_stays_on_the_hub_too(memory, hub, replica, directory):
    said = (
        "My sister Ana lives in Porto.",
        "My colleague Ana works at Bosch.",
        "Ana loves jazz.",
        "My sister Ana owns a kayak.",
        "My colleague Ana owns a canoe.",
        "Ana plays chess.",
    )
    turns = [memory.add(Turn(t, at=NOON + n * HOUR))[0].id for n, t in enumerate(said)]
    for id in turns[3:]:
        memory.make_private(id)
    hub.sync(directory)
    replica.forget(person=replica.people.get("my sister").id, keep=[turns[2]])
    hub.sync(directory)
    memory.confirm_request(only_request(memory), keep=[turns[5]])
    assert [each.text for each in memory.get_all(turns)] == [said[n] for n in (1, 2, 4, 5)]
    assert sum("Ana" in each.text for each in memory.records("semantic")) == 4


@pytest.mark.parametrize("merged_on", ["hub", "cloud"])
def test_a_request_follows_a_merge_that_either_side_made(
    merged_on, memory, hub, replica, directory
):
    said = (
        "Robert Quillon lives in Leeds.",
        "Bobby likes fishing.",
        "Bobby owns a kayak.",
        "Robert Hale owns a canoe.",
    )
    turns = [memory.add(Turn(t, at=NOON + n * HOUR))[0].id for n, t in enumerate(said)]
    for id in turns[2:]:
        memory.make_private(id)
    hub.sync(directory)
    (memory if merged_on == "hub" else replica).people.merge("Robert Quillon", "Bobby")
    replica.forget(person="Robert Quillon")
    hub.sync(directory)
    hub.sync(directory)
    assert not memory.get_all([turns[2]])
    # Until the owner confirms, the cloud must not learn of the hub's merge.
    assert bool(replica.get_all([turns[1]])) == (merged_on == "hub")
    assert "obby" not in str(forget_holds.for_ledger(memory.store))
    assert "obby" not in str(forget_requests.asked(replica.store))

    memory.confirm_request(only_request(memory))
    hub.sync(directory)
    assert [each.text for each in memory.get_all(turns)] == [said[3]] and not replica.records()
    assert not any(name in hub_pages(memory.home) for name in (b"bobby", b"quillon"))


def test_a_request_spares_a_namesake_whom_only_the_hub_knows(memory, hub, replica, directory):
    said = ("My sister Ana lives in Porto.", "My therapist Ana owns a canoe.")
    turns = [memory.add(Turn(t, at=NOON + n * HOUR))[0].id for n, t in enumerate(said)]
    memory.make_private(turns[1])
    hub.sync(directory)
    replica.forget(person="Ana")
    hub.sync(directory)
    memory.confirm_request(only_request(memory))
    assert [each.text for each in memory.get_all(turns)] == [said[1]]
