"""Cuts a turn into clauses, and has the network judge each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from threadpoolctl import ThreadpoolController

from lapel.models.embedder import Embedder
from lapel.reasoning.local import cues
from lapel.reasoning.local.amounts import AMOUNT
from lapel.reasoning.local.labels import (
    CLAUSE_HEADS,
    FACTS,
    HEALTH,
    LABELS,
    OF_THINGS,
    PERSON_RELATIONS,
    PERSONAL,
    TOPICS,
    WORD_HEADS,
    About,
    ClauseLabel,
    Exposes,
    MentionType,
    Opening,
    Stance,
    WordRole,
)
from lapel.reasoning.local.network import Network, chances, pool
from lapel.reasoning.local.roles import find_roles, runs
from lapel.reasoning.local.word_vectors import WordSpan, split_words, word_vectors
from lapel.types.vectors import Vector

WINDOW_WORDS, WINDOW_CHARACTERS = 64, 400
"""Word vectors blur in a longer text, so it is read in windows."""
SURELY_SETTLED, SURELY_HARMLESS = 0.8, 0.96
"""A clause that is less sure than these is encoded again by itself, which is more accurate."""
TOPIC_LIKENESS = 0.12
_SOMEONES = re.compile(r"(?P<owner>(?:(?:my|our) )?\w+)['’]s ", re.IGNORECASE)
_RELATION = re.compile(r"(?:(?!(?:with|an?|my|our|the|seeing|visiting)\b)[\w-]+,? ){1,2}")
_NEED_NO_CLOSER_LOOK = (ClauseLabel.CHAT, ClauseLabel.STEP, ClauseLabel.DID)
"""Labels that are not judged again in isolation.

They retire nothing, and a step needs its context: alone, "wait a minute" is chat.
"""


@dataclass(frozen=True, slots=True)
class Clause:
    """All spans count from the start of the turn."""

    turn: str
    span: WordSpan
    """Without the fillers at either end."""
    label: ClauseLabel
    chances: dict[ClauseLabel, float]
    about: About
    stance: Stance
    exposes_speaker: float
    exposes_listener: float
    roles: dict[WordRole, WordSpan]
    mentions: tuple[tuple[MentionType, WordSpan], ...]
    topic: str
    shares_subject: bool = False
    """Its subject is left out, and is that of the clause before."""

    @property
    def text(self) -> str:
        return self.span.of(self.turn)

    def part(self, role: WordRole) -> str:
        return self.roles[role].of(self.turn) if role in self.roles else ""

    def mention_in(self, role: WordRole) -> MentionType:
        """What the last named thing in this part of the clause is."""
        start, end = self.roles.get(role, (0, 0))
        kinds = [kind for kind, span in self.mentions if span.start < end and start < span.end]
        return kinds[-1] if kinds else MentionType.NONE


@dataclass(frozen=True, slots=True)
class _Window:
    """A stretch of a turn that has been through the text model and the convolutions."""

    words: list[WordSpan]
    vectors: Vector
    states: Vector
    openings: Vector
    mentions: Vector


@dataclass(frozen=True, slots=True)
class _Verdict:
    """What the network's heads say of one clause."""

    words: list[WordSpan]
    labels: Vector
    about: Vector
    exposes: Vector
    stance: Vector
    likeness: Vector
    """To each of `TOPICS`."""
    roles: Vector
    """A row for each word, as `mentions` has."""
    mentions: Vector


