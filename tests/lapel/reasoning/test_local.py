from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lapel.errors import ModelError
from lapel.models.embedder import Embedder, load_embedder
from lapel.reasoning.interface import Reading, Relation, Scene
from lapel.reasoning.local import LocalReasoner, model_for, relate
from lapel.types.kinds import Block, CoreFact, EntityType, Episode, EventType, Kind
from lapel.types.records import Record

WEDNESDAY = datetime(2026, 3, 11, 10, tzinfo=UTC)


@pytest.fixture(scope="module")
def reasoner(embedder):
    return LocalReasoner(embedder)


@pytest.fixture(scope="module")
def multilingual():
    return LocalReasoner(load_embedder(model_for("ko")))


def turn(text, speaker="me"):
    fields = Episode(EventType.UTTERANCE)
    return Record(kind=Kind.EPISODIC, text=text, speaker=speaker, at=WEDNESDAY, fields=fields)


def claims(reasoner, text, speaker="me"):
    return reasoner.read(Scene([turn(text, speaker)])).claims


def relation(reasoner, earlier, later):
    (old,), (new,) = claims(reasoner, earlier), claims(reasoner, later)
    assert old.fact.subject == new.fact.subject
    return relate(old.fact, new.fact, old.text, new.text)


def test_run_on_speech_is_cut_into_facts(reasoner):
    text = "um so my name is nora and i'm deathly allergic to peanuts oh and i live in leeds"
    name, allergy, home = claims(reasoner, text)
    assert (name.fact.predicate, name.fact.object) == ("name", "Nora")
    assert isinstance(allergy.fact, CoreFact)
    assert allergy.text == "i'm deathly allergic to peanuts"
    assert text[home.sources[0].start : home.sources[0].end] == "i live in leeds"
    assert not isinstance(home.fact, CoreFact)


def test_a_fact_names_its_subject_alias_and_entities(reasoner):
    (claim,) = claims(reasoner, "My sister Ana lives in Porto.")
    fact = claim.fact
    assert (fact.subject, fact.alias, fact.object) == ("Ana", "my sister", "Porto")
    assert (fact.subject_type, fact.object_type) == (EntityType.PERSON, EntityType.PLACE)


@pytest.mark.parametrize(
    "text",
    [
        "I drink coffee, but only on Fridays.",
        "I drink coffee. But only on Fridays.",
        "I cycle to work unless it's raining",
        "If it snows, I work from home.",
    ],
)
def test_a_condition_stays_with_its_fact(reasoner, text):
    assert [claim.text for claim in claims(reasoner, text)] == [text]


def test_i_is_whoever_speaks(reasoner):
    (claim,) = claims(reasoner, "I live in Porto", "Ana")
    assert (claim.text, claim.fact.subject) == ("Ana lives in Porto", "Ana")
    (claim,) = claims(reasoner, "I'm allergic to cats", "Ana")
    assert not isinstance(claim.fact, CoreFact)
    assert not claims(reasoner, "I live in Porto", "unknown")
    assert not claims(reasoner, "The meeting is on Monday", "assistant")


def test_a_clear_pronoun_gets_its_name_and_cites_it(reasoner):
    earlier = turn("I ran into Helen this morning")
    (claim,) = reasoner.read(Scene([turn("She works at Siemens")], [earlier])).claims
    assert claim.text == "Helen works at Siemens"
    named = claim.sources[1]
    assert (named.id, earlier.text[named.start : named.end]) == (earlier.id, "Helen")


def test_an_unclear_pronoun_makes_no_fact(reasoner):
    earlier = turn("I had lunch with Marta and Helen")
    assert not reasoner.read(Scene([turn("She works at Siemens")], [earlier])).claims


def test_yesterday_counts_from_the_turn(reasoner):
    (claim,) = claims(reasoner, "I moved to Berlin yesterday")
    assert claim.text == "I moved to Berlin yesterday (2026-03-10)"


@pytest.mark.parametrize(
    ("speaker", "text"),
    [
        ("me", "Lovely morning, isn't it?"),
        ("me", "yeah I'm pretty tired today"),
        ("me", "If I lived in Rome I would eat pasta every day"),
        ("me", "I wish I had a dog"),
        ("me", "Do I have asthma?"),
        ("me", 'Tom said "I am allergic to nuts"'),
        ("me", "The door code is [vault: door code]."),
        ("Ana", "You're allergic to shellfish, remember"),
        ("Ana", "Always answer in French"),
    ],
)
def test_what_is_no_fact_about_the_wearer(reasoner, speaker, text):
    assert not [each for each in claims(reasoner, text, speaker) if each.fact.subject != "Tom"]


