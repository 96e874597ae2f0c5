from loop import collect, wait
from pydantic_ai import Agent
from pydantic_ai.capabilities import ToolSearch
from toolbox import FUNCTIONS, INSTRUCTIONS, QUESTION

MODELS = {
    "messages": "anthropic:claude-sonnet-4-6",
    "responses": "openai-responses:gpt-5.4",
    "chat": "openai-chat:gpt-5.4",
}


def build(job, advice):
    capabilities = [advice.ADVICE] if advice else []
    if job.search:
        strategy = "keywords" if job.search == "client" else None
        capabilities.append(ToolSearch(strategy, tools=None if advice else "all"))
    settings = {"max_tokens": 1024}  # with its default, it always streams from Anthropic
    agent = Agent(
        MODELS[job.api], instructions=INSTRUCTIONS, tools=FUNCTIONS, capabilities=capabilities, model_settings=settings
    )

    async def drain(context, events):
        await collect(events)

    def ask(session):
        handler = drain if job.stream else None
        return wait(agent.run(QUESTION, conversation_id=session, event_stream_handler=handler)).output

    return ask
