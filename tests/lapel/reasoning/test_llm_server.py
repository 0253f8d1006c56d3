"""The LLM reasoner against a real llama-server. The model is tiny, so this tries the guards too."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import pytest

from lapel import Memory, Turn
from lapel.errors import LlmError
from lapel.reasoning.llm import (
    condense,
    conversation,
    facts,
    reasoner,
    talk_findings,
    tasks,
    update_decision,
)
from lapel.reasoning.llm.client import Llm
from lapel.reasoning.local.terms import terms
from lapel.settings import LlmSettings, Settings


@pytest.fixture
def settings(home, unavailable):
    url = os.environ.get("LAPEL_TEST_LLM_URL")
    if not url:
        unavailable(
            "needs a llama-server: start one, and put its /v1 address in LAPEL_TEST_LLM_URL"
        )
    settings = Settings(llm=LlmSettings(url=url, timeout=300, max_tokens=200))
    settings.save(home)
    return settings


@pytest.mark.parametrize(
    "shape",
    [
        reasoner.Routes,
        tasks.HowTos,
        tasks.Promises,
        update_decision.Choice,
        condense.Lines,
        facts.Statements,
        talk_findings.TalkNotes,
        conversation.Reversals,
        conversation.Overview,
    ],
)
def test_the_server_takes_each_schema(settings, shape):
    with closing(Llm(settings.llm.model_copy(update={"max_tokens": 60}))) as llm:
        try:
            assert isinstance(llm.ask("Reply briefly.", "Nothing was said.", shape), shape)
        except LlmError as error:
            assert "cut short" in str(error)  # this model rambles wherever a schema lets it


def test_a_poor_model_invents_nothing_and_retires_nothing(settings, home):
    said = ["My sister Ana lives in Porto.", "Ana loves rowing.", "Nice weather, isn't it?"]
    with Memory.open(home) as memory:
        memory.add([Turn(text, at=datetime(2026, 3, 9, tzinfo=UTC)) for text in said])
        backlog = memory.store.jobs.backlog()
        assert backlog.waiting == 0 or "cut short" in backlog.error
        kept = memory.records("semantic", outdated=True)
        assert set(said[:2]) <= {fact.text for fact in kept}
        assert not any(fact.outdated for fact in kept)
        assert all(terms(fact.text) <= terms(" ".join(said)) for fact in kept)
        assert memory.records("core") == []


def test_doctor_tries_an_extraction_and_says_how_far_away_the_endpoint_is(
    settings, monkeypatch, tmp_path
):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path / 'no-bus'}")
    command = [sys.executable, "-m", "lapel_edge", "doctor", "--json"]
    checks = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    named = {check["name"]: check for check in checks}
    store, text_model, llm = named["store"], named["text model"], named["LLM"]
    assert store["ok"] and text_model["ok"] and "counts as local" in llm["detail"]
    # This model may repeat its one fact until it is cut off, and then doctor has to say so.
    assert ("Given a sample sentence" if llm["ok"] else "cut short") in llm["detail"]
