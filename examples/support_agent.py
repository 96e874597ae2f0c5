"""The tutorial's agent. It uses the real Anthropic SDK, and answers generated tickets with a pretend model."""

import argparse
import uuid
from typing import Any

import anthropic
import pretend_model

from toolpin_exporter import assignment, context, flush, instrument, outcome

MODEL = "claude-sonnet-4-6"

instrument(agent="support")
client = anthropic.Anthropic(api_key="unused", http_client=pretend_model.http_client())


def handle(ticket: str, tools: Any) -> bool:
    """Whether the ticket was solved."""
    messages: list[Any] = [{"role": "user", "content": f"Solve ticket {ticket}."}]
    while True:
        reply = client.messages.create(model=MODEL, max_tokens=1024, tools=tools, messages=messages)
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return any(block.type == "text" and block.text == "Solved." for block in reply.content)
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": "Done."} for call in calls]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def main(tickets: int) -> None:
    for _ in range(tickets):
        ticket = uuid.uuid4().hex
        with context(session=ticket):
            tools = assignment(model=MODEL).apply(pretend_model.TOOLS)
            outcome(handle(ticket, tools))
    print(f"Handled {tickets} generated tickets." if flush(60) else "toolpin did not answer. Is the server running?")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tickets", type=int)
    main(parser.parse_args().tickets)
