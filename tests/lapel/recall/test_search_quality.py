"""Recall on one invented week, so that a change which harms search fails here."""

from datetime import UTC, datetime, timedelta

import pytest

from lapel import Memory, Turn

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
NOW = START + timedelta(days=7)
DAYS = [
    """Ines: How did the interview at the museum go?
    me: Badly, I forgot the curator's name.
    Ines: I finally sold my old motorbike.
    me: Who bought it?
    Ines: A dentist from Leeds.
    me: I signed up for a pottery class.""",
    """Rafa: I started learning the cello.
    me: What made you pick that?
    Rafa: My grandmother played in an orchestra.
    me: I had dumplings for lunch.
    Rafa: Our landlord is raising the rent again.
    me: The spare key is under the blue flowerpot.""",
    """Ines: I am learning to sail on the reservoir.
    me: Is it expensive?
    Ines: Forty pounds a lesson.
    me: I had a burrito for lunch.
    Ines: My daughter broke her wrist on the trampoline.
    me: The boiler shows error F28 again.""",
    """Rafa: We adopted a greyhound called Pixel.
    me: Where does she sleep?
    Rafa: In the laundry basket, mostly.
    me: I lent my tent to Oskar.
    Rafa: The quarterly report is due on the twentieth.
    me: I had lentil soup for lunch.""",
]
CHAIN = [
    "Foggy weather makes me take the tram.",
    "When I take the tram I solve crosswords.",
    "Solving crosswords reminds me of uncle Bert.",
    "Whenever I think of uncle Bert I buy liquorice.",
]
LIKES = ["I love jazz.", "I enjoy listening to techno.", "I really like opera."]
QUESTIONS = {
    "How was my museum interview?": "curator",
    "Who bought Ines's motorbike?": "dentist",
    "What is Rafa learning?": "cello",
    "What is Ines learning?": "sail",
    "Why did Rafa choose the cello?": "grandmother",
    "What did I eat last Tuesday?": "dumplings",
    "What did I have for lunch on 4 March?": "burrito",
    "How do I get in if I am locked out?": "spare key",
    "What do the sailing lessons cost?": "Forty",
    "Who got injured?": "wrist",
    "F28": "boiler",
    "What kind of dog does Rafa have?": "greyhound",
    "Where does Pixel sleep?": "laundry",
    "Who has my camping gear?": "Oskar",
    "ceramics course": "pottery",
}


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("week") / "home") as memory:
        for day, script in enumerate(DAYS):
            lines = (line.strip().split(": ") for line in script.splitlines())
            memory.add([Turn(text, who, START + timedelta(days=day)) for who, text in lines])
        for hour, text in enumerate(sorted(CHAIN + LIKES)):
            memory.add(Turn(text, at=START + timedelta(days=5, hours=hour)))
        yield memory


@pytest.mark.parametrize("thorough", [False, True])
def test_the_evidence_is_among_the_first_three_hits(week, thorough):
    missed = [
        question
        for question, word in QUESTIONS.items()
        if not any(word in hit.text for hit in week.search(question, 3, None, NOW, thorough))
    ]
    assert len(missed) <= 1, missed


def test_a_chain_of_facts_is_followed_and_further_when_thorough(week):
    question = "What does foggy weather lead to?"
    assert {hit.text for hit in week.search(question, 5)} >= set(CHAIN[:3])
    assert {hit.text for hit in week.search(question, 5, thorough=True)} >= set(CHAIN)


def test_coexisting_facts_are_all_returned(week):
    assert {hit.text for hit in week.search("What music do I like?", 3)} == set(LIKES)
