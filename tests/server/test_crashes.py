"""`python -m benchmarks.kills` runs 200 of these rounds."""

from tests.support.kills import kill_while_migrating, kill_while_serving


def test_kills_during_ingest_and_changes_to_experiments_lose_and_double_nothing(tmp_path):
    records, changes = kill_while_serving(tmp_path, rounds=3)
    assert records > 0 and changes > 3


def test_kills_during_a_migration_lose_and_double_nothing(tmp_path):
    kill_while_migrating(tmp_path, rounds=2, rows=10_000)  # it checks the store after each
