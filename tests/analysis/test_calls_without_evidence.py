"""A call that looks odd in a thin log is no pin, and no invented tool."""

import pytest
from msgspec.structs import replace

from tests.support.scripted import Script
from tests.support.scripted_traffic import finding
from toolpin_collector.records import Catalog, ToolResult


@pytest.mark.parametrize("server_side", [True, False])
def test_a_tool_that_the_provider_ran_exists_though_no_list_has_it(server_side):
    script = Script({"read": 300})
    for _ in range(6):
        script.session(["read", "fetch_page"])
    for record in script.records:
        record.calls = [replace(call, server_side=server_side) for call in record.calls]
    assert (finding(script.recommend(), "unknown_tool_called") is None) == server_side


@pytest.mark.parametrize(("found", "pins"), [(["read"], []), (None, ["read"])])
def test_a_result_shows_a_tool_deferred_though_its_search_is_not_in_the_log(found, pins):
    script = Script({"read": 300, "write": 300}, pins=[])
    flagless = [replace(each, deferred=None) if each.kind == "function" else each for each in script.catalog.entries]
    script.catalog = Catalog.of(flagless)
    script.catalogs = {script.catalog.id: script.catalog}
    for number in range(6):
        script.session(["read"], ("write",), ["write"])
        script.records[-4].tool_results = [ToolResult(f"unlogged-{number}", found=found)]
    assert script.recommend().verdict.current_pins == pins
