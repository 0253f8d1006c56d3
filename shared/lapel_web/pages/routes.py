"""The pages behind the login that a hub and a cloud both have."""

from lapel_web.pages import asking, days, knowledge, memories, today

ROUTERS = [page.router for page in (today, days, asking, knowledge, memories)]
