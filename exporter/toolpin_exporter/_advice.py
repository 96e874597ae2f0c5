"""Reads a recommendation, in any of the forms in which toolpin gives one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from toolpin_exporter._json import Json, child, objects


@dataclass(frozen=True)
class Advice:
    strategy: str
    change: bool
    pins: frozenset[str]
    servers: frozenset[str] | None
    namespaces: Mapping[str, list[str]]

    def defers(self, name: object) -> bool:
        return self.strategy == "search" and name not in self.pins

    def loads_server(self, server: object) -> bool:
        return self.strategy == "load_all" or server in (self.servers or ())


def read_advice(recommendation: Any, task: str | None) -> Advice:
    verdict = recommendation.get("verdict", recommendation) if isinstance(recommendation, Mapping) else None
    if not isinstance(verdict, Mapping) or verdict.get("strategy") not in ("search", "load_all", "unknown"):
        raise ValueError(
            "recommendation needs a 'strategy' of search, load_all or unknown: pass one entry of a result's 'agents', "
            "or the parsed output of `toolpin config --target json`"
        )
    if (
        "current_strategy" in verdict
        and verdict["strategy"] != "unknown"
        and (verdict.get("hold") or not verdict.get("change"))
    ):
        verdict = _setup_in_use(verdict)
    if by_task := child(dict(verdict), "task_pins"):
        # One list cannot hold every task's pins, so the application's own marks never stand.
        verdict = {**verdict, "change": True, "pins": by_task.get(task or "", verdict.get("pins"))}
    for key in ("pins", "servers"):
        names = verdict.get(key) or []
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise ValueError(f"the recommendation's '{key}' must be a list of names")
    servers = verdict.get("servers")
    return Advice(
        strategy=verdict["strategy"],
        change=bool(verdict.get("change", True)),
        pins=frozenset(verdict.get("pins") or ()),
        servers=None if servers is None else frozenset(servers),
        namespaces=child(dict(verdict), "namespaces") if verdict["strategy"] == "search" else {},
    )


def _setup_in_use(verdict: Mapping[str, Any]) -> Json:
    """A whole verdict names the best pins even when it advises no change, or its advice is on hold."""
    keys = ("strategy", "pins", "servers", "task_pins")
    return {key: verdict.get(f"current_{key}") for key in keys} | {"change": False}


def is_for_a_bridge(recommendation: Mapping[str, Any]) -> bool:
    """A bridge's pins are set at the bridge, and deferring its own tools would cut the agent off from the rest."""
    reasons = objects(recommendation.get("reasons"))
    return bool(recommendation.get("bridge")) or any(reason.get("code") == "bridge" for reason in reasons)
