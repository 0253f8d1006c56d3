"""The pages and routes that only a hub has: core, voices, mute, and what has left it."""

from fastapi import APIRouter

from lapel import Memory


def private_router(memory: Memory) -> APIRouter:
    return APIRouter()
