import json

import litellm
from loop import collect, wait
from toolbox import DEFINITIONS, FUNCTIONS, INSTRUCTIONS, QUESTION

MODELS = {
    "messages": "anthropic/claude-sonnet-4-6",
    "responses": "openai/responses/gpt-5.4",
    "chat": "openai/gpt-4.1",
    "converse": "bedrock/converse/us.anthropic.claude-sonnet-4-6",
}
SEARCH = {
    "messages": {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"},
    "responses": {"type": "tool_search"},
}
BY_NAME = {each.__name__: each for each in FUNCTIONS}


def build(job, advice):
    tools = [SEARCH[job.api], *({**each, "defer_loading": True} for each in DEFINITIONS)] if job.search else DEFINITIONS
    options = {"model": MODELS[job.api], "tools": advice.with_advice(tools) if advice else tools, "stream": job.stream}

    async def complete_later(**given):
        response = await litellm.acompletion(**options, **given)
        return await collect(response) if job.stream else response

    def complete(**given):
        response = wait(complete_later(**given)) if job.asynchronous else litellm.completion(**options, **given)
        return litellm.stream_chunk_builder(list(response)) if job.stream else response

    def ask(session):
        messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": QUESTION}]
        while (reply := complete(messages=messages, litellm_session_id=session).choices[-1].message).tool_calls:
            messages.append(reply)
            for call in reply.tool_calls:
                if function := BY_NAME.get(call.function.name):  # the provider's own searches are listed too
                    result = function(**json.loads(call.function.arguments))
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return reply.content

    return ask
