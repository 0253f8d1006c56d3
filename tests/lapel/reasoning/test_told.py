"""What the local reasoner makes of dictated sentences: whose words, to-dos and how-tos."""

from datetime import UTC, date, datetime

import pytest

from lapel.reasoning.interface import Scene
from lapel.reasoning.local import LocalReasoner
from lapel.reasoning.local.amounts import in_figures
from lapel.types.kinds import Episode, EventType, Kind
from lapel.types.records import Record

WEDNESDAY = datetime(2026, 3, 11, 10, tzinfo=UTC)
THURSDAY, FRIDAY = date(2026, 3, 12), date(2026, 3, 13)

RETOLD = [
    "Hana texted and she's like, I work at Bosch now.",
    "So Omar goes, I live in Quito now, can you believe it.",
    "Lena said, listen, I moved to Oslo and I work at a bakery.",
    "My neighbour was all, I drive a Porsche now.",
    "Then he says to me, you know what, I quit my job.",
    "Ravi wrote: I moved to Pune. I love it here.",
    "I moved to Cork, she said.",
    '"I live in Ghent. I work at a brewery," Bram told me.',
    "The postcard says, greetings, we moved to Malta.",
    "ines called and she was like oh my god i got a job at airbus",
    "Her exact words were, I hate olives.",
    "Dad turned round and said, right, I'm allergic to cats.",
    "Tariq was like, big news. I moved to Doha.",
    "Quoting Ben here: I hate cheese.",
    "Mona told me, quote, I work at Pixar.",
]
JOKES = [
    "Oh great, I just love waiting in the rain.",
    "Oh wonderful. I do love a cancelled train.",
    "I live in Buckingham Palace. Only joking.",
    "I drive a Ferrari now, just kidding!",
    "I moved to Mars. Haha, I'm kidding.",
    "I quit my job. Not really.",
    "I work at the White House now. I wish!",
    "I moved to Monaco. Yeah, right.",
    "i work at disney now jk",
    "We moved to Hawaii. April fools!",
    "I sold my car and I moved to Bali. That was a joke.",
    "I live in Paris now. No I don't, I'm pulling your leg.",
    "I'm allergic to Mondays. Kidding.",
    "I drive a Bentley. In my dreams.",
]
STORIES = [
    "Last night I had a dream. I live in Tokyo and I work at Sony.",
    "In my dream, I moved to Iceland.",
    "In the game I live in a castle.",
    "In the play, I work at a bank.",
    "Here's a joke. I work at a calendar factory.",
    "Once upon a time there was a fox. I live in the forest, said the fox.",
    "Let's pretend for a minute. I live in Rome and I drive a Fiat.",
    "Imagine this. I work at Google.",
    "The song goes, I live in Memphis.",
    "In my novel I drive a Cadillac.",
    "For example, say I live in Berlin.",
]
MEANT = [
    ("Oh great, olives. I just love olives.", "olives"),
    ("I moved to Lyon. No kidding.", "Lyon"),
    ("I moved to Lyon. I'm not joking.", "Lyon"),
    ("As Tom said, I was late. I live in Leeds.", "Leeds"),
    ("I told Petra, I am busy. I moved to Lyon.", "Lyon"),
    ("She asked where I live and I was like, I live in Leeds.", "Leeds"),
    ("Petra rang. I moved to Lyon.", "Lyon"),
    ("Tom said it would rain. I work at Siemens.", "Siemens"),
    ("Tom said hello, and I live in York.", "York"),
    ("The weather was like summer. I moved to Nice.", "Nice"),
    ("That said, I was full. I love olives.", "olives"),
    ("I live in Leeds. I drive a Ferrari. Just kidding.", "Leeds"),
    ("I work at NASA. Just kidding, I work at Fenwick Tools.", "Fenwick Tools"),
    ("I work at Siemens. The canteen is a joke.", "Siemens"),
    ("I live in Leeds. I wish it were warmer.", "Leeds"),
    ("I got my dream job, I work at Pixar.", "Pixar"),
    ("Mia said, I moved to Rome. Anyway, I work at Siemens.", "Siemens"),
    ("My doctor said so. I'm allergic to penicillin.", "penicillin"),
    ("Tom went, so I was alone. I moved to York.", "York"),
    ("Dad is all right, I moved to York.", "York"),
    ("Ben goes to Leeds a lot, I live in York.", "York"),
    ("I live in Hull. Not really a big place.", "Hull"),
    ("Mum said, be careful. I moved to Derby.", "Derby"),
]
DEEDS = [
    "I sent Kofi the contract.",
    "I've emailed Greta the photos.",
    "I already paid the plumber.",
    "I called the bank this morning.",
    "Sent Idris the slides.",
    "I gave Mum the keys back.",
    "We booked the hotel for Friday.",
    "I returned the ladder to Ben.",
    "I just texted Olu the address.",
    "Priya sent me the report.",
    "I have posted the parcel.",
    "I brought Sam the charger.",
    "Yesterday I sent Noor the invoice.",
    "This morning I emailed Ben the deck.",
    "Tom sent Noor the invoice.",
    "I did send Noor the form.",
    "I forwarded Yuki the tickets.",
]
NO_TO_DOS = [
    "Remind me, where did I park?",
    "Remind me what the capital of Peru is.",
    "That reminds me of Spain.",
    "You don't need to remind me to call Mum.",
    "My to-do list is far too long.",
    "I lost my shopping list.",
    "The shopping list is on the fridge.",
    "I had nothing to do: it rained all day.",
    "Don't remind me to go running.",
    "When they call, always remind me of their name.",
    "I'll buy you a yacht tomorrow. Just kidding.",
    "Rosa was like, I'll send you the deck by Friday.",
    "Shopping list:",
]
TO_DOS = [
    ("Remind me to water the ferns.", "water the ferns", None),
    ("remind me tomorrow to ring the vet", "ring the vet", THURSDAY),
    ("Can you remind me to renew the permit on Friday?", "renew the permit", FRIDAY),
    ("Lapel, remind me to buy salt and garlic.", "salt and garlic", None),
    ("Please remind me about the parking fine tomorrow.", "parking fine", THURSDAY),
    ("Remind me to bring the washing in if it rains.", "if it rains", None),
    ("Remind me to ask Tom whether he might come.", "whether he might come", None),
    ("todo: descale the kettle", "descale the kettle", None),
    ("TODO fix the gate by Friday", "fix the gate", FRIDAY),
    ("To-do: passport photos", "passport photos", None),
    ("To do: call the roofer, unless he calls first.", "unless he calls first", None),
    ("Note to self: cancel the trial tomorrow.", "cancel the trial", THURSDAY),
    ("Reminder: pay the window cleaner.", "pay the window cleaner", None),
    ("Don't let me forget to feed the cat.", "feed the cat", None),
    ("Add oil change to my to-do list.", "oil change", None),
    ("Shopping list: eggs, flour, salt and garlic.", "eggs, flour, salt and garlic", None),
    ("shopping list milk bread and two lemons", "milk bread and two lemons", None),
    ("Groceries: rice, beans", "rice, beans", None),
    ("Put batteries and tape on the shopping list.", "batteries and tape", None),
    ("Grocery list:\n- leeks\n- oat milk", "oat milk", None),
    ("Buy milk, eggs and bread.", "milk, eggs and bread", None),
    ("Shopping list. Eggs, milk and bread.", "Eggs, milk and bread", None),
    ("I forgot to send the invoice.", "invoice", None),
    ("To buy: light bulbs", "light bulbs", None),
    ("I promised to send Noor the invoice by Friday.", "invoice", FRIDAY),
    ("I told Ben I'd return the drill tomorrow.", "drill", THURSDAY),
    ("I need to send Noor the invoice.", "invoice", None),
    ("I've got to call the bank tomorrow.", "bank", THURSDAY),
    ("I sent the draft and I'll send the rest on Friday.", "the rest", FRIDAY),
    ("Send Noor the invoice by Friday.", "invoice", FRIDAY),
]
HOW_TOS = [
    (
        "To make the dressing, first crush the salt and garlic in a mortar, then add the oil.",
        "salt and garlic in a mortar",
    ),
    (
        "Here's how to make soup. Fry the onions and celery for five minutes. Then add stock.",
        "onions and celery for five minutes",
    ),
    (
        "To make pancakes, whisk the flour, milk and eggs in a bowl, then fry them.",
        "flour, milk and eggs in a bowl",
    ),
    (
        "To season the fish, rub it with salt and pepper on both sides, then grill it.",
        "salt and pepper on both sides",
    ),
    (
        "How to bake scones: first rub the butter and sugar until crumbly, then add the milk.",
        "butter and sugar until crumbly",
    ),
    (
        "To fix the shelf, first put the screws and washers in the holes, then tighten them.",
        "screws and washers in the holes",
    ),
    (
        "To reset the router, hold the button for ten, no sorry, fifteen seconds, then let go.",
        "fifteen seconds",
    ),
    (
        "To make rice, first add two cups of water, I mean three cups, then boil it.",
        "three cups",
    ),
    (
        "Here's how to bake it. Heat the oven to 180. No wait, 200. Then put the tray in.",
        "200",
    ),
    (
        "To open the safe, first turn the dial left, sorry, right, then pull the handle.",
        "right",
    ),
    (
        "To brew tea, first boil the water. Then steep it for three minutes. Actually, make that "
        "five. Then add milk.",
        "five",
    ),
    (
        "To restart the boiler, first press reset. If the light is red, wait a minute. Then turn "
        "the dial.",
        "If the light is red, wait a minute",
    ),
    (
        "To wash wool, first pick the cold cycle, then add softener, but only if it is scratchy.",
        "only if it is scratchy",
    ),
    (
        "Here's how to water the orchid. First check the soil. If it's dry, soak the pot, and "
        "drain it well. Then put it back.",
        "If it's dry, soak the pot",
    ),
    (
        "To back up the laptop, first plug in the drive. Then click start, unless the battery is "
        "low.",
        "unless the battery is low",
    ),
    (
        "To make dough, first mix the flour with water. If it is still too sticky after ten "
        "minutes of kneading, add some flour. Then let it rest.",
        "ten minutes of kneading, add some flour",
    ),
    (
        "To make custard, first warm the milk. Don't let it boil. Then whisk in the eggs.",
        "Don't let it boil",
    ),
]
STEP_COUNTS = [
    ("If the printer jams, open the tray, pull the paper out and close the lid.", 3),
    ("To print, first press the green button, not the red one, then take the page.", 2),
    ("To make tea, boil the water and pour it on the leaves.", 2),
    ("To clean the filter, open the lid, rinse the mesh and put it back.", 3),
    ("To make toast, first slice the bread, then toast it, then butter it.", 3),
    ("To reset it, unplug the cable and wait for a minute, then plug it in.", 3),
]


