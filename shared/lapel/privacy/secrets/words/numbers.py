"""Number words, and the names of letters and symbols."""

from lapel.privacy.secrets.phrases import Glossary, Phrases, word_set

VALUES = (*range(20), *range(20, 100, 10), 100, 1000)

# Each listing names the VALUES in order. A slash parts variants, and "-" stands for a number that
# the language builds from other words. Entries with "=" give their own value.
NUMBER_WORDS = {
    "en": """zero/oh/o/nought/naught one two three four five six seven eight nine/niner ten eleven
        twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty
        forty/fourty fifty sixty seventy eighty ninety hundred thousand""",
    "es": """cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce
        quince dieciséis diecisiete dieciocho diecinueve veinte/veinti treinta cuarenta cincuenta
        sesenta setenta ochenta noventa cien/ciento/cientos mil quinientos=500 setecientos=700
        novecientos=900""",
    "fr": """zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze
        seize - - - vingt/vingts trente quarante cinquante soixante septante huitante nonante
        cent/cents mille""",
    "de": """null eins/ein zwei/zwo drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn
        vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn zwanzig dreißig vierzig fünfzig
        sechzig siebzig achtzig neunzig hundert tausend""",
    "it": """zero uno due tre quattro cinque sei sette otto nove dieci undici dodici tredici
        quattordici quindici sedici diciassette diciotto diciannove venti/vent trenta/trent
        quaranta/quarant cinquanta/cinquant sessanta/sessant settanta/settant ottanta/ottant
        novanta/novant cento mille/mila""",
    "pt": """zero um dois/duas três quatro cinco seis/meia sete oito nove dez onze doze treze
        catorze/quatorze quinze dezesseis dezessete dezoito dezenove vinte trinta quarenta cinquenta
        sessenta setenta oitenta noventa cem/cento/centos mil duzentos=200 trezentos=300
        quinhentos=500""",
    "nl": """nul een twee drie vier vijf zes zeven acht negen tien elf twaalf dertien veertien
        vijftien zestien zeventien achttien negentien twintig dertig veertig vijftig zestig zeventig
        tachtig negentig honderd duizend""",
    "ru": """ноль/нуль один/одна два/две три четыре пять шесть семь восемь девять десять
        одиннадцать двенадцать тринадцать четырнадцать пятнадцать шестнадцать семнадцать
        восемнадцать девятнадцать двадцать тридцать сорок пятьдесят шестьдесят семьдесят
        восемьдесят девяносто сто/сот тысяча/тысячи/тысяч двести=200 триста=300 четыреста=400""",
    "pl": "zero jeden dwa trzy cztery pięć sześć siedem osiem dziewięć",
    "sv": "noll ett två tre fyra fem sex sju åtta nio",
    "tr": "sıfır bir iki üç dört beş altı yedi sekiz dokuz",
    "id": "nol/kosong satu dua tiga empat lima enam tujuh delapan sembilan",
    "vi": "không một hai ba bốn năm sáu bảy tám chín",
    "hi": "शून्य एक दो तीन चार पांच/पाँच छह/छः सात आठ नौ",
    "ar": "صفر واحد اثنان/اثنين ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة",
    "zh": "零/〇 一/幺 二/两/兩 三 四 五 六 七 八 九 十 百=100 千=1000",
    "ko": """공/영 일/하나 이/둘 삼/셋 사/넷 오/다섯 육/륙/여섯 칠/일곱 팔/여덟 구/아홉 십
        백=100 천=1000""",
    "ja": """ゼロ/ぜろ/れい/まる いち/イチ に/ニ さん/サン よん/ヨン ご/ゴ ろく/ロク
        なな/ナナ はち/ハチ きゅう/キュウ""",
}

AND = {"en": "and", "es": "y", "fr": "et", "de": "und", "nl": "en", "pt": "e"}
COMPOUNDING = ("de", "nl", "it", "es", "pt", "ru")
"""Languages that write some numbers as one word: "achtundvierzig", "veintiuno"."""
UNITS_FIRST = ("de", "nl")

REPEATS = {"double": 2, "triple": 3, "treble": 3, "quadruple": 4, "doble": 2, "doppel": 2}

SOUND_ALIKES = {
    "won": "1",
    "to": "2",
    "too": "2",
    "tree": "3",
    "free": "3",
    "for": "4",
    "fore": "4",
    "sex": "6",
    "ate": "8",
}
"""What speech recognition writes for a digit when it takes it for a word."""

KOREAN_COPULA_ENDINGS = word_set("야 에 고 다 라 니 었 요 지 죠 거 랑 래 네 잖 며 던")
"""After these syllables' 이, which is also "two", the number is over: 사팔이일이야."""

RADIO_ALPHABET = word_set("""
    alpha alfa bravo charlie delta echo foxtrot golf hotel india juliet juliett kilo lima mike
    november oscar papa quebec romeo sierra tango uniform victor whiskey whisky xray yankee zulu
    zed zee
""")

CASE_WORDS = Glossary(
    {
        "upper": "capital, uppercase, upper case, big, cap",
        "lower": "lowercase, lower case, small, little",
    }
)

SYMBOLS = Glossary(
    {
        "!": "exclamation mark, exclamation point, exclamation, bang",
        "?": "question mark",
        "@": "at sign, at symbol, arroba",
        "#": "hash, hashtag, hash sign, pound sign, number sign",
        "$": "dollar sign",
        "%": "percent sign",
        "&": "ampersand",
        "*": "asterisk",
        "_": "underscore, under score",
        "-": "dash, hyphen",
        ".": "dot, period, full stop",
        "/": "slash",
    }
)

BETWEEN_GROUPS = Phrases("""
    uh, um, er, erm, uhm, ah, eh, hmm, like, dash, hyphen, space, then, and then, followed by, dot
    left, right, star, hash, slash, äh, ähm, euh, guion, tiret, 다시, 에, 의, の, 杠
""")
"""What people say between the groups of one number."""

AMBIGUOUS = word_set("""
    once due un uno um ein een elf seize cent cents sept null sei vent trent venti mil mila meia
    dos tres acht neuf nove otto tien zes cem
""")
"""Alone, these are more often an ordinary word of some language than a number."""
