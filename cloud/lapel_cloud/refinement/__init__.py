"""Improving each account's replica in the background. Results go down as ordinary changes."""

from lapel_cloud.refinement.scheduler import RefinementStatus, refine, refine_now, standing

__all__ = ["RefinementStatus", "refine", "refine_now", "standing"]
