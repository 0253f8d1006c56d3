"""The hub's pages and REST, with the routes that devices push to."""

from lapel_edge.web.app import hub_app

__all__ = ["hub_app"]
