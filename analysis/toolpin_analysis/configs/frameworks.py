"""Python agent frameworks: the advice through each one's own switch."""

from toolpin_analysis.configs import anthropic, openai
from toolpin_analysis.configs.advice import NEW_SESSIONS_ONLY, Advice, Draft
from toolpin_analysis.configs.pins_code import PinsCode, pins_code
from toolpin_analysis.configs.quoting import python_set
from toolpin_analysis.model.result import CohortResult

_LANGCHAIN = '''\
from langchain_core.tools import BaseTool, tool

{constants}

def with_advice(tools{task}):
    """{does} Give with_advice(tools) to create_agent or bind_tools."""
    advised = []
    for each in tools:
        if isinstance(each, dict):
            advised += [] if each.get("type", "").startswith("tool_search") else [each]
            continue
        each = each if isinstance(each, BaseTool) else tool(each)
        extras = {{key: value for key, value in (each.extras or {{}}).items() if key != "defer_loading"}}
{body}'''
_LANGCHAIN_SEARCH = """\
        if each.name not in PINS:
            extras.pop("cache_control", None)
            extras["defer_loading"] = True
        advised.append(each.model_copy(update={"extras": extras}))
    defers = any(isinstance(each, BaseTool) and each.name not in PINS for each in advised)
    return advised + SEARCH if defers else advised
"""
_LANGCHAIN_LOAD_ALL = """\
        advised.append(each.model_copy(update={"extras": extras}))
    return advised
"""
_PYDANTIC_AI = '''\
from dataclasses import replace

from pydantic_ai.capabilities import PrepareTools

{constants}

def with_advice(context, tools{task}):
    """{does} Use it as Agent(..., capabilities=[ADVICE])."""
    return [replace(tool, defer_loading={defers}) for tool in tools]


ADVICE = PrepareTools(with_advice)
'''
_OPENAI_AGENTS = '''\
from copy import copy
from dataclasses import replace

from agents import CustomTool, FunctionTool, HostedMCPTool, ToolSearchTool{imports}

{constants}

def with_advice(tools{task}):
    """{does} Use it as Agent(..., tools=with_advice(tools))."""
    advised = []
    for tool in tools:
        if isinstance(tool, FunctionTool):
            tool = copy(tool)
            tool.defer_loading = {function}
{grouping}\
        elif isinstance(tool, CustomTool):
            tool = replace(tool, defer_loading={custom})
        elif isinstance(tool, HostedMCPTool):
            deferred = {server}
            tool = replace(tool, tool_config={{**tool.tool_config, "defer_loading": deferred}})
        if not isinstance(tool, ToolSearchTool):
            advised.append(tool)
{ending}'''
_AGENTS_GROUPING = """\
            for name, (description, members) in NEW_NAMESPACES.items():
                if tool.qualified_name in members:
                    [tool] = tool_namespace(name=name, description=description, tools=[tool])
"""
_AGENTS_SEARCH = """\
    search = [tool for tool in tools if isinstance(tool, ToolSearchTool)] or [ToolSearchTool()]
    defers = any(getattr(tool, "tool_config", vars(tool)).get("defer_loading") for tool in advised)
    return search + advised if defers else advised
"""
_STRANDS_MODEL = '''

class AdvisedModel(AnthropicModel):
    """Use it in place of AnthropicModel."""
{attribute}
    def format_request(self, *arguments, **options):
        request = super().format_request(*arguments, **options)
        return {{**request, "tools": with_advice(request["tools"]{task})}} if request.get("tools") else request
'''
_STRANDS_AS_IT_IS = """\
# Strands loads every tool, which is the advice: there is nothing to set.
# Tool search would take AnthropicModel in place of BedrockModel, whose Converse API has none,
# and a subclass that marks tools as deferred. toolpin writes that subclass once it advises search.
"""
_NO_NAMESPACES = (
    "The predicted saving counts on namespaces, which {} cannot send. Without them, deferring may save little. "
    "Try it as an experiment first."
)


def fits(result: CohortResult) -> bool:
    return anthropic.fits(result) or openai.fits(result)


# These two can search by themselves, on any API.
def fits_langchain(result: CohortResult) -> bool:
    return fits(result) or result.framework == "langchain"


def fits_pydantic_ai(result: CohortResult) -> bool:
    return fits(result) or result.framework == "pydantic-ai"


def fits_strands(result: CohortResult) -> bool:
    return anthropic.fits(result) or result.api == "converse" or result.framework == "strands"


