"""A model that opens namespaces by name makes no keyword search."""

import json

from tests.support.exchanges import function, responses
from tests.support.scripted_traffic import analyzed
from toolpin.cli.tool_lists import read_tool_list
from toolpin.views.words.needs import remedy
from toolpin_analysis.searches.check import Budgets, check_list


def namespace(name, *members):
    tools = [function(each, defer_loading=True) for each in members]
    return {"type": "namespace", "name": name, "description": "Generated.", "tools": tools}


SPACES = {"ops": namespace("ops", "get_depot", "get_route"), "money": namespace("money", "get_invoice")}
TOOLS = [{"type": "tool_search"}, *SPACES.values()]


def session(number, opened, called):
    output, hosted = [], {"execution": "server", "status": "completed"}
    for name in opened:
        output += [
            {"type": "tool_search_call", "id": f"ts_{number}{name}", "arguments": {"paths": [name]}, **hosted},
            {"type": "tool_search_output", "id": f"to_{number}{name}", "tools": [SPACES[name]], **hosted},
        ]
    output.append({"type": "function_call", "call_id": f"c{number}", "name": called, "namespace": opened[-1]})
    return {"session": f"s{number}", **responses(output, tools=TOOLS, response_id=f"resp_{number}")}


def test_the_namespace_gets_the_words_and_no_tool_is_told_to_repeat_its_name():
    steps = [(["ops"], "get_route"), (["money"], "get_invoice"), (["money", "ops"], "get_depot")]
    result = analyzed([session(number, *steps[number % 3]) for number in range(30)])
    (need,) = result.needs
    assert (need.cause, need.tool, result.wording) == ("wording", "ops.get_depot", None)
    assert "description of ops what" in remedy(need)


def test_a_reworded_namespace_is_a_change_to_the_list(tmp_path):
    def read(name, tools):
        (tmp_path / name).write_text(json.dumps(tools))
        return read_tool_list(tmp_path / name, False)

    old, new = read("old.json", TOOLS), read("new.json", [*TOOLS[:2], SPACES["money"] | {"description": "Other."}])
    assert check_list(new, old, None, "gpt-5.4", Budgets()).reworded == ["money"]
