from strands import Agent, tool
from strands.models import BedrockModel
from strands.models.anthropic import AnthropicModel
from toolbox import FUNCTIONS, INSTRUCTIONS, QUESTION


def build(job, advice):
    """Strands has no switch for search, and always streams from Anthropic."""
    tools = list(map(tool, FUNCTIONS))

    def ask(session):
        if job.api == "converse":
            model = BedrockModel(model_id="us.anthropic.claude-sonnet-4-6", streaming=job.stream)
        else:
            model = getattr(advice, "AdvisedModel", AnthropicModel)(model_id="claude-sonnet-4-6", max_tokens=1024)
        names = {"trace_attributes": {"session.id": session}}
        agent = Agent(model, tools=tools, system_prompt=INSTRUCTIONS, callback_handler=None, **names)
        return str(agent(QUESTION)).strip()

    return ask
