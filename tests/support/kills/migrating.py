"""Kills a process while it migrates a release's store. Opened again, the store must be as if nothing had happened."""

import itertools
import logging
import shutil

import duckdb
from sqlalchemy import Engine, event

from tests.support.kills.victim import Victim
from tests.support.released import RELEASES, unpacked
from toolpin_collector import tables
from toolpin_collector.store import Store
from toolpin_collector.store.arrow import fetch
from toolpin_migrations import REVISIONS

_HASHES = " UNION ALL ".join(
    f"SELECT '{name}', count(*), sum(hash(stored)) FROM {name} AS stored"
    for name in ("alembic_version", *(table.name for table in tables.ALL))
)


def kill_while_migrating(folder, count, rounds, chance, rows=3000):
    """The rounds take turns over each release's stages, from the last back: checkpoint, commit and revisions."""
    targets = []
    for release in RELEASES:
        original = unpacked(release, folder / release) / "toolpin.duckdb"
        revision = _grow(original, rows)
        unharmed = Victim(rounds, _migrate, path := _copy(original))
        stages = list(unharmed.writes())
        unharmed.wait()
        assert stages[:-2] == [f"migration {each}" for each in REVISIONS if each > revision]
        expected = _fingerprint(path)
        targets += [(place, original, stage, expected) for place, stage in enumerate(reversed(stages))]
    for _, original, stage, expected in itertools.islice(itertools.cycle(sorted(targets)), count):
        victim = Victim(rounds, _migrate, path := _copy(original))
        assert stage in victim.writes()
        victim.kill_within(stage, chance)
        assert _fingerprint(path) == expected, f"a kill in {stage} changed what the store holds"


def _grow(path, rows):
    """With more rows, a revision takes long enough to be hit. Returns the store's revision."""
    with duckdb.connect(path) as store:
        ((held,),) = store.execute("SELECT count(*) FROM records").fetchall()
        copies = f"SELECT * EXCLUDE (range) REPLACE (xor(id, range) AS id) FROM records, range(1, {rows // held})"
        store.execute(f"INSERT INTO records {copies}")
        return store.execute("FROM alembic_version").fetchall()[0][0]


def _copy(original):
    return shutil.copy(original, original.with_name("migrated.duckdb"))


def _fingerprint(path):
    with Store(path) as store, store.database.connect() as connection:
        return sorted(tuple(row.values()) for row in fetch(connection, _HASHES).to_pylist())


def _migrate(reporter, path):
    def on_log(line):
        if line.msg == "Running %s":
            reporter.now_in(f"migration {line.args[0].revision.revision}")

    alembic = logging.getLogger("alembic.runtime.migration")
    alembic.setLevel(logging.INFO)
    alembic.addFilter(on_log)
    event.listen(Engine, "commit", lambda _: reporter.now_in("migration's commit"))
    with Store(path, serving=True):
        reporter.now_in("migration's checkpoint")  # DuckDB makes one as it closes the file
    reporter.now_in(None)
