"""The episodic manager: conversations, commitments and decisions. The gate has stored the turns."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from lapel.privacy.names import NAME_MASK
from lapel.privacy.redaction import Redactor
from lapel.reasoning.interface import Cited, Commitment, ConversationReading
from lapel.reasoning.local.terms import terms
from lapel.store import Selection, Store
from lapel.store.talk import holds_only_notes, summaries_of_the_wearer_alone
from lapel.text.dates import is_guess
from lapel.text.spans import plain_words
from lapel.types.generated import is_generated
from lapel.types.inputs import ME
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import WEARER_SCOPE, Author, Operation, Record, Role, Source
from lapel.write.managers.record_builder import RecordBuilder
from lapel.write.managers.summaries import Summariser, Summary, SummarySubject

_SAID_AGAIN = timedelta(days=30)
_ONE_OCCASION = timedelta(hours=12)
_TAKING_ON = terms("can will take get done handle")


def file_commitment(builder: RecordBuilder, commitment: Commitment) -> None:
    stated = commitment.sources[0]
    if _is_filed(builder, stated, EventType.COMMITMENT):
        return
    generated = (each for each in builder.filed if each.owner and is_generated(each))
    if any(sums_up(each, commitment) for each in generated if not each.outdated):
        return
    owner = ME if commitment.owner == NAME_MASK else commitment.owner
    other = "" if owner == builder.turns[stated.id].speaker else owner
    turns = [builder.turns[each.id] for each in commitment.sources if each.id in builder.turns]
    guessed = is_guess(commitment.due, "\n".join(each.text for each in turns), turns[0].at)
    fields = Episode(EventType.COMMITMENT, due=commitment.due, due_guessed=guessed, owner=other)
    new = builder.draft(Kind.EPISODIC, commitment.text, fields, commitment.sources)
    if same := _promised_before(builder.store, new):
        builder.repeat(same[0], new)
    else:
        builder.put(new, Operation.ADD, "a commitment", stated)


def sums_up(whole: Commitment | Record, part: Commitment | Record) -> bool:
    """ "I can take the alert. I'll get that done today" is filed at once as two, and is one."""
    task = terms(part.text) - terms(part.owner) - _TAKING_ON
    is_near = (whole.owner, whole.sources[0].id) == (part.owner, part.sources[0].id)
    return is_near and task <= terms(whole.text)


def file_decision(builder: RecordBuilder, decision: Cited) -> None:
    stated, fields = decision.sources[0], Episode(EventType.DECISION)
    if not _is_filed(builder, stated, EventType.DECISION):
        new = builder.draft(Kind.EPISODIC, decision.text, fields, decision.sources)
        builder.put(new, Operation.ADD, "a decision", stated)


def _is_filed(builder: RecordBuilder, stated: Source, event_type: EventType) -> bool:
    return any(each.event_type is event_type for each in builder.resting_on(stated, Episode))


def _promised_before(store: Store, new: Record) -> list[Record]:
    """The open commitments with the same words, owner and due date.

    Without a date, the wearer's same words on another day are a new promise. An agent resends its
    messages, so for one they never are.
    """
    still_open = Selection(done=False, owner=new.owner, scope=new.scope)
    if new.scope == WEARER_SCOPE:
        within = _SAID_AGAIN if new.due else _ONE_OCCASION
        still_open = replace(still_open, since=new.at - within, until=new.at + within)
    return [
        each
        for each in store.select(still_open)
        if (plain_words(each.text), each.due) == (plain_words(new.text), new.due)
        and (new.private or not each.private)
        and not _are_to_different_people(each, new)
    ]


def _are_to_different_people(known: Record, new: Record) -> bool:
    """ "I'll call you tomorrow" is another promise in another conversation."""
    elsewhere = new.scope == WEARER_SCOPE and known.conversation != new.conversation
    return elsewhere and not {"you", "your"}.isdisjoint(plain_words(new.text))


def summarise_conversation(
    store: Store,
    summariser: Summariser,
    turn: Record,
    *,
    waiting: bool = False,
    notes_citations: bool = False,
) -> None:
    """With `waiting`, talk has yet to be consolidated. A generated summary stays until then."""
    subject = _subject(store, turn)
    old = subject.current
    if old and is_generated(old):
        summary = Summary(old.title, old.text, old.sources, old.author)
    else:
        summary = subject.summarised(store, summariser)
    _keep(store, subject, summary, waiting, notes_citations)


def summarise_talk(
    store: Store,
    summariser: Summariser,
    turn: Record,
    found: ConversationReading,
    *,
    notes_citations: bool,
) -> None:
    """`found` was read from `turn` and the turns like it. The summariser fills in what it lacks."""
    subject = _subject(store, turn)
    if turn.private != subject.parts[0].private:
        found = ConversationReading()  # only a note may sync, so the summary is the note's
    summary = _summary_in(found, Author.LOCAL)
    if not (summary.title and summary.text):
        summary = _filled_in(summary, subject.summarised(store, summariser))
    _keep(store, subject, summary, False, notes_citations)


def improve_summary(
    store: Store, turn: Record, found: ConversationReading, *, notes_citations: bool
) -> None:
    """The same for an LLM's reading. The summary that is there fills in what it lacks."""
    subject, summary = _subject(store, turn), _summary_in(found, Author.LLM)
    if (old := subject.current) and old.private == turn.private and summary.sources:
        if not (summary.title and summary.text):
            summary = _filled_in(summary, Summary(old.title, old.text, old.sources))
        _keep(store, subject, summary, False, notes_citations)


