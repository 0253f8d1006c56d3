"""How far an LLM endpoint is from the hub, in words."""

from lapel.settings import LlmSettings


def describe_reach(llm: LlmSettings) -> str:
    if not llm.remote:
        return (
            f"local ({'on loopback' if llm.on_loopback else 'trusted'}); it reads private records"
        )
    return f"remote; it {'reads' if llm.share_private else 'is not shown'} private records"