class Parser:
    def __init__(self, embedder: Embedder, network: Network) -> None:
        self._embedder, self._network = embedder, network
        self._threads = ThreadpoolController()
        # Cached: the gate, the managers and later scenes all parse the same turn.
        self.parse = lru_cache(maxsize=1024)(self._parse)

    def _parse(self, turn: str) -> tuple[Clause, ...]:
        # BLAS threads cost these small products far more than they save, and go on spinning
        # while the text model needs the cores: a turn took five times as long.
        with self._threads.limit(limits=1, user_api="blas"):
            return self._clauses(turn)

    def _clauses(self, turn: str) -> tuple[Clause, ...]:
        clauses: list[Clause] = []
        for window, starts, stop in self._windows(turn):
            for start, verdict in zip(starts, self._judge(window, starts, stop), strict=True):
                clause = _clause(turn, verdict)
                if not clause.text:
                    continue
                if len(verdict.words) < len(window.words) and _deserves_a_closer_look(clause):
                    clause = self._judge_alone(clause)
                elided = window.openings[start].argmax() == Opening.SAME_SUBJECT
                if clauses and (elided or _lacks_subject(clause, clauses[-1])):
                    clause = replace(clause, shares_subject=True)
                clauses.append(clause)
        return tuple(clauses)

    def _windows(self, turn: str) -> Iterator[tuple[_Window, list[int], int]]:
        """Each window, the words that begin its clauses, and the end of its last whole clause."""
        words, sentences, done = split_words(turn), _sentence_starts(turn), 0
        while done < len(words):
            ahead = words[done : done + WINDOW_WORDS]
            size = max(1, sum(word.end - ahead[0].start <= WINDOW_CHARACTERS for word in ahead))
            cut_short = done + size < len(words)
            ends = [n for n in range(1, size) if _begins_sentence(turn, ahead[n], sentences)]
            if cut_short and ends:
                size, cut_short = ends[-1], False
            window = self._read(turn, ahead[:size])
            starts = _clause_starts(turn, window, sentences)
            if cut_short and len(starts) > 1:
                size = starts.pop()
            yield window, starts, size
            done += size

    def _read(self, turn: str, words: list[WordSpan]) -> _Window:
        network, offset = self._network, words[0].start
        text = turn[offset : words[-1].end]
        own = [WordSpan(word.start - offset, word.end - offset) for word in words]
        vectors = word_vectors(self._embedder.encode(text), own)
        inputs = network.inputs(vectors, network.spell(text, own))
        states = network.states(inputs, np.zeros(len(words), np.intp))[-1]
        openings, mentions = chances(network.layer("word", states), WORD_HEADS)
        # The network also handles caseless text, so it gives too little weight to a capital.
        capitals = [word.of(text).istitle() and word.of(text) != "I" for word in own]
        mentions[capitals, MentionType.NONE] *= 0.1
        return _Window(words, vectors, states, openings, mentions)

    def _judge_alone(self, clause: Clause) -> Clause:
        start = clause.span.start
        words = [
            WordSpan(start + word.start, start + word.end) for word in split_words(clause.text)
        ]
        (verdict,) = self._judge(self._read(clause.turn, words), [0], len(words))
        alone = _clause(clause.turn, verdict)
        if not alone.text:  # it was a filler, which only trimming it again shows
            return clause
        return replace(
            alone,
            exposes_speaker=_weigh(alone.exposes_speaker, clause.exposes_speaker),
            exposes_listener=_weigh(alone.exposes_listener, clause.exposes_listener),
        )

    def _judge(self, window: _Window, starts: list[int], stop: int) -> Iterator[_Verdict]:
        """All the window's clauses at once, since reading the weights is most of the work."""
        network, at = self._network, np.array(starts, np.intp)
        states, vectors = window.states[:stop], window.vectors[:stop]
        gists = network.gists(pool(states, vectors, at))
        labels, about, exposes, stance = chances(network.layer("clause", gists), CLAUSE_HEADS)
        scores = network.layer("role", network.role_states(states, gists, at))
        (roles,) = chances(scores, [len(WordRole)])
        means = np.add.reduceat(vectors, at) / np.diff(at, append=stop)[:, None].astype(np.float32)
        likeness = means @ network.weights["topics"].T / vectors.shape[1] ** 0.5
        for n, (start, end) in enumerate(pairwise([*starts, stop])):
            yield _Verdict(
                words=window.words[start:end],
                labels=labels[n],
                about=about[n],
                exposes=exposes[n],
                stance=stance[n],
                likeness=likeness[n],
                roles=roles[start:end],
                mentions=window.mentions[start:end],
            )


