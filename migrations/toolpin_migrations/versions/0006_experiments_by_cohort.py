"""Experiments name a cohort. One from before was for every session, and its events gave a result only in words."""

import json
import zlib

from alembic import op
from sqlalchemy import text

revision = "0006"
down_revision = "0005"

_STATUSES = {
    "Still measuring": "measuring",
    "Better": "better",
    "Worse": "worse",
    "No difference": "no_difference",
    "Harmful": "harmful",
    "Invalid": "invalid",
}


def upgrade() -> None:
    store = op.get_bind()
    for name, body in store.execute(text("SELECT name, body FROM documents WHERE kind = 'experiment'")).all():
        experiment = json.loads(zlib.decompress(body))
        experiment["every_cohort"] = True
        experiment["events"][0]["share"] = experiment["share"]
        for event in experiment["events"]:
            event["status"] = _STATUSES.get((event["reason"] or "").partition(":")[0])
        store.execute(
            text("UPDATE documents SET body = :body WHERE kind = 'experiment' AND name = :name"),
            {"name": name, "body": zlib.compress(json.dumps(experiment).encode())},
        )
