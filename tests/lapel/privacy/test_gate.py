import json
import logging
from datetime import UTC, datetime, timedelta

import pytest

from lapel import Document, InputError, NotFoundError, Origin, Sighting, Turn
from tests.support.forensics import hub_pages, outbox

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def later(seconds):
    return NOON + timedelta(seconds=seconds)


def values(memory):
    return [memory.vault.reveal(entry.id) for entry in memory.records("vault")]


def leaving(memory):
    return json.dumps([record.to_json() for record in outbox(memory)], ensure_ascii=False).lower()


def test_a_secret_moves_to_the_vault_and_rests_nowhere_else(memory, home, caplog):
    caplog.set_level(logging.DEBUG)
    (turn,) = memory.add("My email password is Tr0ub4dor&3x")
    assert turn.text == "My email password is [vault: password]"
    (entry,) = memory.records("vault")
    assert (entry.text, entry.private, entry.verified) == ("password", True, True)
    assert memory.vault.reveal(entry.id) == "Tr0ub4dor&3x"
    assert b"tr0ub4dor" not in hub_pages(home)
    assert "Tr0ub4dor" not in caplog.text + repr(memory.records())


def test_each_reveal_is_recorded(memory):
    memory.add("The door code is 482193")
    assert memory.vault.reveals() == []
    entry = memory.records("vault")[0]
    memory.vault.reveal(entry.id)
    memory.vault.reveal(entry.id)
    assert [reveal.id for reveal in memory.vault.reveals()] == [entry.id] * 2


def test_asking_for_a_secret_says_how_to_reveal_it(memory):
    memory.add("The door code is 482193")
    answer = memory.ask("What is the door code?")
    assert f"lapel vault reveal {memory.records('vault')[0].id}" in answer.text
    assert "482193" not in json.dumps(answer.to_json())


def test_a_high_sensitivity_entry_reaches_no_prompt(memory):
    memory.add(["The door code is 482193", "Ana's phone number is 202 555 0143"])
    prompt = memory.context("door code and phone number", private=True)
    vault = prompt[prompt.index("<vault_memory>") : prompt.index("</vault_memory>")]
    assert "phone number" in vault and "door code" not in vault
    assert "482193" not in prompt and "0143" not in prompt


def test_a_heard_value_is_unverified_until_it_is_typed_or_corrected(memory):
    memory.add(Turn("the door code is four eight two one", origin=Origin.HEARD))
    (entry,) = memory.records("vault")
    assert not entry.verified and values(memory) == ["4821"]
    assert memory.vault.correct(entry.id, "4831").verified
    assert values(memory) == ["4831"]
    with pytest.raises(InputError, match="vault set"):
        memory.edit(entry.id, "4841")


def test_a_known_secret_stays_masked_without_its_cue(memory):
    memory.add(Turn("The door code is 4821", at=NOON))
    (turn,) = memory.add(Turn("just try 48-21 again", at=later(9000)))
    assert turn.text == "just try [vault: door code] again"
    assert values(memory) == ["4821"]


def test_a_secret_named_only_in_a_later_call_is_masked_back(memory, home):
    (bare,) = memory.add(Turn("okay so 73915", at=NOON))
    memory.add(Turn("that's my PIN by the way", at=later(5)))
    assert memory.get(bare.id).text == "okay so [vault: PIN]"
    assert values(memory) == ["73915"]
    assert b"73915" not in hub_pages(home)


def test_a_secret_split_across_calls_is_one_entry(memory):
    memory.add(Turn("my card number is 4111 1111", at=NOON))
    (rest,) = memory.add(Turn("1111 1234", at=later(4)))
    assert "1234" not in rest.text
    assert [value.replace(" ", "") for value in values(memory)] == ["4111111111111234"]


def test_digits_after_a_whole_code_do_not_spoil_it(memory):
    memory.add(Turn("the door code is 4821", at=NOON))
    memory.add(Turn("5566", at=later(4)))
    assert values(memory)[0] == "4821"


