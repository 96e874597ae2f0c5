"""Every command, route and page has a case in `benchmarks/features`."""

from typing import Literal, get_args, get_origin

from fastapi.routing import iter_route_contexts
from typer.main import get_command

from benchmarks.features.cases import CASES
from toolpin.cli import app


def commands():
    """A command whose argument is a choice, such as `experiment`, counts once for each."""
    for name, command in get_command(app).commands.items():
        kinds = [each.type_descriptor.annotation for each in command.params if each.param_type_name == "argument"]
        actions = [action for kind in kinds if get_origin(kind) is Literal for action in get_args(kind)]
        yield from [f"toolpin {name} {action}" for action in actions] or [f"toolpin {name}"]


def without_a_case(features):
    lines = [f"{case.line.replace('?', ' ')} " for case in CASES]
    return [feature for feature in features if not any(line.startswith(f"{feature} ") for line in lines)]


def test_every_command_has_a_case():
    assert {"toolpin sql", "toolpin experiment promote"} < set(commands())
    assert without_a_case([*commands(), "toolpin experiment pause"]) == ["toolpin experiment pause"]


def test_every_route_and_page_has_a_case(client):
    routes = iter_route_contexts(client.app.routes)
    served = {f"{method} {route.path}" for route in routes for method in route.methods - {"HEAD"}}
    assert {"GET /", "POST /v1/traces"} < served
    assert without_a_case([*served, "PUT /agent"]) == ["PUT /agent"]
