"""The pages behind the login that a hub and a cloud both have."""

from lapel_web.pages import commitments, days, knowledge, memories, poll, search, today

ROUTERS = [page.router for page in (today, commitments, days, poll, search, knowledge, memories)]
