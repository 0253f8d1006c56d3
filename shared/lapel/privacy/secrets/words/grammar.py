"""The small words that join a cue to its value, and that a value is not made of."""

from lapel.privacy.secrets.phrases import Phrases, word_set

_COPULAS = """
    is, 's, was, are, were, be, being, been, equals, reads, says, said, remains, stays, becomes
    es, era, sería, est, c'est, était, ist, lautet, war, è, é, это, будет, jest, är, adalah, là
    है, هي, هو, 是, 为, 為, 就是, 改成, 改为, 设成, 는, 은, 가, 이, は, が"""
COPULAS = Phrases(_COPULAS)

_FILLERS = """
    um, uh, er, erm, uhm, ah, eh, hmm, mm, oh, like, well, okay, ok, so, yeah, yes, yep, sure
    just, actually, basically, literally, simply, still, now, currently, probably, maybe
    definitely, honestly, obviously, i think, i believe, i guess, you know, let me see
    let me think, let's see, hang on, hold on, wait, sorry, i mean, again, by the way, btw
    as always, ready, alright, please, äh, ähm, also, ja, euh, alors, oui, pues, bueno, sí
    ahora, jetzt, maintenant, ну, да, 那个, 嗯, 음, 어, 네, 응, えっと"""
FILLERS = Phrases(_FILLERS)

POINTERS = word_set("""
    it that this one ones mine yours hers his ours theirs they which new old other spare rest
    number numbers digits code here there that'll it'll that'd it'd
""")
"""Subjects that stand for something named before: "the new one is 4821"."""

LEAD_INS = Phrases(f"""{_COPULAS}, {_FILLERS}
    it, that, this, they, they're, it'll, that'll, that'd, should, would, will, must, might, try
    use, type, type in, enter, put in, punch in, here, here you go, the word, the words
    the phrase, set to, changed to, used to, as follows, spelled, spelt, all lowercase
    all lower case, all caps, all one word, one word, no spaces, lowercase, lower case, quote
    going to, gonna, c, das
""")
"""What may stand between the start of an answer and the value."""

CORRECTIONS = Phrases("""
    no, nope, not, or, rather, sorry, wait, i mean, i meant, make that, scratch that, actually
    but now, and now, correction, instead of, repeat, again, nein, non, perdón, 不对, 아니
""")

CHANGING = Phrases("""
    change, changed, changing, set, reset, update, updated, switched, made, make, making, chose
    picked, cambié, cambiado, changé, geändert
""")

NAMING = Phrases("""
    that's, that is, that was, that'll be, that would be, it's, this is, which is, is, was, 's, as
    for, to, are, those are, will, opens, unlocks, gets you, should, works, at, on, into, es, est
    c'est, das ist, ist, è, é, это, 是, 就是, 这是, 那是, 这就是, 그게, 이게, 가, 이, が, は
""")
"""What leads from a value to a cue that follows it."""

CLAUSE_OPENERS = word_set("""
    and but because cause when while if though although until since unless whereas so
    y pero et mais und aber ma а но и
""")

PREPOSITIONS = word_set("""
    for to on of at in into from with de del du des para pour für zum zur vom von per di da do
    voor van от для на do
""")

TELLERS = word_set("i we he she they you my his her our their a an")
"""With one of these, a short line tells of a secret and does not ask for it."""

DETERMINERS = word_set("the my your his her our their")

ASKING = Phrases("""
    what, whats, which, tell you, give you, can i get, can i have, could i, got the, know the
    tell me, give me, remind me, remember, read me, read out, send me, text me, need your
    need the, have your, have the, get your, get the, take your, you know, you have, you got
    anyone know, confirm, please, how do, how can, enter your, here's, here is, here comes
    write, cuál, dime, dame, quel, quelle, quoi, wie, qual, wat, какой, скажи, 多少, 什么, 什麼
    뭐, 몇, 어떻게, 알려, 何, 教えて
""")

