"""An OpenAI-compatible endpoint whose replies a test scripts."""

import json
import re
from datetime import UTC, datetime

import httpx

MONDAY = datetime(2026, 3, 9, 12, tzinfo=UTC)
NO_NOTES = {"title": "", "summary": [], "decisions": [], "to_dos": [], "facts": [], "how_tos": []}
NOTHING = {
    "Routes": {"core": False, "semantic": True, "procedural": True, "commitments": True},
    "Statements": {"facts": []},
    "HowTos": {"how_tos": []},
    "Promises": {"commitments": []},
    "Choice": {"operation": "ADD", "memory": 0},
    "Lines": {"lines": []},
    "TalkNotes": NO_NOTES,
    "Reversals": {"reversals": []},
    "Overview": {"title": "", "sentences": []},
}


def completion(content, finish_reason="stop"):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return httpx.Response(200, json={"choices": [choice]})


class Endpoint:
    """Replies by the name of the schema. A reply may be a function of the prompt."""

    def __init__(self):
        self.replies, self.prompts, self.requests = dict(NOTHING), [], []
        self.fault = None
        self.now = MONDAY

    def __call__(self, request):
        body = json.loads(request.content)
        prompt = body["messages"][-1]["content"]
        self.requests.append(request)
        self.prompts.append(prompt)
        if self.fault:
            return self.fault(request)
        reply = self.replies[_schema_of(body)]
        return completion(json.dumps(reply(prompt) if callable(reply) else reply))

    def extracts(self, text, subject, predicate, object, **more):
        fact = {"turn": 1, "text": text, "subject": subject, "predicate": predicate}
        fact |= {"object": object, "aspect": "", "negated": False}
        fact |= {"subject_type": "person", "object_type": "place", **more}
        self.replies["Statements"] = {"facts": [fact]}

    def notes(self, title="", **lists):
        """Each note is given on the pieces that have the words that it cites."""

        def reply(prompt):
            found = {name: [_cited(each, prompt) for each in lists[name]] for name in lists}
            return NO_NOTES | {"title": title} | {k: [*filter(None, v)] for k, v in found.items()}

        self.replies["TalkNotes"] = reply

    @property
    def asked(self):
        """The name of each request's schema."""
        return [_schema_of(json.loads(request.content)) for request in self.requests]

    def decides(self, operation, about):
        def choose(prompt):
            line = re.search(rf"^(\d+)\. .*{about}", prompt, re.MULTILINE)
            return {"operation": operation, "memory": int(line[1]) if line else 0}

        self.replies["Choice"] = choose


def note(text, *cites, **more):
    """`cites` are words of the lines that it cites."""
    return {"text": text, "lines": cites, **more}


def to_do(text, *cites, owner="Ana", due=""):
    return note(text, *cites, owner=owner, due=due)


def fact(text, *cites, triple=("", "likes", "")):
    more = {"aspect": "", "negated": False, "subject_type": "person", "object_type": "place"}
    parts = dict(zip(("subject", "predicate", "object"), triple, strict=True))
    return note(text, *cites, **parts, **more)


def number_of(words, prompt):
    line = re.search(rf"^(\d+)\. .*{re.escape(words)}", prompt, re.MULTILINE)
    return int(line[1]) if line else 0


def _cited(note, prompt):
    if "steps" in note:
        purpose, *steps = (_cited(each, prompt) for each in (note["purpose"], *note["steps"]))
        return purpose and all(steps) and {"purpose": purpose, "steps": steps}
    numbers = [number_of(words, prompt) for words in note["lines"]]
    return all(numbers) and note | {"lines": numbers}


def _schema_of(body):
    if "response_format" in body:
        return body["response_format"]["json_schema"]["name"]
    return json.loads(body["messages"][0]["content"].partition("JSON schema: ")[2])["title"]