@pytest.fixture(scope="module")
def read(embedder):
    reasoner = LocalReasoner(embedder)

    def read(*texts, speaker="me"):
        fields = Episode(EventType.UTTERANCE)
        turns = [
            Record(kind=Kind.EPISODIC, text=text, speaker=speaker, at=WEDNESDAY, fields=fields)
            for text in texts
        ]
        return reasoner.read(Scene(turns))

    return read


def about_me(reading):
    """The values of the wearer's facts, apart from what they did: they may have had a dream."""
    facts = (claim.fact for claim in reading.claims)
    return [each.object for each in facts if each.subject == "me" and each.predicate != "did"]


@pytest.mark.parametrize("text", [*RETOLD, *JOKES, *STORIES])
def test_retold_speech_jokes_and_stories_say_nothing_about_the_wearer(read, text):
    assert about_me(read(text)) == []


@pytest.mark.parametrize(("text", "value"), MEANT)
def test_the_wearers_own_words_beside_them_still_count(read, text, value):
    assert any(value in each for each in about_me(read(text)))


@pytest.mark.parametrize("text", [*DEEDS, *NO_TO_DOS])
def test_what_is_no_to_do(read, text):
    assert not read(text).commitments


@pytest.mark.parametrize(("text", "words", "due"), TO_DOS)
def test_a_to_do_is_kept_whole(read, text, words, due):
    reading = read(text)
    (to_do,) = reading.commitments
    assert words in to_do.text
    assert (to_do.owner, to_do.due) == ("me", due)
    assert not reading.how_tos


