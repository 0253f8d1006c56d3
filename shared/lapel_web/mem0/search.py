"""Listing and searching."""

from lapel.errors import InputError
from lapel_web.logins import Account
from lapel_web.mem0.auth import unsupported
from lapel_web.mem0.filters import Filter
from lapel_web.mem0.items import FIELDS, Item, item_of, selection_of
from lapel_web.mem0.requests import ListRequest, SearchRequest


def list_items(
    account: Account, call: ListRequest, start: int, size: int
) -> tuple[int, list[Item]]:
    """How many memories there are, and `size` of them from `start` on."""
    memory = account.memory
    dates = {"gte": call.start_date, "lte": call.end_date}
    between = [{"created_at": {test: day}} for test, day in dates.items() if day]
    filter = Filter.read(call.filters, *between)
    selection = selection_of(account, filter.scopes(memory), call.latest_only)
    matches = None if filter.by_ids_alone else filter.matches
    count, page = memory.agents.page(selection, matches, start, size)
    account.note_read(each.record for each in page)
    return count, _with_fields(list(map(item_of, page)), call.fields)


def search_items(account: Account, call: SearchRequest) -> list[Item]:
    if call.rerank or not call.keyword_search:
        raise unsupported("option", "rerank=True" if call.rerank else "keyword_search=False")
    query = call.query.replace("\0", " ").strip()
    if not query:
        raise InputError("The query is empty")
    memory = account.memory
    filter = Filter.read(call.filters, {"metadata": call.metadata} if call.metadata else {})
    selection = selection_of(account, filter.scopes(memory), call.latest_only)
    ranked = memory.agents.search(query, selection, filter.matches, call.top_k)
    kept = [(each, score) for each, score in ranked if score >= call.threshold]
    account.note_read(each.record for each, _ in kept[: call.top_k])
    items = [{**item_of(each), "score": score} for each, score in kept[: call.top_k]]
    return _with_fields(items, call.fields)


def _with_fields(items: list[Item], fields: list[str] | None) -> list[Item]:
    for name in {*(fields or ())} - FIELDS:
        raise unsupported("field", name)
    return (
        [{name: item[name] for name in fields if name in item} for item in items]
        if fields
        else items
    )
