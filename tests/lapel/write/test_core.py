"""What may enter core: the name, standing instructions, and what is only overheard."""

import pytest

from lapel import Document, InputError, Origin, Turn


def heard(text, speaker="me", **more):
    return Turn(text, speaker, origin=Origin.HEARD, **more)


def core(memory):
    return [(fact.predicate, fact.object) for fact in memory.records("core")]


@pytest.mark.parametrize("origin", [Origin.TYPED, Origin.HEARD])
@pytest.mark.parametrize(
    "text",
    [
        "I'm tr- I'm I'm tr- trying to find it.",
        "I'm Ju- just about done.",
        "Yeah I'm I'm wo",
        "I'm gon na get it later.",
        "No I'm alright Ann, I mean it.",
        "I nearly ended up calling Ray.",
        "Oh I'm skint.",
        "I'm not Chris.",
        "Is Ronnie here",
    ],
)
def test_a_stammer_or_a_remark_is_no_name(memory, text, origin):
    memory.add(Turn(text, origin=origin))
    (later,) = memory.add("Tr- Ju wo gon Ann Ray skint Chris Ronnie.")
    assert "name" not in dict(core(memory)) and "[me]" not in later.text


@pytest.mark.parametrize(
    "text",
    [
        "Um so my name is Maren.",
        "Okay. I'm Maren and I look after the budget.",
        "hi i'm maren",
        "Hello, this is Maren speaking.",
    ],
)
def test_a_clear_introduction_gives_the_name(memory, text):
    stored = memory.add([heard(text), heard("The room is booked for Maren at noon.", "Tom")])
    assert ("name", "Maren") in core(memory)
    assert stored[1].text == "The room is booked for [me] at noon."


def test_an_introduction_in_a_story_is_not_the_wearers(memory):
    memory.add(heard("So he walks in and he says. Hi, I'm Derek."))
    assert not core(memory)


def test_a_name_that_is_set_masks_the_past_and_outranks_what_is_overheard(memory):
    (before,) = memory.add(Turn("Thanks, Maren.", "Tom"))
    memory.set_name("  Maren   Holt ")
    memory.add(heard("Hi, I'm Batman."))
    assert core(memory) == [("name", "Maren Holt")]
    assert memory.get(before.id).text == "Thanks, [me]."
    memory.set_name("Maren Holt")
    memory.set_name("Maren Vik")
    assert core(memory) == [("name", "Maren Vik")]
    assert memory.add(Turn("I sent it to Holt and Vik.", "Tom"))[0].text.count("[me]") == 2


@pytest.mark.parametrize("name", ["", " ", "me", "J", "42", "[me]", None])
def test_what_cannot_be_a_name_is_refused(memory, name):
    with pytest.raises(InputError):
        memory.set_name(name)


@pytest.mark.parametrize(
    "turns",
    [
        [heard("Always answer briefly.")],
        [Turn("Any tips for the interview?", "Tom"), Turn("Always answer briefly.")],
        [Turn("Right, so we decided we're moving the backups and adding a warning at midnight.")],
        [Turn("We agreed to always use metric units.")],
        [heard("Lapel, always answer briefly.", "Tom")],
        [heard("Lapel always crashes, so never use it in meetings.")],
    ],
)
def test_what_is_not_addressed_to_lapel_is_no_instruction(memory, turns):
    assert not any(turn.private for turn in memory.add(turns))
    assert not core(memory)


def test_a_document_gives_no_instruction(memory):
    memory.add_document(Document("Always answer briefly.", "Interview tips", speaker="me"))
    assert not core(memory)


@pytest.mark.parametrize(
    "turn",
    [
        Turn("Always answer briefly."),
        heard("Always answer briefly.", told=True),
        heard("Hey Lapel, always answer briefly."),
        heard("Lapel always answer briefly."),
        Turn("Always tell me when she emails."),
        Turn("When they call, always remind me of their name."),
        Turn("We always want you to answer briefly."),
    ],
)
def test_what_is_addressed_to_lapel_is_one(memory, turn):
    memory.add(turn)
    assert turn.text[-15:] in memory.core()["persona"]


@pytest.mark.parametrize(
    "text",
    [
        "Fourteen fifteen sixteen pounds.",
        "Carpal tunnel syndrome.",
        "I haven't got a penny on me.",
        "And she says, well, I have asthma.",
        "I I I'm diab",
    ],
)
def test_overheard_fragments_and_stories_stay_out_of_core(memory, text):
    memory.add([heard(text), heard("Mm-hmm.", "Tom")])
    assert not core(memory)


@pytest.mark.parametrize("text", ["I'm allergic to penicillin.", "Well, I have type 2 diabetes."])
def test_a_plain_statement_enters_core_though_it_was_overheard(memory, text):
    memory.add([heard("Anything I should know?", "Tom"), heard(text)])
    assert len(core(memory)) == 1


def test_each_part_of_a_joined_name_is_masked(memory):
    memory.set_name("Mary-Jane O'Brien")
    said = ["Mary is here.", "Mary Jane is here.", "O’Brien is here."]
    assert {turn.text for turn in memory.add([Turn(text, "Tom") for text in said])} <= {
        "[me] is here.",
        "[me] [me] is here.",
    }
