from dataclasses import replace
from datetime import timedelta

import pytest

from lapel import InputError, NotFoundError
from lapel.recall import sent_log
from lapel.recall.browse import Browser
from lapel.recall.sent_log import SentState
from lapel.store import HUB_SCHEMA, Store
from lapel.store.sqlite import SqliteDatabase
from lapel.types.kinds import EntityType, Episode, EventType, Fact, Kind, Resource
from lapel.types.records import Record
from lapel_cloud.accounts.directory import Directory
from tests.support.replicas import KEY, NOON, Hub, Replica, turn

PERSON, PLACE = EntityType.PERSON, EntityType.PLACE


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    with Directory(tmp_path / "cloud", database=url) as directory:
        directory.add_account("sam")
        yield directory.memory("sam").store


def fact(subject, predicate, object, type=None, *, day=0, topic="home", alias="", **more):
    fields = Fact(
        subject, predicate, object, alias=alias, subject_type=PERSON, object_type=type, topic=topic
    )
    text, at = f"{subject} {predicate} {object}", NOON + timedelta(days=day)
    return Record(kind=Kind.SEMANTIC, text=text, fields=fields, at=at, **more)


def episode(type, text, speaker="me", **fields):
    return replace(turn(text, speaker=speaker), fields=Episode(type, **fields))


def every(read, *arguments, **options):
    """Through pages of two."""
    pages = [read(*arguments, 2, **options)]
    while pages[-1].next:
        pages.append(read(*arguments, 2, pages[-1].next, **options))
    return [item for page in pages for item in page.items]


def texts(records):
    return [record.text for record in records]


def test_a_person_is_known_by_facts_aliases_conversations_and_commitments(store):
    porto = store.put(fact("Ana", "lives_in", "Porto", PLACE, alias="my sister"))
    store.put(replace(porto, valid_until=NOON))
    for record in (
        fact("Ana", "lives_in", "Lisbon", PLACE, day=2),
        fact("my sister", "likes", "jazz", day=1),
        fact("Tom", "partner", "Ana", PERSON, day=3),
        fact("Ana", "likes", "rum", scope="agent"),
        episode(EventType.CONVERSATION, "Plans", participants=("me", "Ana", "山田", "voice-2")),
        episode(EventType.COMMITMENT, "I will call Ana."),
        episode(EventType.COMMITMENT, "She will cook.", "Ana"),
        episode(EventType.COMMITMENT, "I will buy a banana for Anatole."),
        episode(EventType.COMMITMENT, "明日山田に電話する"),
    ):
        store.put(record)
    browser = Browser(store)
    assert [each.name for each in every(browser.people)] == ["Ana", "Tom", "山田"]
    ana = browser.profile("My Sister")
    assert (ana.name, ana.type, ana.aliases) == ("Ana", PERSON, ("my sister",))
    now = ["Tom partner Ana", "Ana lives_in Lisbon", "my sister likes jazz"]
    assert texts(every(browser.facts, ana)) == now
    assert texts(every(browser.facts, ana, outdated=True)) == [porto.text]
    assert texts(every(browser.conversations, ana)) == ["Plans"]
    assert texts(every(browser.commitments, ana)) == ["She will cook.", "I will call Ana."]
    assert texts(every(browser.commitments, browser.profile("山田"))) == ["明日山田に電話する"]
    around = [
        (n.entity.name, n.shown.edge.label, n.shown.outdated)
        for n in every(browser.neighbours, ana)
    ]
    assert around == [
        ("me", "sister", False),
        ("Lisbon", "lives in", False),
        ("Porto", "lives in", True),
        ("Tom", "partner", False),
    ]

    store.put(fact("Eva", "likes", "tea", alias="my sister"))
    browser = Browser(store)
    assert len(every(browser.facts, browser.profile("Ana"))) == 2  # it may be either sister now
    store.remove(porto.id)
    with pytest.raises(NotFoundError):
        browser.profile("Porto")
    assert not store.database.rows("SELECT 1 FROM listings WHERE entry = 'porto'")


