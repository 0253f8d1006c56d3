"""Undoing a naming: its turns, what it taught, and the turns that were recognised by that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from lapel import Memory, NotFoundError
from lapel.memory.voices import LoggedNaming, NamedTurn
from lapel.revising import relabel
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.records import Author
from lapel_edge.voices.matching import KnownVoices
from lapel_edge.voices.print_store import TurnPrint, VoiceBook, is_unnamed
from lapel_edge.voices.prints import SAME, VoicePrint, pooled


@dataclass(frozen=True, slots=True)
class Naming:
    number: int
    at: datetime
    name: str
    was: str
    """Whose its turns were before. Empty for an enrolment that has none."""
    turns: int


@dataclass(frozen=True, slots=True)
class Undone:
    naming: Naming
    relabelled: int


def namings(memory: Memory, limit: int = -1) -> list[Naming]:
    """Those that can be undone, the latest first."""

    def naming(logged: LoggedNaming) -> Naming:
        at = datetime.fromtimestamp(logged.micros // 10**6, UTC).astimezone(memory.settings.zone)
        return Naming(logged.id, at, logged.name, logged.was, logged.turns)

    return list(map(naming, memory.voices.namings.latest(limit)))


def undo(memory: Memory, number: int | None = None) -> Undone:
    """Undo a naming, or the latest. If this is cut short, running it again completes it."""
    naming = next((each for each in namings(memory) if number in (None, each.number)), None)
    if naming is None:
        which = "No naming" if number is None else f"No naming with the number {number}"
        raise NotFoundError(f"{which} can be undone: see `lapel voices undo --list`")
    book, log = VoiceBook(memory), memory.voices.namings
    turns = _still_named(memory, book, log.turns(naming.number))
    later = _recognised_by(book, naming, turns, book.of(log.heard_since(naming.number)))
    speakers = {each.id: each.old_speaker for each in turns} | later
    if naming.name == ME:
        _unmask_names(memory, speakers)
    groups = _grouped(speakers.items())
    relabelled = sum(len(relabel(memory, ids, speaker)) for speaker, ids in groups.items())
    with memory.transaction():
        voices = {id: speaker for id, speaker in later.items() if _is_a_label(speaker)}
        voices |= {each.id: each.old_voice or "" for each in turns}
        for voice, ids in _grouped(voices.items()).items():
            book.set_voice(ids, voice or None)
        book.let_expire(each.id for each in turns if not each.was_lasting)
        memory.voices.make_lasting(each.id for each in turns if each.was_lasting)
        log.remove(naming.number)
    return Undone(naming, relabelled)


def _still_named(memory: Memory, book: VoiceBook, turns: Sequence[NamedTurn]) -> list[NamedTurn]:
    """Less those that have changed hands in another way, as by `lapel ingest --speaker`."""
    now = {each.id: each.speaker for each in memory.get_all(each.id for each in turns)}
    names = {name for each in turns for name in (each.old_speaker, each.new_speaker)}
    stored = {name: book.as_speaker(name) for name in (*names, *now.values())}
    return [
        each
        for each in turns
        if stored.get(now.get(each.id, "")) in (stored[each.new_speaker], stored[each.old_speaker])
    ]


def _recognised_by(
    book: VoiceBook, naming: Naming, turns: Sequence[NamedTurn], later: Sequence[TurnPrint]
) -> dict[str, str]:
    """A speaker for each later turn that has the name only by what this naming taught."""
    remaining = book.wearer(without=naming.number)
    wearer = KnownVoices(remaining, {})
    if naming.name == ME:
        taught = book.enrolled_by(naming.number)
    else:
        taught, remaining = _taught(book, naming, turns)
    if not taught:
        return {}
    voice = pooled(taught)
    before = Counter(each.old_speaker for each in turns).most_common(1)
    was = before[0][0] if before else UNKNOWN

    def owes_its_name(heard: VoicePrint) -> bool:
        if naming.name == ME:
            is_own = wearer.passes_for_wearer(heard)
            return not is_own and heard.likeness(voice) > wearer.like_wearer(heard)
        rest = heard.likeness(pooled(remaining)) if remaining else 0.0
        return rest < min(SAME, heard.likeness(voice))

    def speaker(heard: VoicePrint) -> str:
        is_sure = wearer.passes_for_wearer(heard) if was == ME else heard.likeness(voice) >= SAME
        return was if is_sure else UNKNOWN

    name = book.usual_names([naming.name]).get(naming.name, naming.name)
    named = (each for each in later if each.speaker in (naming.name, name))
    return {each.id: speaker(each.print) for each in named if owes_its_name(each.print)}


def _taught(
    book: VoiceBook, naming: Naming, turns: Sequence[NamedTurn]
) -> tuple[list[VoicePrint], list[VoicePrint]]:
    """The prints by which the name is recognised: those of these turns, and the others."""
    ids = {each.id for each in turns}
    lasting = book.lasting()
    others = [each for each in lasting if each.speaker == naming.name and each.id not in ids]
    return [each.print for each in lasting if each.id in ids], [each.print for each in others]


def _unmask_names(memory: Memory, speakers: Mapping[str, str]) -> None:
    """A name that these turns alone gave as the wearer's has been masked wherever it was said."""
    leaving = {id for id, speaker in speakers.items() if speaker != ME}
    facts = memory.privacy.name_facts()

    def is_theirs(name: str) -> bool:
        own = (each for each in facts if each.object == name)
        return all(
            each.author is not Author.USER
            and each.sources
            and leaving.issuperset(source.id for source in each.sources)
            for each in own
        )

    for fact in facts:
        if is_theirs(fact.object) and memory.find(fact.id):
            memory.unmask(fact.id)


def _is_a_label(speaker: str) -> bool:
    return is_unnamed(speaker) and speaker != UNKNOWN


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for id, key in pairs:
        groups[key].append(id)
    return groups