def _clause(turn: str, verdict: _Verdict) -> Clause:
    words, likeness = verdict.words, verdict.likeness
    mentions = list(runs(verdict.mentions.argmax(axis=1).tolist()))
    odds = dict(zip(LABELS, verdict.labels.tolist(), strict=True))
    exposes = _reconciled(verdict.exposes, verdict.about, odds)
    span = _trimmed(turn, WordSpan(words[0].start, words[-1].end))
    clause = Clause(
        turn=turn,
        span=span,
        label=LABELS[verdict.labels.argmax()],
        chances=odds,
        about=About(int(verdict.about.argmax())),
        stance=Stance(int(verdict.stance.argmax())),
        exposes_speaker=float(exposes[Exposes.SPEAKER]),
        exposes_listener=float(exposes[Exposes.LISTENER]),
        roles=find_roles(turn, span, verdict.roles, words, mentions),
        mentions=tuple(
            (MentionType(kind), WordSpan(words[first].start, words[last].end))
            for kind, first, last in mentions
        ),
        topic=TOPICS[likeness.argmax()] if likeness.max() > TOPIC_LIKENESS else "other",
    )
    return _about_a_thing(clause) if clause.label in OF_THINGS else _after_possessive(clause)


def _reconciled(exposes: Vector, about: Vector, odds: dict[ClauseLabel, float]) -> Vector:
    """Adjusts the chances of exposure to agree with the other heads.

    On an unfamiliar sentence each head may err, but seldom all in the same way.
    """
    personal = sum(odds[each] for each in (*PERSONAL, ClauseLabel.SENSITIVE))
    exposes = np.minimum(exposes, 2 * personal)
    likeliest = max(odds, key=odds.__getitem__)
    if likeliest in {ClauseLabel.CHAT, ClauseLabel.DID, ClauseLabel.PLANS}:
        exposes *= 0.5
    if likeliest in HEALTH:
        implied = odds[likeliest] * about[About.SPEAKER] * 0.6
        exposes[Exposes.SPEAKER] = max(exposes[Exposes.SPEAKER], implied)
    return exposes


def _about_a_thing(clause: Clause) -> Clause:
    """Makes the thing the subject: "I left my glasses upstairs" is about the glasses."""
    roles = dict(clause.roles)
    if WordRole.SUBJECT not in roles and WordRole.ASPECT in roles:
        roles[WordRole.SUBJECT] = roles.pop(WordRole.ASPECT)
    about = About.THING if clause.about is About.SPEAKER else clause.about
    return replace(clause, about=about, roles=roles)


def _after_possessive(clause: Clause) -> Clause:
    """Corrects the subject of a clause that opens with a possessive.

    "Ben's sister Mia lives in Oslo" is about Mia, and "my boss's wife is Jo" about the boss.
    """
    possessive = _SOMEONES.match(clause.turn, *clause.span)
    owners = (
        kind for kind, span in clause.mentions if possessive and span.end == possessive.end("owner")
    )
    if possessive is None or next(owners, None) not in (MentionType.NAME, MentionType.KIN):
        return clause
    names = (span for kind, span in clause.mentions if kind is MentionType.NAME)
    name = next((span for span in names if _is_apposed(clause, possessive.end(), span)), None)
    if name is not None:
        roles = {role: span for role, span in clause.roles.items() if span.start >= name.end}
        alias = WordSpan(possessive.start(), len(clause.turn[: name.start].rstrip(", ")))
        roles |= {WordRole.SUBJECT: name, WordRole.ALIAS: alias}
        return replace(clause, about=About.PERSON, roles=roles)
    if (
        clause.about is About.SPEAKER
        and clause.label in PERSON_RELATIONS
        and WordRole.ASPECT in clause.roles
    ):
        roles = clause.roles | {WordRole.SUBJECT: WordSpan(*possessive.span("owner"))}
        return replace(clause, about=About.PERSON, roles=roles)
    return clause


