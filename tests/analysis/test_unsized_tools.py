"""Tools that a log only names. What is learnt of one server must not spoil the guess for another."""

import pytest

from tests.support.scripted import Script
from toolpin_analysis.platforms.tokenizers import ASSUMED_TOOL_TOKENS, OLDER_CLAUDE
from toolpin_collector.records import Catalog, Entry

ASSUMED = ASSUMED_TOOL_TOKENS[OLDER_CLAUDE]


def sizes_from_names(script, extra=()):
    """The sizes that the analysis gives once the log has lost its token counts."""
    entries = [Entry(e.name, e.kind, e.unit, e.server, deferred=e.deferred) for e in script.catalog.entries]
    script.catalogs = {script.catalog.id: Catalog(script.catalog.id, [*entries, *extra])}
    forecast = script.assess()
    return dict(zip((tool.name for tool in forecast.plans.tools), forecast.estimates.sizes.figures(), strict=True))


def test_large_tools_of_one_server_do_not_inflate_those_of_another():
    tools = {f"{server}_{n}": size for server, size in (("large", 900), ("unseen", 200)) for n in range(12)}
    script = Script(tools, [], server=lambda name: name.partition("_")[0])
    for session in range(32):
        found = [f"large_{(session + n) % 8}" for n in range(1 + session % 3)]
        script.session(tuple(found), found)
    sizes = sizes_from_names(script)
    assert sizes["large_0"].value == pytest.approx(900, rel=0.1)
    assert sizes["large_11"].value > 1.5 * ASSUMED
    assert (sizes["unseen_0"].value, sizes["unseen_0"].basis) == (ASSUMED, "assumed")


def test_a_coding_clients_own_tools_are_larger_than_a_servers():
    script = Script({"read_page": 200}, host="claude-code", server=lambda _: "wiki")
    script.session(["read_page"], base=20_000)
    sizes = sizes_from_names(script, [Entry(name, "builtin", "none", deferred=False) for name in ("Bash", "WebFetch")])
    assert sizes["Bash"].value > sizes["WebFetch"].value > 2 * sizes["read_page"].value == 2 * ASSUMED
