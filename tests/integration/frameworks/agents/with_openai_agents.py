from agents import Agent, ModelSettings, RunConfig, Runner, ToolSearchTool, function_tool, set_trace_processors
from loop import collect, wait
from toolbox import FUNCTIONS, INSTRUCTIONS, QUESTION

set_trace_processors([])  # the default one uploads to OpenAI


def build(job, advice):
    tools = [function_tool(each, defer_loading=bool(job.search)) for each in FUNCTIONS]
    tools += [ToolSearchTool()] if job.search else []
    tools = advice.with_advice(tools) if advice else tools
    settings = ModelSettings(tool_choice=job.tool_choice)
    agent = Agent("support", instructions=INSTRUCTIONS, model="gpt-5.4", tools=tools, model_settings=settings)

    async def ask(session):
        config = RunConfig(group_id=session)
        if not job.stream:
            return (await Runner.run(agent, QUESTION, run_config=config)).final_output
        result = Runner.run_streamed(agent, QUESTION, run_config=config)
        await collect(result.stream_events())
        return result.final_output

    return lambda session: wait(ask(session))