def _summary_in(found: ConversationReading, author: Author) -> Summary:
    title, text = found.title.text if found.title else "", " ".join(s.text for s in found.summary)
    sources = _together([*([found.title] if found.title else []), *found.summary])
    return Summary(title, text, sources, author)


def _filled_in(summary: Summary, other: Summary) -> Summary:
    sources = tuple(dict.fromkeys((*summary.sources, *other.sources)))
    title, text = summary.title or other.title, summary.text or other.text
    return Summary(title, text, sources, summary.author)


def drop_summaries_of_notes(store: Store) -> None:
    """Earlier releases gave each note a summary. One that the user has edited stays."""
    for summary in summaries_of_the_wearer_alone(store):
        if summary.author is Author.USER or is_generated(summary) or not summary.conversation:
            continue
        how = store.circumstances.of(source.id for source in summary.sources).values()
        is_own = not any(each.from_another_hub for each in how)
        if is_own and holds_only_notes(store, summary.conversation):
            Redactor(store).erase(summary.id)


def keep_imported(store: Store, turns: Sequence[Record], title: str, text: str) -> None:
    """Another product's title or summary stays until one of the turns changes."""
    summary = _subject(store, turns[0]).current
    if summary is None or not isinstance(summary.fields, Episode):
        return
    seen = (Source(turn.id, 0, len(turn.text), Role.EXPLAINS) for turn in turns)
    fields = replace(
        summary.fields,
        title=title or summary.title,
        imported_title=bool(title) or summary.imported_title,
        imported_text=bool(text) or summary.imported_text,
    )
    sources = (*summary.sources, *seen)
    store.put(replace(summary, text=text or summary.text, fields=fields, sources=sources))


def _with_imported(old: Record | None, new: Summary) -> Summary:
    if old is None or not (old.imported_title or old.imported_text):
        return new
    return Summary(
        old.title if old.imported_title else new.title,
        old.text if old.imported_text else new.text,
        tuple(dict.fromkeys((*old.sources, *new.sources))),
        new.author,
    )


def _together(sentences: Sequence[Cited]) -> tuple[Source, ...]:
    sources = (source for each in sentences for source in each.sources)
    return tuple(dict.fromkeys(source for source in sources if source.role is not Role.REPEATS))


def _subject(store: Store, turn: Record) -> SummarySubject:
    assert turn.conversation
    return SummarySubject.load(store, turn.conversation, turn.scope)


def _keep(
    store: Store, subject: SummarySubject, summary: Summary, waiting: bool, notes_citations: bool
) -> None:
    old = subject.current
    summary = _with_imported(old, summary)
    fields = Episode(
        EventType.CONVERSATION,
        title=summary.title,
        participants=tuple(dict.fromkeys(part.speaker for part in subject.parts)),
        ended=subject.parts[-1].until,
        waiting=waiting,
        imported_title=bool(old and old.imported_title),
        imported_text=bool(old and old.imported_text),
    )
    if old and old.author is Author.USER and old.waiting != waiting:
        assert isinstance(old.fields, Episode)
        store.put(replace(old, fields=replace(old.fields, waiting=waiting)))
    subject.keep(store, Kind.EPISODIC, summary, fields, notes_citations=notes_citations)
