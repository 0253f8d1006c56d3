"""Improving each account's replica in the background. Results go down as ordinary changes."""

from lapel_cloud.refinement.scheduler import refine, refine_now, refinement_status

__all__ = ["refine", "refine_now", "refinement_status"]