def write_langchain(advice: Advice) -> Draft:
    notes = [NEW_SESSIONS_ONLY]
    if not advice.searches:
        snippet = _LANGCHAIN.format(constants="", task="", does=_does(advice), body=_LANGCHAIN_LOAD_ALL)
        notes.append("Remove ProviderToolSearchMiddleware and ToolSearchMiddleware.")
        return Draft("python", snippet.replace("\n" * 4, "\n" * 3), notes)
    if _searches_by_itself(advice.result):
        search = "[]  # ToolSearchMiddleware brings its own"
        notes.append("Keep ToolSearchMiddleware, but remove its searchable_tools: it follows these marks.")
    else:
        hosted = anthropic.SEARCH_TOOL if anthropic.fits(advice.result) else {"type": "tool_search"}
        search = f"[{hosted}]".replace("'", '"')
        notes.append("Remove ProviderToolSearchMiddleware. If you use ToolSearchMiddleware instead, empty SEARCH.")
    pins = _pins(advice)
    snippet = _LANGCHAIN.format(
        constants=f"{pins.constants}SEARCH = {search}\n",
        task=pins.parameter,
        does=_does(advice),
        body=_LANGCHAIN_SEARCH.replace("PINS", pins.chosen),
    )
    if advice.namespaces:
        notes.append(_NO_NAMESPACES.format("LangChain"))
    return Draft("python", snippet, notes)


def write_pydantic_ai(advice: Advice) -> Draft:
    pins = _pins(advice)
    snippet = _PYDANTIC_AI.format(
        constants=pins.constants if advice.searches else "",
        task=pins.parameter,
        does=_does(advice),
        defers=f"tool.name not in {pins.chosen}" if advice.searches else "False",
    )
    notes = [NEW_SESSIONS_ONLY, "Remove the tools argument of any ToolSearch capability: it would defer those again."]
    if advice.task_pins:
        notes.append("For a task, use PrepareTools(functools.partial(with_advice, task=task)) in place of ADVICE.")
    if advice.namespaces:
        notes.append(_NO_NAMESPACES.format("pydantic-ai"))
    return Draft("python", snippet.replace("\n" * 4, "\n" * 3), notes)


def write_openai_agents(advice: Advice) -> Draft:
    if not advice.searches:
        never = dict.fromkeys(("function", "custom", "server"), "False")
        snippet = _OPENAI_AGENTS.format(
            imports="", constants="", task="", does=_does(advice), grouping="", ending="    return advised\n", **never
        )
        return Draft("python", snippet.replace("\n" * 4, "\n" * 3), [NEW_SESSIONS_ONLY])
    pins = _pins(advice)
    constants = f"{pins.constants}PINNED_SERVERS = {python_set(advice.servers)}\n"
    grouped = bool(advice.namespaces)
    if grouped:
        constants += f"NEW_NAMESPACES = {openai.new_namespaces(advice)}\n"
    snippet = _OPENAI_AGENTS.format(
        imports=", tool_namespace" if grouped else "",
        constants=constants,
        does=_does(advice),
        task=pins.parameter,
        function=f"tool.qualified_name not in {pins.chosen}",
        grouping=_AGENTS_GROUPING if grouped else "",
        custom=f"tool.name not in {pins.chosen}",
        server='tool.tool_config["server_label"] not in PINNED_SERVERS',
        ending=_AGENTS_SEARCH,
    )
    from_servers = "The SDK loads every tool of mcp_servers. To defer them, pass agent.get_mcp_tools() as tools."
    notes = [*advice.server_notes(), NEW_SESSIONS_ONLY, from_servers]
    if grouped:
        notes.append(openai.DESCRIBE_NAMESPACES)
    return Draft("python", snippet, notes)


def write_litellm(advice: Advice) -> Draft:
    """The providers' own snippets take Chat Completions' shape too, and LiteLLM passes their marks on."""
    draft = (openai.write if openai.fits(advice.result) else anthropic.write)(advice)
    whole = "Append each reply's message to the history whole: its provider_specific_fields hold the searches."
    return draft._replace(notes=[*draft.notes, whole]) if advice.searches else draft


def write_strands(advice: Advice) -> Draft:
    if not advice.searches and not advice.switches:
        return Draft("python", _STRANDS_AS_IT_IS, [])
    if not anthropic.fits(advice.result):
        return Draft("python", "", ["Strands can defer tools only through AnthropicModel, on the Messages API."])
    draft = anthropic.write(advice)
    imports, rest = draft.snippet.split("\n\n", 1)
    model = _STRANDS_MODEL.format(attribute="", task="")
    if advice.task_pins:
        model = _STRANDS_MODEL.format(attribute="\n    task = None  # Set it for each session.\n", task=", self.task")
    snippet = f"{imports}\n\nfrom strands.models.anthropic import AnthropicModel\n\n{rest}{model}"
    return Draft("python", snippet, [NEW_SESSIONS_ONLY, "Strands has no switch for tool search, so this adds one."])


def _searches_by_itself(result: CohortResult) -> bool:
    return not openai.fits(result) and (not anthropic.fits(result) or bool(anthropic.own_search_tools(result)))


def _pins(advice: Advice) -> PinsCode:
    return pins_code(advice, lambda pins: (tool.name for tool in pins if tool.pin_unit == "tool"))


def _does(advice: Advice) -> str:
    return "Keep PINS loaded and defer the rest." if advice.searches else "Load every tool, without search."