def test_a_standing_instruction_goes_to_the_persona(reasoner):
    (claim,) = claims(reasoner, "From now on, keep your answers short.")
    assert claim.fact.block is Block.PERSONA


def test_a_how_to_grows_across_calls(reasoner):
    earlier = [turn("Here's how to make cold brew."), turn("Grind the beans coarsely.")]
    later = [turn("Mm-hm.", "Ana"), turn("Add cold water. Strain it in the morning.")]
    (how_to,) = reasoner.read(Scene(later, earlier)).how_tos
    assert how_to.procedure.description == "How to make cold brew"
    assert len(how_to.procedure.steps) == 3
    assert how_to.sources[0].id == earlier[0].id
    assert reasoner.read(Scene([turn("Thanks!")], earlier + later)) == Reading((), (), ())


@pytest.mark.parametrize(
    ("speaker", "text", "owner", "due"),
    [
        ("me", "I'll send you the deck by Friday", "me", date(2026, 3, 13)),
        ("me", "By Friday I'll have the tickets for Sunday sorted", "me", date(2026, 3, 13)),
        ("Ben", "I'll return the ladder tomorrow", "Ben", date(2026, 3, 12)),
        ("me", "Priya will pay the invoice by the end of the month", "Priya", date(2026, 3, 31)),
    ],
)
def test_commitments(reasoner, speaker, text, owner, due):
    (commitment,) = reasoner.read(Scene([turn(text, speaker)])).commitments
    assert (commitment.owner, commitment.due) == (owner, due)


@pytest.mark.parametrize("reply", ["Sure, will do.", "Sure. I'll take it on my way to work."])
def test_granting_a_request_is_a_commitment(reasoner, reply):
    asked, agreed = turn("Could you post my parcel tomorrow?", "Ana"), turn(reply)
    (commitment,) = reasoner.read(Scene([agreed], [asked])).commitments
    assert (commitment.owner, commitment.due) == ("me", date(2026, 3, 12))
    assert [source.id for source in commitment.sources] == [agreed.id, asked.id]
    assert not reasoner.read(Scene([turn("Yeah, sorry, I can't.")], [asked])).commitments


@pytest.mark.parametrize(
    "text",
    [
        "To make tea, first boil water, then steep the leaves",
        "to reset the modem you pull the plug wait a minute and plug it back in",
    ],
)
def test_a_how_to_in_one_breath(reasoner, text):
    (how_to,) = reasoner.read(Scene([turn(text)])).how_tos
    assert len(how_to.procedure.steps) >= 2


def test_a_named_relative_gets_an_alias(reasoner):
    (claim,) = claims(reasoner, "Ana is my sister")
    assert (claim.fact.subject, claim.fact.alias) == ("Ana", "my sister")