def test_a_joke_may_be_taken_back_in_the_next_turn(read):
    assert about_me(read("I work at NASA now.", "Only kidding!")) == []
    assert about_me(read("I work at NASA now.", "Not really.")) == ["NASA"]


def test_each_line_of_a_to_do_list_is_one(read):
    reading = read("Todo:\n- call Mum\n- book the dentist by Friday\n\nI live in Hull.")
    to_dos = [(each.text, each.due) for each in reading.commitments]
    assert to_dos == [("call Mum", None), ("book the dentist by Friday", FRIDAY)]
    assert about_me(reading) == ["Hull"]


def test_the_items_of_a_list_are_no_facts(read):
    assert not read("Grocery list:\n- leeks\n- oat milk").claims


def test_a_reminder_ends_where_another_matter_begins(read):
    reading = read("remind me to call mum and i parked on level two")
    assert [each.text for each in reading.commitments] == ["remind me to call mum"]
    assert [each.text for each in reading.claims] == ["i parked on level two"]


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("two thousand and twenty-six", "2026"),
        ("one million two hundred thousand", "1200000"),
        ("between two hundred and three hundred", "between 200 and 300"),
        ("five thousand and twenty-five thousand", "5000 and 25000"),
        ("two grand pianos", "two grand pianos"),
        ("hundreds of keys, 5 km", "hundreds of keys, 5 km"),
    ],
)
def test_amounts(text, figures):
    assert in_figures(text) == figures


@pytest.mark.parametrize(("text", "words"), HOW_TOS)
def test_a_step_keeps_its_lists_conditions_and_corrections(read, text, words):
    (how_to,) = read(text).how_tos
    assert any(words in step for step in how_to.procedure.steps)


@pytest.mark.parametrize(("text", "count"), STEP_COUNTS)
def test_steps_that_run_together_are_parted(read, text, count):
    (how_to,) = read(text).how_tos
    assert len(how_to.procedure.steps) == count
