import pytest

from lapel import Memory, Turn
from lapel.settings import Settings
from tests.support.forensics import outbox

SPANISH = "Mi hermana vive en Sevilla y trabaja en el hospital de la ciudad"


@pytest.mark.parametrize(
    ("language", "name", "greeting", "masked"),
    [
        ("ko", "제 이름은 김민수입니다", "민수야 내일 보자", "[me]야 내일 보자"),
        ("zh", "我叫王小明", "小明，明天见", "[me]，明天见"),
    ],
)
def test_a_given_name_is_masked_inside_running_text(home, language, name, greeting, masked):
    Settings(language=language).save(home)
    with Memory.open(home) as memory:
        assert memory.add(name)[0].private and memory.records("core")
        assert memory.add(Turn(greeting, "Ana"))[0].text == masked


@pytest.mark.parametrize(
    ("settings", "syncs"),
    [(Settings(), False), (Settings(sync_unjudged=True), True), (Settings(language="es"), True)],
)
def test_a_language_that_the_gate_cannot_judge_stays_on_the_hub(home, settings, syncs):
    settings.save(home)
    with Memory.open(home) as memory:
        memory.add(SPANISH)
        assert bool(outbox(memory)) == syncs
        assert memory.store.meta("unjudged") == (None if syncs else "1")
