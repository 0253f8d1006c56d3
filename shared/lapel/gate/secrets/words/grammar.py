"""The small words that join a cue to its value, and that a value is not made of."""

from lapel.gate.secrets.phrases import Phrases, word_set

_COPULAS = """
    is, 's, was, are, were, be, being, been, equals, reads, says, said, remains, stays, becomes
    es, era, sería, est, c'est, était, ist, lautet, war, è, é, это, будет, jest, är, adalah, là, है
    هي, هو, 是, 为, 為, 就是, 改成, 改为, 设成, 는, 은, 가, 이, は, が"""
COPULAS = Phrases(_COPULAS)

_FILLERS = """
    um, uh, er, erm, uhm, ah, eh, hmm, mm, oh, like, well, okay, ok, so, yeah, yes, yep, sure, just
    actually, basically, literally, simply, still, now, currently, probably, maybe, definitely
    honestly, obviously, i think, i believe, i guess, you know, let me see, let me think, let's see
    hang on, hold on, wait, sorry, i mean, again, by the way, btw, as always, ready, alright, please
    äh, ähm, also, ja, euh, alors, oui, pues, bueno, sí, ahora, jetzt, maintenant, ну, да, 那个, 嗯
    음, 어, 네, 응, えっと"""
FILLERS = Phrases(_FILLERS)

POINTERS = word_set("""
    it that this one ones mine yours hers his ours theirs they which new old other spare rest
    number numbers digits code here there that'll it'll that'd it'd
""")
"""Subjects that stand for something named before: "the new one is 4821"."""

LEAD_INS = Phrases(f"""{_COPULAS}, {_FILLERS}
    it, that, this, they, they're, it'll, that'll, that'd, should, would, will, must, might, try, use
    type, type in, enter, put in, punch in, here, here you go, the word, the words, the phrase
    set to, changed to, as follows, spelled, spelt, all lowercase, all lower case, all caps
    all one word, one word, no spaces, lowercase, lower case, quote, going to, gonna, c, das
""")
"""What may stand between the start of an answer and the value."""

CORRECTIONS = Phrases("""
    no, nope, not, or, rather, sorry, wait, i mean, i meant, make that, scratch that, actually
    correction, instead of, repeat, again, then, and then, followed by, nein, non, perdón, 不对, 아니
""")

CHANGING = Phrases("""
    change, changed, changing, set, reset, update, updated, switched, made, make, making, chose
    picked, cambié, cambiado, changé, geändert
""")

