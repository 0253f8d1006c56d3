import pytest

from lapel.types.inputs import Origin
from tests.lapel.privacy.secrets.marked import assert_marked

LOOKALIKES = """
It costs $4,821.
that'll be twelve ninety nine please
the meeting is at 10:45 in room 4821
I changed my PIN in 2019
we met on 2024-03-15
flight UA 4821 leaves at six thirty from gate 22
my order number is 112-4839201-5582910
the zip code is 94110
the error code is 4042
the dress code is black tie, starts at 1900
pin it to the board by 1500
I wrote 1500 lines of code
the PIN is four digits
one two three four five six seven eight
testing one two three one two three
we won 6-4, 6-3, 7-5
the heights were 172, 168, 181, 175, 190
version 3.11.7 is out
the server is at 192.168.1.100
add 250 grams of flour and bake at 350 for 25 minutes
the alarm is six thirty
The garage door repair was 1475.
my passport expires in 2031
the population is 8,336,817
it's a 10 minute drive
we parked two blocks down Main Street
I forgot my password
the password is too weak
my password is on a sticky note
the password is case sensitive
your password must be 12 characters long
the password was leaked in 2021
her password is probably her cat's name
the password is stored in 1Password
The wifi network is called Home_5G
API_KEY=your_key_here
max_tokens=4096
see https://example.com/posts/1234567890123/view
密码太简单了
这个要四百八十块
비밀번호는 비밀이야
학교로 3시에 갈게
mein Passwort ist zu kurz
le code postal est 75002
"""


@pytest.mark.parametrize("origin", [Origin.TYPED, Origin.HEARD])
@pytest.mark.parametrize("text", LOOKALIKES.strip().splitlines())
def test_a_lookalike_is_left_alone(text, origin):
    assert_marked(text, origin=origin)


@pytest.mark.parametrize(
    "reply", ["no idea", "I don't know, ask Tom", "it's on the fridge", "I'll text it at 530"]
)
def test_a_reply_that_gives_nothing_away_is_left_alone(reply):
    assert_marked("what's the wifi password?", f"> {reply}")