def test_secrets_in_documents_frames_and_edits_are_caught_too(memory):
    memory.add_document(Document("Welcome!\n\nThe alarm code is 550912.", "House notes"))
    (sighting,) = memory.see([Sighting("Cafe Luna\nWiFi password: latte2go99")])
    (turn,) = memory.add("I will tell you the code tomorrow")
    memory.edit(turn.id, "The safe code is 771903")
    assert sorted(values(memory)) == ["550912", "771903", "latte2go99"]
    assert sighting.private and "cafe luna" not in leaving(memory)
    assert not any(value in repr(memory.records()) for value in values(memory))


def test_identity_and_health_stay_on_the_hub(memory):
    said = ["My name is Ingrid", "I am deathly allergic to shellfish", "The bus leaves at nine"]
    assert [turn.private for turn in memory.add(said)] == [True, True, False]
    core = " ".join(record.text for record in memory.records("core"))
    assert "Ingrid" in core and "deathly allergic to shellfish" in core
    assert "bus" in leaving(memory)
    assert "ingrid" not in leaving(memory) and "shellfish" not in leaving(memory)
    assert "shellfish" not in memory.context("what can I eat")
    assert "shellfish" in memory.context("what can I eat", private=True)


def test_an_unknown_speaker_may_be_the_wearer_but_never_writes_to_core(memory):
    unknown, ana = memory.add(
        [Turn("I have type 1 diabetes", "unknown"), Turn("I am allergic to cats", "Ana")]
    )
    assert unknown.private and not ana.private
    assert memory.records("core") == []
    assert "diabetes" not in leaving(memory)


def test_the_wearers_name_is_masked_before_and_after_it_is_learned(memory):
    (before,) = memory.add(Turn("Ingrid, the taxi is here", "Ana", NOON))
    memory.add(Turn("My name is Ingrid", at=later(4000)))
    (after,) = memory.add(Turn("thanks ingrid, see you", "Ana", later(8000)))
    assert memory.get(before.id).text == "[me], the taxi is here"
    assert after.text == "thanks [me], see you"
    assert "ingrid" not in leaving(memory)


def test_a_name_that_is_also_a_word_is_masked_only_as_a_name(memory):
    memory.add("My name is Will")
    (turn,) = memory.add(Turn("Will you ask Will if it will rain", "Ana"))
    assert turn.text == "Will you ask [me] if it will rain"


def test_a_standing_instruction_is_core_and_its_turn_stays_too(memory):
    (turn,) = memory.add("From now on, always answer me in one short sentence")
    (instruction,) = memory.records("core")
    assert instruction.block == "persona" and turn.private
    assert "sentence" not in leaving(memory)


def test_moving_a_missed_secret_masks_every_record_version_and_index(memory, home):
    (turn,) = memory.add(Turn("Our boat is called Zanzibarbarian", at=NOON))
    (edited,) = memory.add(Turn("Ana says ZANZIBARBARIAN twice", at=later(9000)))
    memory.edit(edited.id, "Ana says nothing at all")
    assert b"zanzibarbarian" in hub_pages(home)

    entry = memory.move_to_vault("Zanzibarbarian")
    assert memory.vault.reveal(entry.id) == "Zanzibarbarian"
    assert memory.get(turn.id).text == "Our boat is called [vault: password]"
    assert b"zanzib" not in hub_pages(home)
    assert memory.add("zanzibarbarian, I said")[0].text == "[vault: password], I said"


def test_marking_words_private_takes_all_that_holds_them_out_of_the_outbox(memory):
    memory.add(["My brother Tom works at the Quillfeather casino", "The bus leaves at nine"])
    assert "quillfeather" in leaving(memory)
    marked = memory.make_private("quillfeather")
    assert {"episodic", "semantic"} <= {record.kind for record in marked}
    assert "quillfeather" not in leaving(memory) and "bus" in leaving(memory)
    assert "Quillfeather" in memory.search("where does Tom work")[0].text
    (conversation,) = [r for r in memory.records() if r.event_type == "conversation"]
    assert not conversation.private


