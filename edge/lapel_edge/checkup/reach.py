"""How far an LLM endpoint is from the hub, in words."""

from lapel.settings import LlmSettings


def describe_reach(llm: LlmSettings) -> str:
    where = "remote" if llm.remote else f"local ({'trusted' if llm.trusted else 'on loopback'})"
    return f"{where}; it {'reads' if llm.may_read_private else 'is not shown'} private records"
