"""What people say about a password, as opposed to what they choose as one."""

from lapel.privacy.secrets.phrases import Phrases, word_set

WORDS = word_set("""
    weak strong long short easy hard simple complicated complex secure insecure safe unsafe
    wrong right correct incorrect invalid valid old new same different similar identical good
    bad fine great terrible awful horrible stupid dumb silly ridiculous annoying impossible
    difficult tricky obvious secret private confidential personal public blank empty optional
    mandatory necessary important case sensitive unique random weird strange funny crazy insane
    lame useless rubbish nonsense gibberish pretty super way far kind sort bit lot totally due
    temporary default unknown better worse best worst longer shorter stronger weaker easier
    harder nice cool perfect awesome written hidden gone lost forgotten stolen broken taken
    given sent set reset kept known shown stuck left put made told said says say ask check look
    see try tell give send get go going know think guess forget forgot need needs want keep
    change find help hang hold come use work works idea clue question second sec moment minute
    dunno sure hello hi hey bye cheers morning sounds characters character letters letter digits
    digit numbers number symbols words word least minimum name birthday anniversary date plain
    visible available free ready down slow fast dead open upstairs downstairs online offline
    last first later problem issue mess pain nightmare joke thing stuff one ones somewhere beats
    depends looks seems rock spotty flaky patchy unreliable ancient overdue outdated obsolete
    pathetic basic clever smart brilliant solid decent tough robust tiny huge enormous massive
    lengthy cryptic bizarre odd absurd hilarious embarrassing rude awkward common popular
    standard generic normal typical classic current previous original permanent automatic
    dynamic static essential compulsory mine ours unreadable legible illegible clear unclear
    fresh stale toast history trash junk crap shit horrid burnt drawn knows thinks wants asks
    tells keeps changes took wrote knew thought went came gets goes means contains includes
    starts ends expires sucks fails guys dude man mate honey buddy babe mum mom dad ugh oops wow
    policy rules customers guests members reception whoa yikes
    damn bummer gosh god absolutely certainly exactly indeed follow listen read show
    scan grab dial call text luck staff password passwords passphrase wifi login guessable memorable
    unbreakable active inactive true false null none string str required critical crucial key
    knowledge information info news practice security material
    vital garbage débil fuerte segura incorrecta correcta fácil difícil larga corta misma igual
    secreta faible fort facile difficile court faux écrit même expiré schwach stark falsch
    richtig sicher einfach lang kurz abgelaufen geheim gleich obligatoria obligatorio necesaria
    nueva vieja otra mala buena complicada sencilla privada escrita caducada diferente inválida
    válida importante bastante ya siempre nada obligatoire nécessaire nouveau ancien bon mauvais
    compliqué invalide différent sécurisé noté toujours assez vraiment déjà encore leider noch
    schon immer wieder ziemlich echt neu alt weg geändert ungültig unsicher kompliziert
    gespeichert erforderlich wichtig schwer anders dasselbe gut schlecht obbligatoria scritta
    stessa lunga sicura obrigatória mesma forte curta verplicht hetzelfde debole sbagliata
    scaduta fraca errada zwak fout verlopen слабый неверный простой сложный
""")

ENDINGS = ("ed", "ing", "ly", "able", "ible", "ous", "ive", "less")

ALSO_IN_PASSWORDS = word_set("""
    correct super open hello secret private good great cool nice perfect awesome crazy funny silly
    password rock morning fast slow new old safe strong lost hidden broken free long easy simple
""")
"""Remarks that also open passwords, when other words follow: "open sesame"."""

NOUNS_ALL_THE_SAME = word_set("""
    spring string viking lightning pudding darling duckling dumpling sterling wedding stuffing
    jelly belly molly holly dolly sally kelly billy lilly polly family butterfly dragonfly
    firefly italy emily hundred speed seaweed birdseed alfred sacred olive table cable bible
    sting swing vegetable turntable
""")
"""These end like remarks, and are not."""

OPENERS = word_set("""
    on in at under inside behind somewhere written printed stored saved not too so very really
    something just also always never way what whatever
""")
"""After "the password is", these open a remark about it."""

SPELLING_HINTS = Phrases("""
    all lowercase, all lower case, all lower, all caps, all uppercase, all upper case, all capitals
    all one word, one word, no spaces, no space, no caps, no capitals, without spaces, all together
    with a capital, with capital, with an exclamation, with spaces, with dashes, with hyphens
    lowercase, lower case, in lowercase, in caps, in capitals, all small, case sensitive, unquote
    todo junto, sin espacios, en minúsculas, tout attaché, sans espace, en minuscules, alles klein
    zusammengeschrieben, kleingeschrieben
""")

EAST_ASIAN = word_set("""
    不 没 太 很 什么 什麼 多少 几 啥 哪 吗 呢 错 对 忘 的 在 生日 秘密 一样 必须 必填 需要 默认
    这 那 位 뭐 무엇 몇 비밀 생일 그대로 필수 어디 자리 번호 동일 그거 이거 아니 문제 何 必要
    必須 同じ 簡単 誕生日 大切 大事 無効 不要 ない 桁
""")
"""Parts of a remark or a question in scripts that do not mark where words end."""

APPENDING = Phrases("""
    followed by, followed by a, followed by the number, and then, then, then the number, with a
    with the number, and the number, plus, then a, then an, and a, and an, and then a, and then an
""")

ON_SIGNS = word_set("ask see none no not please available")
"""A sign's "Password:" may be followed by these, to say that it is not given."""
