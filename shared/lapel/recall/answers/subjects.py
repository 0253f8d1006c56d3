"""Whether evidence is about the person and the number that the question is about."""

import re

from lapel.reasoning.local.framing import is_not_meant
from lapel.reasoning.local.terms import terms
from lapel.recall.answers.passages import Passage
from lapel.recall.answers.pronouns import FIRST_PERSON, ONESELF, SECOND_PERSON, THIRD_PERSON
from lapel.recall.answers.questions import Form, Question, content
from lapel.recall.staleness import Sentence
from lapel.store import Store
from lapel.store.mentions import MentionPart, entity_key
from lapel.store.people import Directory
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EntityType, EventType
from lapel.types.records import Record
from lapel.types.references import Reference

_RELATIONS = ("partner", "relative", "contact", "pet")
_TELLING = terms("joke dream nightmare story novel game play film character pretend say")
_THEIR_OWN = terms("home house flat place family job office work car hobby")
"""Things that stand for their owner: a fact about "Ben's house" also answers about Ben."""
_ASIDES = re.compile(r"\b(?:I (?:mean|think|guess|suppose|says?|said)|you know)\b", re.IGNORECASE)
_OF_ONESELF = re.compile(
    r"\b(?:did|do|am|was|have) i\b(?! say| hear| learn| tell| know)", re.IGNORECASE
)
_OTHER_NAMES = 3
_NUMBERED = re.compile(r"\b([^\W\d]+) ?#?(\d+[a-z]?)\b", re.IGNORECASE)


def by_name(store: Store, question: Question) -> str | None:
    """The question with "my wife" replaced by "Priya". None if it only asks who that is."""
    role = re.search(r"\b(?:my|our) (\w+)", question.text, re.IGNORECASE)
    if role is None or not question.terms - terms(role[1]):
        return None
    numbers = [
        n for relation in _RELATIONS for n in store.mentions.of(ME, MentionPart.SUBJECT, relation)
    ]
    facts = [fact for fact in store.numbered(numbers).values() if not (fact.outdated or fact.ended)]
    names = {fact.object for fact in facts if terms(fact.aspect) == terms(role[1]) and fact.object}
    names = names or {
        name.title()
        for name in store.mentions.beside(
            entity_key(role[1]), MentionPart.ALIAS, MentionPart.SUBJECT
        )
    }
    if len(names) != 1 or FIRST_PERSON.search(name := names.pop()):
        return None
    return question.text.replace(role[0], name)


def by_other_names(store: Store, question: Question) -> list[str]:
    """The question under each other name that the user has said its person to have."""
    name = next((each for each in (*question.people, *question.names) if each != ME), None)
    if name is None or not store.person_choices.all():
        return []
    people = Directory.of(store)
    found = people.matching(name)
    if len(found) != 1 or found[0].choice is None:
        return []
    said = {each.first_name: each.name or each.role for each in found[0].references}
    said.pop(Reference(name).first_name, None)
    return [question.text.replace(name, each) for each in said.values()][:_OTHER_NAMES]


def names_its_subject(question: Question, passage: Passage) -> bool:
    """Whether the person asked about speaks in the passage, or is named in it."""
    speakers = {each.record.speaker for each in passage.sentences}
    if others := set(question.people) - {ME}:
        first_names = terms(" ".join(name.split()[0] for name in others))
        return bool(others & speakers or first_names & passage.terms)
    if not question.names or terms(name := question.names[0]) <= passage.terms:
        return True
    if passage.is_talk:  # a name is said once, and is "she" from then on
        return True
    # "Ana" may be Ana Lee, unless the text speaks of an Ana Silva.
    text = "\n".join([passage.hit.text, *map(": ".join, passage.lines)])
    parts = [re.escape(part) for part in name.split() if len(part) > 3 or part == name.split()[0]]
    named = any(re.search(rf"\b{part}\b", text) for part in parts)
    namesake = any(re.search(rf"\b{part} [A-Z]|[A-Z]\w+ {part}\b", text) for part in parts)
    return named and not namesake


