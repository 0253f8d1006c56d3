"""The words that addresses are made of."""

from lapel.privacy.secrets.phrases import Phrases, word_set

STREETS = word_set("""
    street st avenue ave road rd boulevard blvd lane ln terrace crescent parkway pkwy highway hwy
    mews gardens plaza esplanade promenade turnpike expressway causeway
""")
"""After a number and a name, these make an address."""

MAYBE_STREETS = word_set("""
    drive dr way court ct place pl close square sq circle cir row walk grove hill park green trail
    loop alley rise view parade quay wharf gate path pike crossing ridge heights vale broadway
    meadow meadows cove bend trace glen point landing commons estate cottages villas mount circuit
""")
"""Ordinary words too, so they need capitals, a flat, a postal code or talk of an address."""

ABBREVIATIONS = {
    "street": "st",
    "avenue": "ave",
    "road": "rd",
    "boulevard": "blvd",
    "lane": "ln",
    "drive": "dr",
    "court": "ct",
    "apartment": "apt",
}

STREETS_FIRST = Phrases("""
    rue, avenue, av, boulevard, bd, allée, impasse, chemin, quai, place, route de, cours, calle
    avenida, avda, paseo, plaza, carrera, camino, carretera, ronda, via, viale, piazza, corso
    vicolo, rua, travessa, praça, alameda, улица, улице, улицу, ул, проспект, проспекте
    переулок, бульвар, шоссе, ulica, ulicy, ul, jalan, jln, jl, lorong, đường
""")
"""These come before the street's name."""

ALSO_ENGLISH = word_set("avenue av boulevard place plaza via corso cours")

STREET_ENDINGS = Phrases("""
    *straße, *str, *weg, *gasse, *platz, *allee, *damm, *ufer, *straat, *laan, *gracht, *plein
    *kade, *gatan, *vägen, *veien, *gade, caddesi, sokak, sokağı
""")
"""Streets whose name and kind are one word, and whose house number follows."""

BARE_ENDINGS = word_set("""
    straße str weg gasse platz allee damm ufer straat laan gracht plein kade caddesi sokak sokağı
""")
"""As words of their own, these have the name before them."""

NUMBERED_STREETS = word_set("calle carrera avenida jalan jln")
"""In much of Latin America and Malaysia a street's name is a number."""

BEFORE_TOWNS = frozenset({"in", "à", "en", "em"})

SMALL_NAMES = word_set("the may will well back over el la los las")
"""Small words that are names when they have a capital."""

PARTICLES = word_set(
    "de del la le les du des los las l d di della dei da do dos das van der von y of"
)

FLATS = word_set("""
    apartment apt flat unit suite ste floor fl building bldg number no nr piso puerta planta número
    numéro appartement étage wohnung stock interno apto дом д квартира кв корпус
""")

DIRECTIONS = word_set(
    "north south east west n s e w ne nw se sw northeast northwest southeast southwest"
)

POST_BOXES = Phrases(
    "po box, p.o. box, post office box, postfach, apartado, boîte postale, postbus"
)

CUES = Phrases("""
    address, live, lives, living, lived, moved, moving, staying, reside, resides, send, ship, mail
    deliver, delivered, post, house, home, place is, we're at, i'm at, she's at, he's at, they're at
    pick me up, come to, come over, drop, dirección, vivo, vive, vivimos, adresse, habite, habitons
    anschrift, wohne, wohnt, wohnen, indirizzo, abito, endereço, morada, moro, adres, woon, адрес
    живу
""")

_ADDRESS = "address, dirección, adresse, anschrift, indirizzo, endereço, morada, adres, адрес"

ANNOUNCING = Phrases(f"""{_ADDRESS}
    live at, lives at, living at, lived at, wohne, wohnt, wohnen, wohne in, vivo en, vive en
    woon op
""")
"""What follows these is an address even with no word for a street in it."""

ASKING = Phrases(f"""{_ADDRESS}
    you live, she live, he live, they live, i send, i deliver, we send, we deliver, you staying
    地址, 住哪, 주소, 住所
""")


NOT_POSTAL = word_set("email mail ip mac web wallet memory server network website keynote")

NOT_NAMES = word_set("""
    lane way minute hour mile block blocks car cars wheel star point story storey bedroom hard test
    flash usb disk tennis basketball parking more different other
""")
"""A "two lane road" and a "ten minute drive" are not addresses."""