NAMING = Phrases("""
    that's, that is, that was, that'll be, that would be, it's, this is, which is, is, was, 's, as
    for, to, are, those are, will, opens, unlocks, gets you, should, works, at, on, into, es, est
    c'est, ist, è, é, это, 是, 就是, 가, 이, が, は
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

DETERMINERS = word_set("the a an my your his her our their this that its new")

ASKING = Phrases("""
    what, what's, whats, which, tell me, give me, remind me, remember, read me, read out, send me
    text me, need your, need the, have your, have the, get your, get the, take your, you know, you have, you got
    anyone know, confirm, please, how do, how can, enter your, here's, here is, here comes, write
    cuál, dime, dame, quel, quelle, quoi, wie, qual, wat, какой, скажи, 多少, 什么, 什麼, 뭐, 몇
    어떻게, 알려, 何, 教えて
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
    yeah yep yes yesterday yet you you'd you'll you're you've your yours yourself actually basically
    like sorry wait alright btw lol haha remember plus

    el la los las un una mi tu su muy demasiado en de del que y pero con sin para por está todo
    le les une mon ma ton ta son trop très sur dans du et mais pas avec sans pour tout
    der die das dem den ein eine mein meine dein zu sehr auf im am und aber nicht mit ohne für alles
    il lo troppo molto sul nel non o os um uma meu minha muito não na het een te niet op
    не на в и но слишком очень у мой
""")

TALK = word_set("""
    weak strong long short easy hard simple complicated complex secure insecure safe unsafe wrong
    right correct incorrect invalid valid old new same different similar identical good bad fine
    great terrible awful horrible stupid dumb silly ridiculous annoying impossible difficult tricky
    obvious secret private confidential personal public blank empty optional mandatory necessary
    important case sensitive unique random weird strange funny crazy insane lame useless rubbish
    nonsense gibberish pretty super way far kind sort bit lot totally due temporary default unknown
    better worse best worst longer shorter stronger weaker easier harder nice cool perfect awesome
    written hidden gone lost forgotten stolen broken taken given sent set reset kept known shown
    stuck left put made told said says say ask check look see try tell give send get go going know
    think guess forget forgot need needs want keep change find help hang hold come use work works
    idea clue question second sec moment minute dunno sure hello hi hey bye cheers morning sounds
    characters character letters letter digits digit numbers number symbols words word least minimum
    name birthday anniversary date plain visible available free ready down slow fast dead open
    upstairs downstairs online offline last first later problem issue mess pain nightmare joke
    thing stuff one ones somewhere beats depends looks seems rock spotty flaky patchy unreliable
    luck password passwords passphrase wifi login guessable memorable unbreakable active inactive
    true false null none string str required text critical essential crucial key vital garbage
    débil fuerte segura incorrecta correcta fácil difícil larga corta misma igual secreta
    faible fort incorrect facile difficile court faux écrit même expiré
    schwach stark falsch richtig sicher einfach lang kurz abgelaufen geheim gleich
    debole sbagliata scaduta fraca errada zwak fout verlopen слабый неверный простой сложный
""")
"""What people say about a password, as opposed to what they choose as one."""

SPELLING_HINTS = Phrases("""
    all lowercase, all lower case, all lower, all caps, all uppercase, all upper case, all capitals
    all one word, one word, no spaces, no space, no caps, no capitals, without spaces, all together
    with a capital, with capital, with an exclamation, with spaces, with dashes, with hyphens
    lowercase, lower case, in lowercase, in caps, in capitals, all small, case sensitive, unquote
    todo junto, sin espacios, en minúsculas, tout attaché, sans espace, en minuscules, alles klein
    zusammengeschrieben, kleingeschrieben
""")

TALK_IN_PASSWORDS = word_set("""
    correct super open hello secret private good great cool nice perfect awesome crazy funny silly
    password rock morning fast slow new old safe strong lost hidden broken free long easy simple
""")
"""Talk that also opens passwords, when other words follow: "open sesame"."""

NOUNS_ALL_THE_SAME = word_set("""
    spring string viking lightning pudding darling duckling dumpling sterling wedding stuffing
    jelly belly molly holly dolly sally kelly billy lilly polly family butterfly dragonfly firefly
    italy emily hundred speed seaweed birdseed alfred sacred
""")
"""These end like participles and adverbs, and are neither."""

WHEREABOUTS = word_set("""
    on in at under inside behind somewhere written printed stored saved not too so very really
    something just also always never way what whatever too
""")
"""After "the password is", these open a remark about it."""

HESITATIONS = word_set("um uh er erm uhm")

OWNERS = Phrases("""
    for, to, on, of, at, in, from, i, you, we, they, he, she, that, here, there, today, this, de, del
    du, para, pour, für, fürs, zum, vom, von, per, di, della, da, do, voor, van, от, для, на
""")
"""Opens what lies between a cue and its verb: "the password for the guest network is"."""

POINTING_BACK = Phrases("""
    that's, that is, that was, that'll, that would, that should, that opens, that unlocks, that gets
    this is, which is, it's the, it's my, those are, there's your, ese es, esa es, c'est, das ist
    das war, это, 这是, 那是, 就是, 그게, 이게, それが, これが
""")

GOING_ON = Phrases(f"""{_FILLERS}
    and, then, it's, it is, followed by, the rest is, next, finally, last, the last, four, three
    digits, are, is, ends in, ends with, ending in, dash, y, et, und, dann, luego, puis, 然后, 그리고
""")
"""What a speaker says on taking up a number again."""

TRAILING = Phrases(f"{_FILLERS}, and, then, dash, got that, right")