def test_a_secret_that_is_misheard_when_said_again_is_masked(memory):
    memory.add(Turn("My passphrase is amber window falcon.", origin=Origin.HEARD))
    (again,) = memory.add(Turn("I always fumble amber Windofalcon.", origin=Origin.HEARD))
    assert "[vault: passphrase]" in again.text
    assert "amber" not in again.text and "falcon" not in again.text


def test_a_name_that_is_a_word_elsewhere_makes_no_turn_foreign(memory):
    stored = memory.add(["Ben lives in Oslo", "Mia sells kayaks", "Ben diyabet hastasıyım"])
    assert [turn.private for turn in stored] == [False, False, True]


def test_words_that_were_made_private_stay_so_until_that_is_lifted(memory, home):
    (first,) = memory.add("The bus stops at the Marlow clinic.")
    memory.make_private("Marlow clinic")
    again = memory.add([Turn("Turn left at the MARLOW  Clinic.", "Tom"), "Marlow is a town."])
    assert [turn.private for turn in again] == [True, False]
    assert memory.add_document(Document("Open at nine.", "Marlow clinic"))[0].private
    assert memory.edit(again[1].id, "The Marlow clinic is shut.").private
    assert memory.make_not_private("marlow clinic") == [] and memory.get(first.id).private
    assert not memory.add("The Marlow clinic has a car park.")[0].private


def test_a_private_phrase_leaves_no_trace_once_its_records_are_forgotten(memory, home):
    (turn,) = memory.add("The bus stops at the Marlow clinic.")
    memory.make_private("Marlow clinic")
    memory.forget(turn.id)
    assert b"marlow" not in hub_pages(home)


@pytest.mark.parametrize(
    "given",
    [
        {"ref": "Call recording +447700900123_250301.m4a"},
        {"ref": "card 4111 1111 1111 1111.jpg"},
        {"ref": "my HIV test results.m4a"},
        {"speaker": "+44 7700 900123"},
    ],
)
def test_a_file_or_speaker_whose_name_gives_something_away_is_private(memory, given):
    memory.add(Turn("Ana lives in Porto.", **given))
    assert {record.private for record in memory.records()} == {True}


def test_the_names_that_devices_give_their_files_are_not_private(memory):
    names = """IMG_20260301_143012.jpg|PXL_20260101_123456789.jpg|1772539200123.m4a|REC0012.WAV
        |Screenshot 2026-03-01 at 14.30.12.png|New Recording 112.m4a|AUD-20260301-WA0003.opus
        |2026-03-01 14-30-12.mkv|Voice 260301_143012.m4a|GMT20260301-143012_Recording.m4a
        |Weekly team meeting.wav|lunch with Ana.mp3|20260301 143012.wav|audio1234567890.m4a
        |WhatsApp Audio 2026-03-01 at 14.30.12.opus|my holiday plans.m4a|Interview John Smith.mp3"""
    turns = [Turn("See you then.", "Speaker 101", ref=name.strip()) for name in names.split("|")]
    assert [turn.ref for turn in memory.add(turns) if turn.private] == []


def test_words_that_no_record_holds_yet_are_private_when_they_come(memory):
    with pytest.raises(NotFoundError, match="it will be private"):
        memory.make_private("Marlow clinic")
    assert memory.add("Park behind the Marlow clinic.")[0].private


@pytest.mark.parametrize("day", ["2026-03-29", "29.03.2026", "03-29-2026"])
def test_the_day_on_which_to_call_is_no_phone_number(memory, day):
    said = f"Remind me to call the plumber on {day}."
    assert memory.add(said)[0].text == said
    assert "[vault" in memory.add("Call the plumber on 0161 496 0132.")[0].text