FUNCTION_WORDS = word_set("""
    a about above across after again against ago ain't all almost along already also although always
    am an and another any anybody anymore anyone anything anyway anyways anywhere are aren't around
    as at away back be because been before behind being below beside besides between both but by
    can can't cannot cause could couldn't did didn't do does doesn't doing don't done dont down
    during each either else enough even ever every everybody everyone everything everywhere except
    few for from gonna got gotta had hadn't has hasn't have haven't having he he'd he'll her here
    hers him his how however i i'd i'll i'm i've if im in inside instead into is isn't it it'll its
    just kinda least less let many may maybe me might mine more most much must my myself near
    neither never next no nobody none nope nor not nothing now nowhere of off often oh ok okay on
    once only onto or other otherwise our ours out outside over per please quite rather really 's
    she she'd she'll should shouldn't since so some somebody somehow someone something sometimes
    somewhere soon still such than thank thanks that that'll thats the their theirs them then there
    these they they'll they're they've this those though through till to today together tomorrow
    tonight too um uh er erm hmm huh under underneath unless until up upon us usually very via was
    wasn't we we'd we'll we're we've well were weren't what whatever when whenever where whether
    which whichever while who whoever whom whose why will with within without won't would wouldn't
    yeah yep yes yesterday yet you you'd you'll you're you've your yours actually basically
    like sorry wait alright btw lol haha remember plus

    el la los las un una mi tu su muy demasiado en de del que y pero con sin para por está todo
    le les une mon ma ton ta son trop très sur dans du et mais pas avec sans pour tout
    der die das dem den ein eine mein meine dein zu sehr auf im am und aber nicht mit ohne für alles
    il lo troppo molto sul nel non o os um uma meu minha muito não na het een te niet op
    не на в и но слишком очень у мой от для
""")

HESITATIONS = word_set("um uh er erm uhm")

OWNERS = Phrases("""
    if, for, to, on, of, at, in, from, i, you, we, they, he, she, that, here, there, today, this
    de, del, du, para, pour, für, fürs, zum, vom, von, per, di, della, da, do, voor, van, от
    для, на
""")
"""Opens what lies between a cue and its verb: "the password for the guest network is"."""

POINTING_BACK = Phrases("""
    that's, that is, that was, that'll, that would, that should, that opens, that unlocks, that gets
    this is, which is, it's the, it's my, those are, there's your, ese es, esa es, c'est, das ist
    das war, это, 这是, 那是, 就是, 그게, 이게, それが, これが
""")

GOING_ON = Phrases(f"""{_FILLERS}
    and, then, it's, it is, followed by, the rest is, next, finally, last, the last, four, three
    digits, are, is, ends in, ends with, ending in, dash, y, et, und, dann, luego, puis, 然后
    그리고
""")
"""What a speaker says on taking up a number again."""

BEGINNING = Phrases("starts with, begins with, starts, begins, starting with, beginning with")

TRAILING = Phrases(f"{_FILLERS}, and, then, dash, got that, right")

DEGREES = word_set("pretty super way far kind sort bit lot dead real fairly totally plain")
"""These grade a remark, so the word after them is one too."""

OFFERING = Phrases(
    "it's, it is, it was, its, one is, one's, it should be, it'll be, that'd be, try"
)
"""These hand over a value whose cue came earlier."""

INSIDE_PHRASES = word_set("""
    the a an of in on at to and my me i let is are over under up with has have you from
""")
"""Small words that a password of several words may hold."""

INSIDE_DICTATION = word_set("at and then for to plus")

OBJECTS = word_set("me him her us them you another some the a got have had")
"""A number after these is an amount: "they quoted me 1275"."""

BEFORE_NAMES = word_set("in on at into from via using the a an my your")
"""After these, something like "1Password" is a product and not a password."""

TELLING = Phrases("""
    told, gave, give, giving, sent, here's, here is, use, remember, note, wrote down
""")