def has_another_number(question: Question, passage: Passage) -> bool:
    """Whether it speaks of flight LH452 or room 12, while the question is about LH454 or 14."""
    said = " ".join(each.text for each in passage.sentences).lower()
    numbered = set(_NUMBERED.findall(said))
    return any(
        content(word) and any(word == other for other, _ in numbered) and (word, n) not in numbered
        for word, n in _NUMBERED.findall(question.undated.lower())
    )


def is_theirs(question: Question, sentence: Sentence) -> bool:
    """Whether the person asked about says it, or is named in it."""
    speaker = ME if sentence.record.speaker == UNKNOWN else sentence.record.speaker
    first_names = " ".join(name.split()[0] for name in question.people if name != ME)
    named = terms(first_names) & terms(sentence.text)
    return speaker in question.people or bool(named and not ONESELF.search(sentence.text))


def leaves_them_out(question: Question, sentence: Sentence) -> bool:
    """Whether the person asked about neither says it, nor is named or spoken to in it."""
    addressed = SECOND_PERSON.search(_ASIDES.sub("", sentence.text))
    is_to_them = addressed and not ONESELF.search(sentence.text)
    return bool(question.people) and not (is_theirs(question, sentence) or is_to_them)


def is_someone_elses(question: Question, sentence: Sentence) -> bool:
    """Whether another speaker says it of themselves, or the one asked about says it of "you"."""
    if not question.people:
        return False
    own, addressed = ONESELF.search(sentence.text), SECOND_PERSON.search(sentence.text)
    if is_theirs(question, sentence):
        return bool(addressed) and not FIRST_PERSON.search(sentence.text)
    return bool(own) and not addressed


def is_about_a_third(question: Question, sentence: Sentence) -> bool:
    """Whether a speaker is asked about, and the sentence tells only of somebody else."""
    text = _ASIDES.sub("", sentence.text)
    names_another = question.names and not _OF_ONESELF.search(question.text)
    if names_another or "'s" in question.text or not question.people:
        return False
    people = {fact.subject for fact in sentence.facts if fact.subject_type is EntityType.PERSON}
    of_another = THIRD_PERSON.search(text) or (people and people.isdisjoint(question.people))
    return bool(of_another) and not (FIRST_PERSON.search(text) or SECOND_PERSON.search(text))


def cannot_answer(question: Question, sentence: Sentence) -> bool:
    """Whether it is about a relative or a third person, or is a joke, a dream or a quoted "I"."""
    if _of_their_relation(question, sentence):
        return True
    is_done = sentence.commitments and all(each.done for each in sentence.commitments)
    if is_done and question.seeks is EventType.COMMITMENT and not question.past_tense:
        return True
    is_of_oneself = _OF_ONESELF.search(question.text) and question.form is not Form.PERSON
    if is_of_oneself and not question.wants_advice and is_about_a_third(question, sentence):
        return True
    if question.form is Form.SAID:
        return bool(question.people) and not is_theirs(question, sentence)
    asked_for = question.past_tense or question.terms & _TELLING
    if asked_for or sentence.facts or sentence.record.speaker not in question.people:
        return False
    return is_not_meant(sentence.record.text, sentence.text)


def _of_their_relation(question: Question, sentence: Sentence) -> bool:
    """Whether the sentence is about "Ben's sister" while the question is about Ben himself."""
    asked = next((name for name in (*question.people, *question.names) if name != ME), None)
    if asked is None or question.form in (Form.PERSON, Form.ABOUT) or not sentence.facts:
        return False
    name = re.escape(asked)
    itself = re.compile(rf"\b{name}\b(?!['’]s)", re.IGNORECASE)
    if not itself.search(question.text) or itself.search(sentence.text):
        return False
    return all(_is_relation(name, fact, question) for fact in sentence.facts)


def _is_relation(name: str, fact: Record, question: Question) -> bool:
    """Whether the fact is about someone such as "Ben's sister", and holds for them alone."""
    relations = (
        re.fullmatch(rf"(?i){name}['’]s (.+)", each) for each in (fact.subject, fact.alias)
    )
    relation = next((found[1] for found in relations if found), "")
    unshared = fact.subject_type is EntityType.PERSON and fact.predicate not in ("did", "plans")
    return bool(relation) and unshared and not content(relation) & (question.terms | _THEIR_OWN)
