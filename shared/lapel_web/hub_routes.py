"""The routes that only a hub serves."""

from fastapi import APIRouter

router = APIRouter()
