"""What verification reports: the setups seen in an agent's traffic, and how a change turned out."""

from msgspec import Struct


class Verification(Struct, frozen=True):
    status: str
    text: str
