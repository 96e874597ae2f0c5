import pytest

from tests.support.changing_tools import batches
from tests.support.stored import add_catalog, batch_of, count_rows, record
from toolpin_collector.records import Listing
from toolpin_collector.store.patches import PLAIN_LISTS


def test_an_agents_descriptions_leave_the_file_unless_another_has_them(store):
    batch = batch_of()
    lists = {"catalog": add_catalog(batch, "merger", "shared", "listed"), "supplied": add_catalog(batch, "layoffs")}
    batch.add(record("a", agent="secret", **lists))
    batch.add(record("b", catalog=add_catalog(batch, "shared")))
    batch.listings.append(Listing("crm", add_catalog(batch, "listed")))
    store.writer.write(batch)

    store.writer.delete_agents(["secret"])

    assert (count_rows(store, "catalogs"), count_rows(store, "definitions")) == (2, 2)
    assert {item.name for item in next(store.reader.traffic()).definitions.values()} == {"shared", "listed"}
    store.close()
    assert [word in store.path.read_bytes() for word in (b"Does shared", b"merger", b"layoffs")] == [True, False, False]
    assert store.writer.write(batch).accepted == 1 and count_rows(store, "definitions") == 4


@pytest.mark.parametrize("deleted", ["changing", "borrower"])
def test_a_patched_list_that_two_agents_share_outlives_either(store, deleted):
    (sent,) = batches("one description", PLAIN_LISTS + 10, tools=5, size=100)
    for each in sent.records:
        each.agent = "changing"
    shared = sent.catalogs[sent.records[-3].catalog]
    store.writer.write(sent)
    store.writer.write(batch_of(record("b", agent="borrower", catalog=shared.id)))
    rows = count_rows(store, "catalogs")

    store.writer.delete_agents([deleted])

    (traffic,) = store.reader.traffic()
    assert traffic.catalogs[shared.id] == shared
    assert all(traffic.definitions[each.definition] == sent.definitions[each.definition] for each in shared.entries)
    if deleted == "changing":
        assert (count_rows(store, "catalogs"), count_rows(store, "definitions")) == (1, len(shared.entries))
    else:
        assert count_rows(store, "catalogs") == rows
