"""One line, one secret: its span, its label and what the vault would keep."""

import pytest

from lapel.privacy.secrets import LANGUAGES, Label
from lapel.types.inputs import Origin
from lapel.types.kinds import Sensitivity
from tests.lapel.privacy.secrets.marked import assert_marked

TYPED = [
    ("The door code is «4821».", Label.DOOR_CODE, "4821"),
    ("my pin is «double seven oh two» don't tell", Label.PIN, "7702"),
    ("the code for the gate um I think it's «forty eight twenty one»", Label.DOOR_CODE, "4821"),
    ("I picked «eight thousand and twelve» as my PIN.", Label.PIN, "8012"),
    ("to get into the garage punch in «9153#» and wait", Label.DOOR_CODE, "9153#"),
    ("the combination for the bike lock is «three six two nine»", Label.LOCK_CODE, "3629"),
    ("The safe combination is «36-24-8».", Label.SAFE_CODE, "36-24-8"),
    ("if the alarm goes off just key in «two two six seven»", Label.ALARM_CODE, "2267"),
    ("«6619», that's my PIN", Label.PIN, "6619"),
    ("my pin is «1984»", Label.PIN, "1984"),
    ("the code for room 402 is «7731»", Label.CODE, "7731"),
    ("the door code is «4821» and the rent is 1275", Label.DOOR_CODE, "4821"),
    ("the door code is «4821», 5 minutes from here", Label.DOOR_CODE, "4821"),
    ("«492817» is your verification code", Label.ONE_TIME_CODE, "492817"),
    ("Card: «4111-1111-1111-1111» exp 12/27", Label.CARD_NUMBER, "4111-1111-1111-1111"),
    ("the three digits on the back are «eight oh two»", Label.CARD_SECURITY_CODE, "802"),
    ("pay «GB29 NWBK 6016 1331 9268 19»", Label.BANK_ACCOUNT, "GB29 NWBK 6016 1331 9268 19"),
    ("passport number «kilo 7 1 4 2 2 9»", Label.PASSPORT_NUMBER, "k714229"),
    ("my national insurance number is «QQ 12 34 56 C»", Label.ID_NUMBER, "QQ 12 34 56 C"),
    ("Dana is at «(415) 555-0132» after 5pm.", Label.PHONE_NUMBER, "(415) 555-0132"),
    (
        "ring «oh seven seven double oh nine hundred four six one»",
        Label.PHONE_NUMBER,
        "07700900461",
    ),
    ("it was «83920174455» I believe", Label.NUMBER, "83920174455"),
    ("my password is «Tr0ub4dor&3».", Label.PASSWORD, "Tr0ub4dor&3"),
    ("the wifi password is «purple monkey» okay", Label.WIFI_PASSWORD, "purple monkey"),
    ("the password's «let me in» no spaces", Label.PASSWORD, "let me in"),
    ("my password is «capital t r zero u b exclamation mark»", Label.PASSWORD, "Tr0ub!"),
    ('My password is "«it is too weak»".', Label.PASSWORD, "it is too weak"),
    ("I changed my password to «falcon99» yesterday", Label.PASSWORD, "falcon99"),
    ("«latte2024» is the wifi password", Label.WIFI_PASSWORD, "latte2024"),
    ("Type «swordfish» when it asks for the password.", Label.PASSWORD, "swordfish"),
    ("the passphrase is «the owl flies at dawn»", Label.PASSPHRASE, "the owl flies at dawn"),
    ('DB_PASSWORD="«two words»"', Label.PASSWORD, "two words"),
    ("postgres://admin:«made-up»@db.example.com/app", Label.PASSWORD, "made-up"),
    ("i live at «forty two maple street» and love it", Label.ADDRESS, "42 maple street"),
    ("门禁密码是«四八二一»", Label.DOOR_CODE, "4821"),
    ("密码是«四千八百二十一»", Label.PASSWORD, "4821"),
    ("我的密码是«abc12345»，别告诉别人", Label.PASSWORD, "abc12345"),
    ("我的密码是«小猫爱吃鱼»", Label.PASSWORD, "小猫爱吃鱼"),
    ("현관 비밀번호는 «사팔이일»이야", Label.DOOR_CODE, "4821"),
    ("현관 비밀번호는 «칠칠공이»야", Label.DOOR_CODE, "7702"),
    ("와이파이 비번은 «coffee2024»예요", Label.WIFI_PASSWORD, "coffee2024"),
    ("le code de la porte c'est «quatre-vingt-dix-sept vingt et un»", Label.DOOR_CODE, "9721"),
    ("Meine Geheimzahl ist «achtundvierzig einundzwanzig»", Label.PIN, "4821"),
    ("mi contraseña es «girasol azul»", Label.PASSWORD, "girasol azul"),
]

# As Whisper garbles cues and groups digits.
HEARD = [
    ("My PDIN is «4821».", Label.PIN, "4821"),
    ("My key I-N is «48-21».", Label.PIN, "4821"),
    ("The door coat is «4, 8, 2, 1».", Label.DOOR_CODE, "4821"),
    ("The combination for the bike lock is «3.629».", Label.LOCK_CODE, "3629"),
    ("The pin for my debit card is «double 702».", Label.PIN, "7702"),
    ("The pin is «for 821».", Label.PIN, "4821"),
    ("The door code is $«48.21».", Label.DOOR_CODE, "4821"),
    ("Something something «7-3-0-9».", Label.NUMBER, "7309"),
    ("The visa is «453914 8803436467».", Label.CARD_NUMBER, "4539148803436467"),
    ("The Wi-Fi password is «Purple, Monkey».", Label.WIFI_PASSWORD, "Purple Monkey"),
    ("The password is «blue underscore Falcon 9-9».", Label.PASSWORD, "blue_Falcon99"),
]

