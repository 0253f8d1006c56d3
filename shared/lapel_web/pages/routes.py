"""The pages behind the login that a hub and a cloud both have."""

from lapel_web.pages import asking, commitments, days, knowledge, memories, pulse, today

ROUTERS = [page.router for page in (today, commitments, days, pulse, asking, knowledge, memories)]
