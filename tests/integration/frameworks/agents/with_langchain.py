from langchain.agents import create_agent
from langchain.agents.middleware import ProviderToolSearchMiddleware, ToolSearchMiddleware
from langchain.chat_models import init_chat_model
from loop import collect, wait
from toolbox import FUNCTIONS, INSTRUCTIONS, NAMES, QUESTION

MODELS = {
    "messages": {"model": "anthropic:claude-sonnet-4-6"},
    "responses": {"model": "openai:gpt-5.4", "use_responses_api": True},
    "chat": {"model": "openai:gpt-5.4", "use_responses_api": False, "stream_usage": True},
}
MIDDLEWARE = {"hosted": ProviderToolSearchMiddleware, "client": ToolSearchMiddleware}


def build(job, advice):
    middleware = [MIDDLEWARE[job.search](searchable_tools=None if advice else NAMES)] if job.search else []
    tools = advice.with_advice(FUNCTIONS) if advice else FUNCTIONS
    agent = create_agent(init_chat_model(**MODELS[job.api]), tools, system_prompt=INSTRUCTIONS, middleware=middleware)

    def ask(session):
        given = {"messages": [QUESTION]}, {"configurable": {"thread_id": session}}
        modes = ["values", "messages"] if job.stream else ["values"]
        if job.asynchronous:
            events = wait(collect(agent.astream(*given, stream_mode=modes)))
        else:
            events = list(agent.stream(*given, stream_mode=modes))
        return events[-1][1]["messages"][-1].text

    return ask