def test_the_tree_and_the_resources_page_without_loss(store):
    names = ["me", "a/b", "Ben", "nul\0", "Zoë"]
    for name in reversed(names):
        for day in range(3):
            store.put(fact(name, "owns", f"house {day}", day=day // 2))
    for topic in ("work", "food"):
        store.put(fact("Ben", "likes", topic, topic=topic))
    for day, title in enumerate(("Lease", "Will", "Manual")):
        for number, type in enumerate(("document", "document", "summary")[: day * 2 + 1]):
            part = turn(f"{title} {type}", conversation=title)
            fields, at = Resource(title, type, passage=number), NOON + timedelta(days=day)
            store.put(replace(part, kind=Kind.RESOURCE, fields=fields, at=at))
    browser = Browser(store)
    assert every(browser.topics) == ["food", "home", "work"]
    assert [each.entity.name for each in every(browser.branches, "home")] == names
    assert texts(every(browser.branch, "home", "ME")) == [f"me owns house {n}" for n in (2, 1, 0)]
    assert texts(every(browser.resources)) == ["Manual summary", "Will summary", "Lease document"]
    with pytest.raises(InputError):
        browser.branch("home", "me", 2, "9" * 30 + "_1")


def test_records_that_an_earlier_release_listed_are_listed_again(tmp_path):
    store = Store(SqliteDatabase(tmp_path / "hub.db", KEY, HUB_SCHEMA))
    store.put(fact("Ana", "lives_in", "Porto", PLACE))
    store.database.run("UPDATE listings SET heading = '', entry = 'ana' WHERE listing = 'people'")
    store.update_listings()
    assert not store.database.rows(
        "SELECT 1 FROM listings WHERE listing = 'people' AND heading = ''"
    )
    assert [each.name for each in every(Browser(store).people)] == ["Ana"]
    store.database.close()


@pytest.mark.parametrize("looked_at", [3, 1000])
def test_departures_follow_the_sync(tmp_path, monkeypatch, looked_at):
    monkeypatch.setattr(sent_log, "LOOKED_AT", looked_at)
    cloud = Replica(tmp_path / "cloud.db")
    hub = Hub(tmp_path / "hub.db", cloud)

    def listed(state):
        return [(e.id, e.waiting) for e in every(sent_log.sent_page, hub.store, state)]

    ids = [hub.put(turn(f"Turn {number}")).id for number in range(5)][::-1]
    for _ in range(4):
        hub.put(turn("I have asthma", private=True))
    assert (listed(SentState.WAITING), listed(SentState.SENT)) == ([(id, True) for id in ids], [])
    hub.sync()
    assert (listed(SentState.WAITING), listed(SentState.SENT)) == ([], [(id, False) for id in ids])
    hub.withdraw(ids[0])
    hub.erase(ids[1])
    assert listed(SentState.WAITING) == [(ids[1], True), (ids[0], True)]
    assert listed(SentState.WITHDRAWN) == [(ids[0], True)]
    hub.sync()
    assert listed(SentState.WITHDRAWN) == [(ids[0], False)]
    assert {id for id, _ in listed(SentState.SENT)} == set(cloud.shared()) == set(ids[2:])
    hub.close()
    cloud.close()


def test_the_tree_and_the_graph_have_each_person_once_and_namesakes_apart(store):
    for record in (
        fact("Jose", "lives_in", "Porto", PLACE),
        fact("José Martínez", "visited", "Porto", PLACE, day=1),
        fact("Ana", "lives_in", "Porto", PLACE, alias="my sister"),
        *(fact("Ana", "owns", f"boat {n}", alias="my colleague", day=n) for n in range(30)),
        fact("Ana", "visited", "Porto", PLACE, alias="my colleague"),
        fact("Ana", "likes", "Porto", PLACE),
        fact("Porto Lee", "likes", "tea"),
        fact("Ben", "visited", "Porto", PLACE),
    ):
        store.put(record)
    browser = Browser(store)
    anas = ["Ana", "Ana (my colleague)", "Ana (my sister)"]
    branches = every(browser.branches, "home")
    assert sorted(e.entity.name for e in branches) == [*anas, "Ben", "José Martínez", "Porto Lee"]
    counts = {
        each.entity.name: [len(every(browser.branch, "home", by)) for by in handles if by]
        for each in branches
        for handles in [(each.entity.name, each.entity.id)]
    }
    assert [counts[each] for each in (*anas, "José Martínez")] == [[1, 1], [31, 31], [1, 1], [2]]

    around = every(browser.neighbours, browser.profile("Porto"))
    assert sorted((n.entity.name, *(r.edge.label for r in n.relations)) for n in around) == [
        ("Ana", "likes"),
        ("Ana (my colleague)", "visited"),
        ("Ana (my sister)", "lives in"),
        ("Ben", "visited"),
        ("José Martínez", "visited", "lives in"),
    ]
    mine = every(browser.neighbours, browser.profile("me"))
    assert sorted(browser.profile(n.entity.id).aliases for n in mine) == [
        ("my colleague",),
        ("my sister",),
    ]