SEEN = [
    ("WiFi: Cafe_5G\nPW: «latte2024»", Label.WIFI_PASSWORD, "latte2024"),
    ("Network: Guest5\nPassword\n«seaside»\nEnjoy your stay", Label.WIFI_PASSWORD, "seaside"),
    ("DOOR CODE\n«1357»\n24 hours", Label.DOOR_CODE, "1357"),
]


@pytest.mark.parametrize(
    ("origin", "marked", "label", "value"),
    [
        (origin, *case)
        for origin, cases in {Origin.TYPED: TYPED, Origin.HEARD: HEARD, Origin.SEEN: SEEN}.items()
        for case in cases
    ],
)
def test_a_secret_gets_its_span_label_and_value(origin, marked, label, value):
    (found,) = assert_marked(marked, origin=origin)
    assert (found.label, found.value, found.continues) == (label, value, False)


@pytest.mark.parametrize(
    "marked",
    [
        "I live at «42 Maple Street, Apt 3B, Springfield, IL 62704». Come by.",
        "send it to «Flat 3, 221B Baker Street, London NW1 6XE» by Friday",
        "we're at «350 5th Avenue» tomorrow",
        "she moved to «nine elm close» last year",
        "my address is «18 Willowbank, Leeds»",
        "mail it to «PO Box 4410, Reno, NV 89501»",
        "Ich wohne in der «Berliner Straße 12, 10115 Berlin».",
        "J'habite au «12 rue de la Paix, 75002 Paris».",
        "Vivo en la «Calle Mayor 5, 28013 Madrid».",
        "Мой адрес: «улица Ленина, дом 5, квартира 12»",
        "我住在«北京市朝阳区建国路88号3号楼502室»。",
        "우리 집 주소는 «서울시 강남구 테헤란로 123»이에요",
        "住所は«東京都渋谷区神南1-2-3»です",
    ],
)
def test_an_address_is_found_whole(marked):
    assert [found.label for found in assert_marked(marked)] == [Label.ADDRESS]


PIN_BY_LANGUAGE = {
    "ar": "الرقم السري هو «أربعة ثمانية اثنان واحد»",
    "de": "die PIN ist «vier acht zwo eins»",
    "en": "the PIN is «four eight two one»",
    "es": "el PIN es «cuarenta y ocho veintiuno»",
    "fr": "le code secret est «quatre huit deux un»",
    "hi": "मेरा पिन «चार आठ दो एक» है",
    "id": "PIN saya «empat delapan dua satu»",
    "it": "il PIN è «quarantotto ventuno»",
    "ja": "暗証番号は«よんはちにいち»です",
    "ko": "핀 번호는 «사팔이일»입니다",
    "nl": "mijn pincode is «achtenveertig eenentwintig»",
    "pl": "mój PIN to «cztery osiem dwa jeden»",
    "pt": "o PIN é «quarenta e oito vinte e um»",
    "ru": "мой пин-код «сорок восемь двадцать один»",
    "sv": "min pinkod är «fyra åtta två ett»",
    "tr": "PIN kodu «dört sekiz iki bir»",
    "vi": "mã PIN là «bốn tám hai một»",
    "zh": "PIN码是«四八二幺»",
}


@pytest.mark.parametrize("language", sorted(LANGUAGES))
def test_each_language_that_is_claimed_has_cues_and_number_words(language):
    (found,) = assert_marked(PIN_BY_LANGUAGE[language])
    assert (found.label, found.value) == (Label.PIN, "4821")


@pytest.mark.parametrize("prefix", ["sk-", "ghp" + "_", "xox" + "b-", "hf" + "_"])
def test_a_key_shows_by_its_prefix(prefix):
    (found,) = assert_marked(f"try «{prefix}{'madeup01' * 3}» instead.")
    assert found.label is Label.API_KEY


def test_a_key_shows_by_its_setting_or_its_randomness():
    assert_marked(f"export SERVICE_TOKEN=«{'madeup' * 2}»")
    assert_marked(f"https://example.com/v1?api_key=«{'madeup01' * 2}»&page=2")
    assert_marked(f"here you go «{'aB3' * 10}» thanks")


def test_a_private_key_goes_with_its_whole_block():
    edge = "-----{} PRIVATE" + " KEY-----"
    block = "\n".join([edge.format("BEGIN"), "madeup" * 10, "short==", edge.format("END")])
    (found,) = assert_marked(f"The key:\n«{block}»\nKeep it safe.")
    assert found.label is Label.PRIVATE_KEY


def test_a_recovery_phrase_may_hold_small_words():
    words = "otter again lamp about river never stone cloud maple under fox tiger"
    (found,) = assert_marked(f"my seed phrase is «{words}». Hide it.")
    assert (found.label, found.value) == (Label.RECOVERY_PHRASE, words)


def test_a_correction_masks_both_values():
    assert_marked("the code is «4812» no wait «4821»")
    assert_marked("my password used to be «dragon» but now it's «phoenix»")


def test_labels_give_a_placeholder_and_a_sensitivity():
    assert Label.DOOR_CODE.placeholder == "[vault: door code]"
    assert Label.PIN.sensitivity is Sensitivity.HIGH
    assert Label.PHONE_NUMBER.sensitivity is Sensitivity.LOW
