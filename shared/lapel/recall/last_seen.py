"""Finds the latest sighting that shows a thing: by its picture, or else by its labels."""

from lapel.models.siglip_labels import IN_VIEW, prompt
from lapel.pictures import labels_in
from lapel.reasoning.local.terms import terms
from lapel.recall.album import Album
from lapel.recall.ranking import Signal
from lapel.recall.view import View
from lapel.records import Hit, Reason

CLEARLY = 3.5
_LABELLED = 500  # the latest records with the thing's name, among which its label is sought


def last_seen(view: View, album: Album, thing: str) -> list[Hit]:
    """The latest; and if that one is in doubt, also the latest that shows it `CLEARLY`."""
    if not view.allowed.any():
        return []
    matches = album.showing(prompt(thing), view.allowed)
    shown = matches.scores >= IN_VIEW
    found = dict.fromkeys(_labelled(view, thing), IN_VIEW)
    found |= zip(matches.numbers[shown].tolist(), matches.scores[shown].tolist(), strict=True)
    times = view.catalogue.traits["at"]
    ordered = sorted(found, key=lambda n: (times[n], n), reverse=True)
    clear = [n for n in ordered if found[n] >= CLEARLY]
    records = reversed(view.load([*{*ordered[:1], *clear[:1]}]).items())
    return [Hit.of(record, found[n], (Reason(Signal.PICTURE, found[n]),)) for n, record in records]


def _labelled(view: View, thing: str) -> list[int]:
    """A replica has nothing else to go by."""
    allowed = view.allowed.nonzero()[0]
    holders = view.among(view.store.words.holders([thing], int(allowed.max()) + 1, _LABELLED))
    wanted, texts = terms(thing), view.store.texts(holders.tolist())
    return [n for n, text in texts.items() if wanted in map(terms, labels_in(text))]