def _is_apposed(clause: Clause, start: int, name: WordSpan) -> bool:
    """Whether only a word such as "sister" lies between `start` and a name that is a subject."""
    kin = any(
        kind is MentionType.KIN and 0 < name.start - s.end <= 2 for kind, s in clause.mentions
    )
    value = clause.roles.get(WordRole.OBJECT, name)
    related = kin and _RELATION.fullmatch(clause.turn, start, name.start)
    return bool(related) and value.start > name.end


def _lacks_subject(clause: Clause, before: Clause) -> bool:
    joined = clause.turn[before.span.end : clause.span.start].strip(" ,") == "and"
    subject = clause.roles.get(WordRole.SUBJECT, clause.span)
    named = WordRole.SUBJECT in clause.roles and subject.start == clause.span.start
    factual = clause.label in FACTS - OF_THINGS - {ClauseLabel.INSTRUCTION}
    pronoun = cues.SUBJECT_PRONOUN.search(clause.text) or cues.OWN.match(clause.text)
    bare = not (named or pronoun or cues.ARTICLE.match(clause.text)) and clause.text[0].islower()
    return joined and factual and bare


def _weigh(alone: float, in_company: float) -> float:
    """Combines the chances of exposure alone and in context.

    A miss is a leak, so the context may raise the chance but never lower it.
    """
    return max(alone, (alone + in_company) / 2)


def _deserves_a_closer_look(clause: Clause) -> bool:
    harmless = 1 - clause.exposes_speaker - clause.exposes_listener
    settled = sum(clause.chances[each] for each in _NEED_NO_CLOSER_LOOK) >= SURELY_SETTLED
    return not settled or harmless < SURELY_HARMLESS


def _sentence_starts(turn: str) -> set[int]:
    return {end.end() for end in cues.sentence_ends(turn)}


def _begins_sentence(turn: str, word: WordSpan, sentences: set[int]) -> bool:
    return word.start in sentences and not cues.QUALIFIER.match(turn, word.start)


def _clause_starts(turn: str, window: _Window, sentences: set[int]) -> list[int]:
    """Where the network would cut, unless that parts a statement from what limits it."""
    words, starts = window.words, [0]
    punctuated = len(re.findall("[,.!?] ", turn[words[0].start : words[-1].end])) > 1
    unbroken = [
        *(each.span() for each in cues.QUOTATION.finditer(turn, 0, words[-1].end)),
        *(each.span() for each in AMOUNT.finditer(turn, words[0].start, words[-1].end)),
    ]
    for index, word in enumerate(words[1:], start=1):
        # A writer who punctuates would have marked most breaks.
        unmarked = punctuated and words[index - 1].of(turn).isalnum()
        doubt = 0.1 if unmarked and not cues.JOINER.match(turn, word.start) else 0.5
        if not punctuated and cues.SUBJECT_PRONOUN.match(turn, word.start):
            doubt = 0.8
        if words[index - 1].of(turn) == "," and cues.SUBJECT_PRONOUN.match(turn, word.start):
            doubt = 0.9
        if word.start in sentences or window.openings[index, Opening.NO] < doubt:
            before = _trimmed(turn, WordSpan(words[starts[-1]].start, word.start)).of(turn)
            if any(start < word.start < end for start, end in unbroken):
                continue
            if _begins_sentence(turn, word, sentences) or _may_cut(before, turn, word):
                starts.append(index)
    return starts


def _may_cut(before: str, turn: str, word: WordSpan) -> bool:
    if not before or not word.of(turn)[-1].isalnum() or cues.QUALIFIER.match(turn, word.start):
        return False
    # "If it rains" awaits its main clause; a longer stretch probably has it already.
    unfinished = cues.SUBORDINATE.match(before) and len(split_words(before)) <= 6
    return not unfinished and not cues.OPEN_REPORT.search(before)


def _trimmed(turn: str, span: WordSpan) -> WordSpan:
    leading = cues.LEADING.match(turn, *span)
    start = leading.end() if leading else span.start
    trailing = cues.TRAILING.search(turn, start, span.end)
    return WordSpan(start, trailing.start() if trailing else span.end)
