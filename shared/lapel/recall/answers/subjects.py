"""Whether evidence is about the person and the thing that the question is about."""

import re

from lapel.reasoning.local.framing import is_not_meant
from lapel.reasoning.local.labels import PERSONAL
from lapel.reasoning.local.terms import Terms, terms
from lapel.recall.answers.evidence import Passage
from lapel.recall.answers.pronouns import FIRST_PERSON, SECOND_PERSON, vocative
from lapel.recall.answers.questions import Form, Question, content, thing_in
from lapel.recall.staleness import Sentence
from lapel.store import Store
from lapel.store.mentions import MentionPart, entity_key
from lapel.store.people import Directory
from lapel.types.inputs import ME, UNKNOWN
from lapel.types.kinds import EntityType
from lapel.types.records import Record
from lapel.types.references import Reference

LIKING = content("like love enjoy fond prefer fan")

_RELATIONS = ("partner", "relative", "contact", "pet")
_ONESELF = re.compile(r"\b(?:I|my)\b", re.IGNORECASE)
_VAGUE = terms("name new old current next last first best kind usual own")
_TELLING = terms("joke dream nightmare story novel game play film character pretend say")
_THEIR_OWN = terms("home house flat place family job office work car hobby")
"""Things that stand for their owner: a fact about "Ben's house" also answers about Ben."""
_OTHER_NAMES = 3
_ASKED_BY = {
    "age": "old",
    "allergy": "allergic avoid eat",
    "birthday": "born",
    "comes_from": "born grow grew hometown",
    "condition": "health medical illness suffer",
    "costs": "price pay charge spend",
    "diet": "eat",
    "dislikes": "hate like love enjoy",
    "does": "hobby habit",
    "drives": "car vehicle",
    "likes": "love enjoy fond prefer fan hobby interest",
    "lives_in": "home move city town stay",
    "located_at": "keep put leave left find store",
    "medication": "medicine pill drug take",
    "owns": "buy bought",
    "parked_at": "car leave left",
    "partner": "married spouse",
    "pet": "animal",
    "speaks": "language",
    "studies": "school university learn",
    "works_as": "job profession occupation career",
    "works_at": "job profession occupation employer company",
}
"""The words by which a question may mean a fact's predicate."""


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
    """Whether the passage names the person asked about. Needed only if they never spoke."""
    if not question.names or set(question.people) - {ME}:
        return True
    facts = (fact.text for sentence in passage.sentences for fact in sentence.facts)
    nearby = [passage.speaker, passage.hit.text, passage.before.text if passage.before else ""]
    text = "\n".join([*nearby, passage.listener, getattr(passage.hit, "title", ""), *facts])
    name = question.names[0]
    if terms(name) <= terms(text):
        return True
    # "Ana" may be Ana Lee, unless the text speaks of an Ana Silva.
    parts = [re.escape(part) for part in name.split() if len(part) > 3 or part == name.split()[0]]
    named = any(re.search(rf"\b{part}\b", text) for part in parts)
    namesake = any(re.search(rf"\b{part} [A-Z]|[A-Z]\w+ {part}\b", text) for part in parts)
    return named and not namesake


def is_theirs(question: Question, passage: Passage, sentence: Sentence) -> bool:
    """False if the sentence is about someone other than the person who is asked about."""
    if _of_their_relation(question, sentence):
        return False
    if not question.people:
        return True
    if _is_not_meant(question, passage, sentence):
        return False
    text = vocative(passage.listener).sub("", sentence.text)
    second = SECOND_PERSON.search(text)
    wearer = ME in question.people
    if any(name != ME and terms(name.split()[0]) <= terms(text) for name in question.people):
        return True
    if wearer and ("[me]" in text or (question.names and not _ONESELF.search(text))):
        return True
    if passage.speaker in question.people or (wearer and passage.speaker == UNKNOWN):
        return not _of_a_third_person(question, sentence)
    if second and not _ONESELF.search(text):
        return passage.listener in question.people
    # A statement about nobody, such as the time of a meeting, counts as about the wearer.
    impersonal = not any(_ONESELF.search(each.text) for each in passage.sentences)
    return wearer and impersonal and not _of_a_third_person(question, sentence)


def of_another_thing(question: Question, passage: Passage, sentence: Sentence) -> bool:
    """Whether the sentence is about a different thing from the one asked about.

    The models take "my dentist" for "my doctor" and one door for another, so code checks.
    """
    wanted = (content(question.thing) & question.terms) - _VAGUE
    if question.thing.lower().startswith("my "):
        for owner, owned in re.findall(r"(\w+)['’]s (\w+)", sentence.text):
            if wanted & terms(owned) and content(owner) - content(question.text):
                return True
    if not question.is_short or wanted <= said_in(passage):
        return False
    theirs = content(thing_in(sentence.text))
    if wanted & theirs:
        return bool(theirs - wanted - _VAGUE)
    own = re.match(r"(?:my|our|the)\b|\w+['’]s\b", sentence.text, re.IGNORECASE)
    personal = any(fact.predicate in PERSONAL for fact in sentence.facts)
    return personal or bool(sentence.facts and own and theirs)


def unsupported(question: Question, passage: Passage) -> Terms:
    """The question's terms that do not occur in the passage."""
    present = said_in(passage) | terms(f"{passage.speaker} {passage.listener}")
    return question.terms - content(question.category) - present


def said_in(passage: Passage) -> Terms:
    context = content(
        " ".join([passage.prompt, getattr(passage.hit, "title", ""), *passage.aliases])
    )
    return context.union(*map(stated_in, passage.sentences))


def stated_in(sentence: Sentence) -> Terms:
    """The terms of the sentence and of its facts' fields, so that "my dog" matches "my pet"."""
    words = [sentence.text]
    for fact in sentence.facts:
        words += [fact.subject, fact.alias, fact.aspect, fact.predicate.replace("_", " ")]
        words.append(_ASKED_BY.get(fact.predicate, ""))
    return content(" ".join(words))


def _is_not_meant(question: Question, passage: Passage, sentence: Sentence) -> bool:
    """A joke, a dream or someone else's "I" does not tell how things are with the speaker."""
    asked_for = question.past_tense or question.terms & _TELLING
    if asked_for or sentence.derived or passage.speaker not in question.people:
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


def _of_a_third_person(question: Question, sentence: Sentence) -> bool:
    facts = sentence.facts
    if not facts or question.form is Form.PERSON or re.search(r"\b(?:I|[Ww]e|me)\b", sentence.text):
        return False
    return not question.thing and all(
        fact.subject_type is EntityType.PERSON
        and fact.subject not in question.people
        and not content(f"{fact.subject} {fact.alias}") & question.terms
        for fact in facts
    )
