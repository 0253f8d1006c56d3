"""What is known: the tree of facts, people, the graph, how-tos and resources."""

from dataclasses import replace
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from lapel.errors import NotFoundError
from lapel.memory import Selection, entity_key
from lapel.recall.browse import Browser, EntityProfile, subject_of
from lapel.types.edges import Node
from lapel.types.inputs import ME
from lapel.types.kinds import EntityType, Kind
from lapel.types.records import Page
from lapel_web.pages import graph_layout
from lapel_web.pages.render import render, templates
from lapel_web.pages.sessions import LoggedIn, WebUser
from lapel_web.views.calendar import Calendar

PAGE_SIZE = 30
NEIGHBOURS = 12
_PREVIEW = 5
_NOTICES = {
    "renamed": "Renamed. Their other names still mean them.",
    "merged": "Merged. You can split them again.",
    "split": "Done. This is the other person.",
}

Part = Literal["now", "before", "conversations", "commitments"]

router = APIRouter()


def handle(entity: Node | EntityProfile) -> str:
    """What a link finds it by."""
    return entity.id or entity.name


def address(entity: Node | EntityProfile) -> str:
    name = " ".join(handle(entity).split())
    # A browser resolves a path segment of dots away, even an escaped one. So add a space, which
    # `entity_key` drops again.
    segment = quote(f"{name} " if name in (".", "..") else name, safe="")
    return f"/{'people' if entity.type is EntityType.PERSON else 'entities'}/{segment}"


templates.filters.update(
    handle=handle, address=address, named=graph_layout.named, subject=subject_of
)


def _browser(user: WebUser) -> Browser:
    return user.account.memory.browse


@router.get("/knowledge")
def tree(user: LoggedIn, topic: str = "", entity: str = "", cursor: str = "") -> Response:
    browser = _browser(user)
    shared = {"user": user, "topic": topic, "entity": entity, "cursor": cursor}
    if topic and entity:
        facts = browser.branch(topic, entity, PAGE_SIZE, cursor)
        subjects = {browser.subject(each) for each in facts.items}
        node = subjects.pop() if len(subjects) == 1 else next(map(subject_of, facts.items), None)
        return render("topic", 200, page=facts, node=node, **shared)
    if topic:
        page = browser.branches(topic, PAGE_SIZE, cursor, facts=_PREVIEW)
        return render("topic", 200, page=page, **shared)
    topics = browser.topics(PAGE_SIZE, cursor)
    previews = {each: browser.branches(each, 3, facts=1) for each in topics.items}
    return render("knowledge", 200, page=topics, previews=previews, **shared)


@router.get("/people")
def people(user: LoggedIn, cursor: str = "", start: str = "") -> Response:
    browser = _browser(user)
    page = browser.people(PAGE_SIZE, cursor or entity_key(start))
    if start:  # those who have it as a surname come first
        named = [each for each in browser.with_words(start, PAGE_SIZE) if each.person]
        page = replace(page, items=[*dict.fromkeys([*named, *page.items])])
    latest = {person: browser.facts(person, 1).items for person in page.items}
    return render("people", user=user, page=page, cursor=cursor, start=start, latest=latest)


@router.get("/people/{name:path}")
@router.get("/entities/{name:path}")
def entity(
    user: LoggedIn, name: str, part: Part | None = None, cursor: str = "", did: str = ""
) -> Response:
    if not name.strip():
        return RedirectResponse("/people", 303)
    browser = _browser(user)
    profile = browser.profile(name)
    lists = _lists(browser, profile, part, cursor)
    is_one_person = profile.person and not profile.person.could_be
    memory = user.account.memory
    return render(
        "entity",
        user=user,
        brief=memory.brief(handle(profile)) if is_one_person and not part else None,
        today=Calendar(memory).today,
        profile=profile,
        part=part,
        cursor=cursor,
        lists=lists,
        has_voice=user.on_hub and not part and _has_voice(user, profile),
        notice=_NOTICES.get(did, ""),
        neighbours=None if part else browser.neighbours(profile, NEIGHBOURS),
    )


def _has_voice(user: WebUser, profile: EntityProfile) -> bool:
    if profile.person is None:
        return False
    memory = user.account.memory
    heard = memory.people.speakers(name for name, _, _ in memory.voices.speakers())
    return any(each.person.id == profile.person.id for each in heard.values())


def _lists(
    browser: Browser, profile: EntityProfile, only: Part | None, cursor: str
) -> dict[Part, Page]:
    """A page of the list `only`, or without it the beginning of each of the entity's lists."""
    limit, start = (PAGE_SIZE, cursor) if only else (2 * _PREVIEW, None)
    readers = {
        "now": lambda: browser.facts(profile, limit, start),
        "commitments": lambda: browser.commitments(profile, limit, start),
        "conversations": lambda: browser.conversations(profile, limit, start),
        "before": lambda: browser.facts(profile, limit, start, outdated=True),
    }
    parts: tuple[Part, ...] = (only,) if only else ("now", "commitments", "conversations", "before")
    return {part: readers[part]() for part in parts}


@router.get("/graph")
def graph(user: LoggedIn, name: str = "", cursor: str = "") -> Response:
    browser, name = _browser(user), name.strip()
    try:
        centre = browser.profile(name) if name else _first_centre(browser)
    except NotFoundError:
        fitting = browser.with_words(name, NEIGHBOURS)
        if len(fitting) != 1:
            similar = fitting or browser.linked(NEIGHBOURS, name[:1])
            return render("graph", user=user, name=name, centre=None, similar=similar, fits=fitting)
        (centre,) = fitting
    page = browser.neighbours(centre, NEIGHBOURS, cursor)
    return render(
        "graph",
        user=user,
        name=name,
        centre=centre,
        page=page,
        cursor=cursor,
        drawings={
            "across": graph_layout.wide(centre, page.items),
            "down": graph_layout.tall(centre, page.items),
        },
    )


def _first_centre(browser: Browser) -> EntityProfile:
    wearer = browser.profile(ME)
    if browser.neighbours(wearer, 1).items:
        return wearer
    return next(iter(browser.linked(1)), wearer)


@router.get("/procedures")
def procedures(user: LoggedIn, cursor: str = "") -> Response:
    page = user.account.memory.page(Selection(kinds=[Kind.PROCEDURAL]), PAGE_SIZE, cursor)
    return render("procedures", user=user, page=page, cursor=cursor)


@router.get("/resources")
def resources(user: LoggedIn, cursor: str = "") -> Response:
    page = _browser(user).resources(PAGE_SIZE, cursor)
    return render("resources", user=user, page=page, cursor=cursor)
