"""Whether a played and synced day came out as its scenario expects."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

import httpx

from lapel import Kind, Record
from lapel.memory import Selection
from lapel.types.generated import is_generated
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import SYNCED_KINDS, EventType
from lapel_sim.demo.system import ACCOUNT, DemoSystem
from lapel_sim.scenario import Expectations, Scenario


@dataclass(frozen=True, slots=True)
class DemoCheck:
    what: str
    ok: bool


def verify(system: DemoSystem, expect: Expectations) -> list[DemoCheck]:
    hub = [*_on_the_hub(system, expect), *_of_the_voices(system), *_of_the_talk(system, expect)]
    return [*hub, *_in_the_cloud(system, expect), *_at_rest(system)]


def spelled(word: str) -> re.Pattern[str]:
    """A pattern for a word in any case, or a number however it is grouped.

    It does not match inside an id, a time or a vector.
    """
    body = r"[\s,.-]{0,2}".join(word) if word.isdigit() else re.escape(word)
    return re.compile(rf"(?<![\w+/])(?<!\d[-:.]){body}(?![\w+/]|[-:.]\d)", re.IGNORECASE)


def _holds(records: Iterable[Record], word: str) -> bool:
    return any(word.lower() in record.text.lower() for record in records)


def _on_the_hub(system: DemoSystem, expect: Expectations) -> Iterator[DemoCheck]:
    hub = system.hub
    for kind, words in expect.keywords.items():
        filed = all(_holds(hub.records(kind), word) for word in words)
        yield DemoCheck(f"{kind} memory holds: {', '.join(words)}", filed)
    values = [hub.vault.reveal(entry.id) for entry in hub.records(Kind.VAULT)]
    masked = not any(spelled(expect.code).search(record.text) for record in hub.records())
    yield DemoCheck("the code is in the vault, and in no record", expect.code in values and masked)

    old, new = expect.change.outdated, expect.change.current
    current = hub.records(Kind.SEMANTIC)
    retired = [fact for fact in hub.records(Kind.SEMANTIC, outdated=True) if fact.replaced_by]
    replaced = _holds(retired, old) and _holds(current, new) and not _holds(current, old)
    yield DemoCheck(
        f"{new} replaced {old}, and nothing else was retired", replaced and len(retired) == 1
    )

    kept = sum(record.event_type is EventType.SIGHTING for record in hub.records())
    yield DemoCheck(f"{expect.frames_kept} frames were kept", kept == expect.frames_kept)
    for question in expect.questions:
        answer = hub.ask(question.ask)
        right = answer.found and question.answer_holds.lower() in answer.text.lower()
        yield DemoCheck(f"{question.ask} {question.answer_holds}", right and bool(answer.sources))


def _of_the_voices(system: DemoSystem) -> Iterator[DemoCheck]:
    lines = [line for scene in Scenario.load(system.cast.folder).scenes for line in scene.say]
    own, others = list[Record](), list[Record]()
    for turn in system.hub.records(Kind.EPISODIC):
        if turn.event_type is EventType.UTTERANCE:
            (line,) = get_close_matches(turn.text, lines, 1, cutoff=0)
            (others if system.cast.voice_of(line) else own).append(turn)
    # A word or two may be too little to be sure of.
    known = all(t.speaker == ME or (t.speaker == UNKNOWN and len(t.text.split()) < 5) for t in own)
    yield DemoCheck("the wearer's voice was recognised", bool(own) and known)
    labels = {turn.speaker for turn in others}
    apart = len(labels) == len(system.cast.others) and not labels & {ME, UNKNOWN}
    derived = system.hub.dependents(*(turn.id for turn in others))
    in_core = any(record.kind is Kind.CORE for record in derived)
    yield DemoCheck("the friend's was told apart, and none of it is in core", apart and not in_core)


def _of_the_talk(system: DemoSystem, expect: Expectations) -> Iterator[DemoCheck]:
    """A model words these, so no word of theirs is checked."""
    hub, scenes = system.hub, Scenario.load(system.cast.folder).scenes
    summaries = hub.select(Selection(event_type=EventType.CONVERSATION))
    for scene in (each for each in scenes if each.name == expect.talk):
        talk = next(each for each in summaries if each.at.time() >= scene.at)
        yield DemoCheck(f"the {scene.name} talk has a title of its own", is_generated(talk))
        decisions = hub.timeline.outcomes_of(talk, EventType.DECISION)
        yield DemoCheck("its decision was found", bool(decisions))
        to_dos = hub.timeline.outcomes_of(talk, EventType.COMMITMENT)
        is_found = any(each.owner == ME and each.due for each in to_dos)
        yield DemoCheck("its to-do is the wearer's, and has a date", is_found)


def _in_the_cloud(system: DemoSystem, expect: Expectations) -> Iterator[DemoCheck]:
    headers = {"Authorization": f"Bearer {system.token}"}
    with httpx.Client(base_url=system.cloud.url, headers=headers, trust_env=False) as client:
        listed = client.get("/api/v1/memories", params={"limit": 1000}).json()["items"]
        found = client.get("/api/v1/search", params={"q": expect.questions[0].ask, "k": 3}).text
    shared = {(record.id, record.text) for record in system.hub.records() if record.may_sync}
    same = {(item["id"], item["text"]) for item in listed} == shared
    kinds = {item["kind"] for item in listed} == set(SYNCED_KINDS)
    yield DemoCheck("the cloud has the four kinds, and all of them that may sync", same and kinds)
    yield DemoCheck("the cloud's search works", expect.questions[0].answer_holds in found)

    wire = "\n".join(system.unsealed())
    leaked = any(spelled(word).search(wire) for word in expect.stays_on_hub)
    carried = expect.change.current in wire
    yield DemoCheck("the name, the allergy and the code are in no message", carried and not leaked)

    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        page = browser.get(system.cloud.login_link(ACCOUNT))
    yield DemoCheck("the link logs in to the dashboard", expect.change.current in page.text)


def _at_rest(system: DemoSystem) -> Iterator[DemoCheck]:
    # Shorter words turn up in random bytes by chance.
    words = {
        word for record in system.hub.records() for word in record.text.split() if len(word) > 5
    }
    files = [path.read_bytes() for path in system.folder.rglob("*") if path.is_file()]
    readable = any(word.encode() in content for word in words for content in files)
    yield DemoCheck("no file of the hub or the cloud holds a memory in plain text", not readable)
