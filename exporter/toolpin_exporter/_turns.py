"""Finds the model's turns in a history or a response, in any API's shape."""

from toolpin_exporter._json import Json, child, kind, objects


def made_by_model(item: Json) -> bool:
    """Whether a message or a Responses input item is part of an assistant turn."""
    if "role" in item:
        return bool(item["role"] == "assistant")
    if kind(item) == "tool_search_output":
        return item.get("execution") == "server"
    return not kind(item).endswith(("_output", "_response", "_update"))


def last_turn(history: list[Json]) -> tuple[int, int]:
    """Where the model's last turn starts and ends. Both are 0 if it has had none."""
    end = len(history)
    while end and not made_by_model(history[end - 1]):
        end -= 1
    start = end
    while start and made_by_model(history[start - 1]):
        start -= 1
    return start, end


def response_turn(response: Json) -> list[Json]:
    if "output" in response:
        return objects(response["output"]) or [child(child(response, "output"), "message")]
    choices = objects(response.get("choices"))
    return [child(choices[0], "message") if choices else {"content": response.get("content")}]