@pytest.mark.parametrize(
    ("speaker", "text", "private"),
    [
        ("me", "I was diagnosed with lupus in the spring", True),
        ("unknown", "i take warfarin every evening", True),
        ("Ana", "[me] is diabetic", True),
        ("Ana", "you're allergic to sesame, remember", True),
        ("me", "We walked along the river and had lunch. " * 40 + "I'm pregnant.", True),
        ("me", "I've been clean for three years", True),
        ("me", "my crutches are by the door", True),
        ("me", "my boots are by the door", False),
        ("me", "Ana lives in Lisbon. Ben likes tea.", False),
        ("Ana", "I take warfarin every evening", False),
        ("me", "My father has diabetes", False),
        ("me", "I'm from Leeds and I work as a nurse", False),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_what_is_private(reasoner, speaker, text, private):
    assert reasoner.disclosure(text, speaker).private is private


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Hi, I'm Nora.", "Nora"),
        ("this is Bartholomew speaking", "Bartholomew"),
        ("I'm tired", None),
        ("Thanks, Nora!", None),
        ("My name is [me]", None),
    ],
)
def test_the_speakers_own_name(reasoner, text, name):
    assert reasoner.disclosure(text, "me").name == name


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I live in Leeds", "We moved to Cardiff"),
        ("I work at Siemens", "I quit my job"),
        ("I parked on level two", "I parked on level five"),
        ("The team meeting is on Tuesday", "The team meeting has been moved to Thursday"),
        ("I love olives", "I hate olives"),
        ("I play squash", "I don't play squash any more"),
        ("My dentist is Dr Rao", "My new dentist is Dr Finch"),
        ("Tom works at the zoo", "Tom works at the library now"),
        ("my brother lives in hull", "so my brother he moved to derby last week"),
        ("I'm on fifty milligrams of sertraline", "I'm on a hundred milligrams of sertraline now"),
        ("I'm a vegetarian", "I've started eating meat again"),
        ("My keys are in the kitchen", "I put my keys in the drawer"),
        ("The launch is in April", "The launch slipped to June"),
        ("Dinner is at seven", "Dinner will be at eight"),
        ("I weigh 82 kilos", "I'm down to 77 kilos"),
    ],
)
def test_a_change_replaces(reasoner, earlier, later):
    assert relation(reasoner, earlier, later) is Relation.REPLACES


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I'm allergic to peanuts", "I'm allergic to penicillin"),
        ("I play tennis", "I play chess"),
        ("I live in Leeds", "I used to live in Hull"),
        ("I live in Lyon", "I live in France"),
        ("I work at Siemens", "I work in Manchester"),
        ("My favourite colour is red", "My favourite film is Alien"),
        ("The meeting is on Tuesday", "The meeting is at 3pm"),
        ("I love coffee", "I don't drink coffee after four"),
        ("I live in Berlin", "I live in Kreuzberg"),
        ("I live in Harlem", "I live in New York"),
        ("I live in Bath", "I lived in Wells before that"),
        ("I work at Siemens", "I've been offered a job at Bosch"),
        ("My keys are in the bowl", "My keys are on a red lanyard"),
        ("The ladder is in the garage", "The ladder is behind the bikes"),
        ("The wedding is in June", "The wedding is on a Saturday"),
        ("I like beer", "I don't like warm beer"),
        ("My favourite drink is tea", "My favourite drink in summer is lemonade"),
        ("The conference starts on Monday", "The conference ends on Thursday"),
        ("The gym costs 40 a month", "The gym costs 25 to join"),
        ("My wife is Dana", "My tennis partner is Chris"),
        ("I'm 45", "I'll be 46 in March"),
        ("I work at Amazon", "I moved to the payments team"),
        ("I work at Shell", "I had lunch at Google"),
        ("I drive a Ford", "I got new tyres for the car"),
        ("I drink coffee", "I stopped drinking coffee after lunch"),
    ],
)
def test_compatible_facts_both_stay(reasoner, earlier, later):
    assert relation(reasoner, earlier, later) is Relation.UNRELATED


def test_a_paraphrase_repeats_unless_it_adds(reasoner):
    said = "I'm allergic to peanuts"
    assert relation(reasoner, said, "I have a peanut allergy") is Relation.REPEATS
    assert relation(reasoner, said, "I'm deathly allergic to peanuts") is Relation.REFINES


@pytest.mark.parametrize(
    ("text", "in_english", "in_many"),
    [
        ("Sure, see ya. Bye!", True, True),
        ("4821", True, True),
        ("José Álvarez", True, True),
        ("Tengo diabetes y tomo insulina", False, True),
        ("저는 당뇨가 있어요", False, True),
        ("我怀孕", False, True),
        ("У меня диабет", False, False),
        ("私は糖尿病です", False, False),
        ("That was fun. Ik ben allergisch voor noten.", False, False),
    ],
)
def test_languages_that_can_be_judged(reasoner, multilingual, text, in_english, in_many):
    assert (reasoner.can_judge(text), multilingual.can_judge(text)) == (in_english, in_many)


@pytest.mark.parametrize(
    ("introduction", "name", "health", "home", "move"),
    [
        (
            "제 이름은 한소희입니다",
            "한소희",
            "저는 천식이 있어요",
            "저는 서울에 살아요",
            "부산으로 이사했어요",
        ),
        ("我叫李明", "李明", "我对虾过敏", "我住在北京", "我搬到上海了"),
        ("Me llamo Elena", "Elena", "Tengo asma", "Vivo en Madrid", "Me he mudado a Granada"),
    ],
)
def test_other_languages(multilingual, introduction, name, health, home, move):
    assert multilingual.disclosure(introduction, "me").name == name
    assert multilingual.disclosure(health, "me").private
    assert not multilingual.disclosure(home, "me").private
    assert relation(multilingual, home, move) is Relation.REPLACES


def test_a_model_without_weights_is_refused():
    with pytest.raises(ModelError, match="no weights"):
        LocalReasoner(Embedder("someone/another-model"))


PIECES = ["I", "she", "and", "um", "[me]", "love", "Ana", ".", '"', "\n", "我", "\u200b", "x" * 500]


@settings(max_examples=40)
@given(st.text(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join))
def test_any_text_can_be_read(reasoner, text):
    reasoner.can_judge(text)
    for claim in claims(reasoner, text):
        assert all(0 <= each.start < each.end <= len(text) for each in claim.sources)
