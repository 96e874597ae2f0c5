"""Each agent's changes get a table. In stored results and reports, a verification becomes a change of setup."""

import json
import zlib
from typing import Any

from alembic import op
from sqlalchemy import text

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("CREATE TABLE changes (agent VARCHAR, body BLOB)")
    store = op.get_bind()
    names = store.execute(text("SELECT kind, name FROM documents WHERE kind IN ('result', 'report')")).all()
    for kind, name in names:
        chosen, values = "kind = :kind AND name = :name", {"kind": kind, "name": name}
        body = store.execute(text(f"SELECT body FROM documents WHERE {chosen}"), values).scalar_one()
        try:
            result = json.loads(zlib.decompress(body))
        except (ValueError, zlib.error):  # a damaged one stays as it is, and must not lock away the rest of the store
            continue
        entries = [entry for agent in result.get("agents", []) for entry in (agent, *agent.get("cohorts", []))]
        if verified := [entry for entry in entries if entry.get("verification")]:
            for entry in verified:
                entry["verification"] = _as_change(entry)
                entry["changes"] = [entry["verification"]]
            body = zlib.compress(json.dumps(result).encode())
            store.execute(text(f"UPDATE documents SET body = :body WHERE {chosen}"), {**values, "body": body})


def _as_change(entry: dict[str, Any]) -> dict[str, Any]:
    old = entry["verification"]
    later = next((group for group in old.get("groups", []) if group["role"] == "after"), entry)
    summary = old["text"].partition(". ")[0].rstrip(".")
    return {
        **old,
        "id": f"{later['first_seen'][:10].replace('-', '')}-000000",
        "at": later["first_seen"],
        "kind": "setup",
        "kinds": ["setup"],
        "model": later["model"],
        "environment": entry.get("environment"),
        "what": summary.partition(": ")[0],
        "summary": f"{summary}.",
    }
