"""Which of two dictated facts hold afterwards."""

from datetime import UTC, datetime, timedelta

import pytest

from lapel import Turn

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)

# The last sentence retires the first.
CHANGES = [
    ("My favourite band is Low Tide.", "My current favourite band is Glass Owls."),
    ("My current favourite podcast is Deep Time.", "My favourite podcast is Odd Lots."),
    ("My favourite author is Ida Brandt.", "My latest favourite author is Jon Okri."),
    ("My favourite cafe is Bruno's.", "My favourite cafe at the moment is Kiosko."),
    ("My favourite song is Blue Moon.", "My present favourite song is Red Rain."),
    ("My favourite game is chess.", "Currently my favourite game is Catan."),
    ("My favourite singer is Ana Roig.", "Lately my favourite singer is Bo Lind."),
    ("My favourite colour is green.", "My new favourite colour is orange."),
    ("My dentist is Dr Rao.", "My current dentist is Dr Finch."),
    ("The rent is 900 pounds.", "The current rent is 950 pounds."),
    ("My favourite show is Fargo.", "For now my favourite show is Severance."),
    ("Marit Olsen lives in Tromso.", "Marit moved to Malmo."),
    ("Kwame lives in Accra.", "Kwame Boateng moved to Leeds."),
    ("Lucia Ferro works at Fiat.", "Lucia works at Pirelli now."),
    ("José Martínez lives in Madrid.", "Jose moved to Bilbao."),
    ("José lives in Madrid.", "Jose moved to Bilbao."),
    ("Hugo Brandt drives a Golf.", "Hugo drives a Tesla now."),
    ("Nadia Karim works at Shell.", "Nadia quit her job."),
    ("My friend Piet de Vries lives in Delft.", "Piet moved to Ghent."),
    ("My sister Ana lives in Porto.", "Ana moved to Braga."),
    ("My sister Ana lives in Porto.", "My sister moved to Braga."),
    ("My sister Ana lives in Porto.", "My little sister Ana moved to Braga."),
    ("My mum Rita lives in Hull.", "My mother Rita moved to York."),
    ("My colleague Raj lives in Pune.", "My coworker Raj moved to Delhi."),
    ("My girlfriend Eva works at Ikea.", "My wife Eva works at Volvo now."),
    ("Ottilie is learning Greek.", "Ottilie stopped learning Greek."),
    ("Bram plays the violin.", "Bram gave up the violin."),
    ("Ines is playing the harp.", "Ines stopped playing the harp."),
    ("I'm playing the flute.", "I quit playing the flute."),
    ("Femi is doing yoga.", "Femi has stopped doing yoga."),
    ("Kai started playing the banjo.", "Kai stopped playing the banjo."),
    ("Lotte is taking piano lessons.", "Lotte isn't taking piano lessons any more."),
    ("I took up rowing.", "I gave up rowing."),
    ("Noel is reading Ulysses.", "Noel stopped reading Ulysses."),
    ("Zara is coaching the juniors.", "Zara is no longer coaching the juniors."),
    ("The deposit is 500 pounds.", "The deposit is five thousand pounds."),
    ("The fee is two hundred euros.", "The fee is two hundred and fifty euros."),
    (
        "The rent is one thousand two hundred pounds.",
        "The rent is two thousand one hundred pounds.",
    ),
]
# Nothing is retired.
COMPATIBLE = [
    ("My sister Ana lives in Porto.", "My colleague Ana moved to Leeds."),
    ("My colleague Ana works at Bosch.", "My sister Ana works at Lidl now."),
    ("My cousin Theo drives a Golf.", "My boss Theo drives a Volvo now."),
    ("My neighbour Sam lives in Hove.", "My uncle Sam moved to Perth."),
    ("My aunt Vera works at the zoo.", "My dentist Vera quit her job."),
    ("My son Luca loves olives.", "My friend Luca hates olives."),
    ("My brother Finn lives in Cork.", "My nephew Finn moved to Derry."),
    ("My colleague Raj lives in Pune.", "My neighbour Raj moved to Delhi."),
    ("My sister Ana lives in Porto.", "My sister-in-law Ana moved to Leeds."),
    ("My colleague Ana lives in Hull.", "Ana is my sister.", "My sister moved to Leeds."),
    ("Ana is my colleague.", "Ana lives in Porto.", "My sister Ana moved to Leeds."),
    ("Tom and Ana live in Hull.", "Tom moved to Leeds."),
    ("Marit lives in Tromso.", "Marit Olsen lives in Tromso.", "Marit Berg moved to Malmo."),
    ("My all-time favourite band is Low Tide.", "My current favourite band is Glass Owls."),
    ("My least favourite band is Low Tide.", "My favourite band is Glass Owls."),
    ("My sister Mia lives in Oslo.", "Ben's sister Mia moved to Rome."),
    ("Ana is my sister.", "Ana lives in Porto.", "My colleague Ana moved to Leeds."),
    ("My sister Ana lives in Porto.", "Ana from work moved to Leeds."),
    ("My sister Ana lives in Porto.", "Ana, my colleague, moved to Leeds."),
    ("My sister Ana lives in Porto.", "My sister Bea moved to Leeds."),
    ("My sister Ana lives in Porto.", "My colleague Ana lives in Hull.", "Ana moved to Leeds."),
    ("My sister Ana lives in Porto.", "My colleague Ana lives in Porto."),
    ("Marit Olsen lives in Tromso.", "Marit Berg moved to Malmo."),
    ("Marit Olsen lives in Tromso.", "Marit Berg lives in Oslo.", "Marit moved to Malmo."),
    ("My sister Marit Olsen lives in Tromso.", "My colleague Marit moved to Malmo."),
    ("Marit Olsen lives in Tromso.", "Marit's brother moved to Malmo."),
    ("Marit's brother lives in Tromso.", "Marit moved to Malmo."),
    ("Marit Olsen lives in Tromso.", "Maritza moved to Malmo."),
    ("My favourite band is Low Tide.", "My former favourite band is Glass Owls."),
    ("My favourite band is Low Tide.", "My second favourite band is Glass Owls."),
    ("My favourite band is Low Tide.", "My current favourite film is Alien."),
    ("My favourite band is Low Tide.", "My least favourite band is Glass Owls."),
    ("Ines is playing the harp.", "Ines started playing the drums."),
    ("Ines is playing the harp.", "Ines stopped playing the drums."),
    ("I live in Dundee.", "Hana rang and she's like, so, I moved to Turin."),
    ("I drive a Fiat.", "I drive a Ferrari now. Only joking."),
]
SAME_AMOUNTS = [
    ("The fee is 250 euros.", "The fee is two hundred and fifty euros."),
    ("The rent is twelve hundred pounds.", "The rent is 1,200 pounds."),
    ("The rent is £1200.", "The rent is one thousand two hundred pounds."),
    ("The ticket costs a hundred dollars.", "The ticket costs $100."),
    ("The car costs 15,000 euros.", "The car costs fifteen thousand euros."),
    ("The sofa costs 2k.", "The sofa costs two thousand."),
    ("The house costs 1.5 million pounds.", "The house costs 1,500,000 pounds."),
    ("The fine is 125 pounds.", "The fine is a hundred and twenty-five pounds."),
    ("The bike costs 300 pounds.", "The bike costs three hundred quid."),
    ("The boiler costs 3000 pounds.", "The boiler costs three grand."),
    ("The pass costs 40.00 euros.", "The pass costs forty euros."),
    ("The house costs half a million euros.", "The house costs 500,000 euros."),
]


def say(memory, *texts):
    for day, text in enumerate(texts):
        memory.add(Turn(text, "me", MONDAY + timedelta(days=day)))
    return memory.records("semantic", outdated=True)


@pytest.mark.parametrize("texts", CHANGES, ids=" ".join)
def test_a_change_retires_the_first_fact(memory, texts):
    facts = say(memory, *texts)
    assert [each.at for each in facts if each.outdated] == [MONDAY]


@pytest.mark.parametrize("texts", COMPATIBLE, ids=" ".join)
def test_compatible_facts_retire_nothing(memory, texts):
    facts = say(memory, *texts)
    assert facts
    assert [each.text for each in facts if each.outdated] == []


@pytest.mark.parametrize("texts", SAME_AMOUNTS, ids=" ".join)
def test_an_amount_in_words_repeats_the_one_in_figures(memory, texts):
    (fact,) = say(memory, *texts)
    assert not fact.outdated
