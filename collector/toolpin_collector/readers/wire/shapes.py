"""The parts of a body that are read. The decoder skips the rest, and leaves `Raw` fields for whoever needs them."""

from typing import Any

from msgspec import Raw, Struct, field

_ABSENT = Raw()


class Named(Struct, gc=False):
    name: str | None = None
    arguments: Raw = _ABSENT


class ChatCall(Struct, gc=False):
    id: str | None = None
    function: Named | None = None
    custom: Named | None = None


class ConverseBlock(Struct, gc=False):
    id: str | None = field(default=None, name="toolUseId")
    name: str | None = None
    type: str | None = None
    status: str | None = None
    input: Raw = _ABSENT
    content: Raw = _ABSENT


class Item(Struct, gc=False):
    """A message, a content block or a Responses item. They nest in each other and share most of their keys."""

    type: str | None = None
    role: str | None = None
    content: "str | list[Item] | Item | None" = None
    text: Raw = _ABSENT
    id: str | None = None
    name: str | None = None
    input: Raw = _ABSENT
    tool_use_id: str | None = None
    call_id: str | None = None
    tool_call_id: Any = None
    arguments: Raw = _ABSENT
    output: Raw = _ABSENT
    is_error: bool | None = None
    status: Any = None
    error: Any = None
    action: Any = None  # of a web search
    query: Any = None  # this and the next are of OpenRouter's search
    matches: Raw = _ABSENT
    cache_control: Any = None
    caller: Any = None
    namespace: str | None = None
    execution: str | None = None
    server_name: str | None = None
    server_label: str | None = None
    mcp_server_name: str | None = None
    toolset_name: str | None = None
    tool_name: str | None = None
    tool_references: "list[Item] | None" = None
    tool_changes: "list[Item] | None" = None
    tools: Raw = _ABSENT
    tool: Any = None
    tool_calls: list[ChatCall] | None = None
    function_call: Named | None = None
    converse_call: ConverseBlock | None = field(default=None, name="toolUse")
    converse_result: ConverseBlock | None = field(default=None, name="toolResult")

    @property
    def blocks(self) -> "list[Item]":
        return self.content if isinstance(self.content, list) else []

    @property
    def scripted(self) -> bool:
        """Whether code that the model wrote made this call."""
        return isinstance(self.caller, dict) and self.caller.get("type") not in (None, "direct")


class WriteSplit(Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None
    ttl_12h_tokens: int | None = None


class InputDetails(Struct, gc=False):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_tokens_details: WriteSplit | None = None
    cache_creation_token_details: WriteSplit | None = None  # LiteLLM's


class OutputDetails(Struct, gc=False):
    reasoning_tokens: int | None = None


class ServerToolUse(Struct, gc=False):
    web_search_requests: int | None = None


class RouterTotals(Struct, gc=False):
    """The sum of the calls that OpenRouter made for one request. Its plain usage is that of the last."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    turns: int | None = None


class ConverseWrite(Struct, gc=False):
    ttl: str | None = None
    tokens: int | None = field(default=None, name="inputTokens")


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation: WriteSplit | None = None
    iterations: "list[Usage] | None" = None
    type: str | None = None  # of an iteration
    model: str | None = None  # of an iteration
    speed: str | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    server_tool_use: ServerToolUse | None = None
    total_tokens: int | None = None
    reasoning_tokens: int | None = None
    output_tokens_details: OutputDetails | None = None
    completion_tokens_details: OutputDetails | None = None
    deferred_tools_details: RouterTotals | None = None
    total_input_tokens: int | None = None  # Gemini's
    input_tokens_details: InputDetails | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: InputDetails | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek's
    cached_tokens: int | None = None  # Moonshot's
    converse_input: int | None = field(default=None, name="inputTokens")
    converse_output: int | None = field(default=None, name="outputTokens")
    converse_total: int | None = field(default=None, name="totalTokens")
    converse_read: int | None = field(default=None, name="cacheReadInputTokens")
    converse_write: int | None = field(default=None, name="cacheWriteInputTokens")
    converse_writes: list[ConverseWrite] | None = field(default=None, name="cacheDetails")

    @property
    def is_chat(self) -> bool:
        return self.prompt_tokens is not None or self.completion_tokens is not None


class Link(Struct, gc=False):
    """A conversation or a thread that the provider keeps."""

    id: str | None = None
    previous_message_id: str | None = None


class ToolConfig(Struct, gc=False):
    tools: Raw = _ABSENT
    choice: Any = field(default=None, name="toolChoice")


class Request(Struct, gc=False):
    model: str | None = None
    tools: Raw = _ABSENT
    messages: list[Item] | None = None
    input: str | list[Item | str] | None = None  # a list of strings asks for embeddings
    system: str | list[Item] | None = None
    cache_control: Any = None
    previous_response_id: str | None = None
    conversation: str | Link | None = None
    thread: Link | None = None
    functions: Raw = _ABSENT
    model_id: str | None = field(default=None, name="modelId")
    tool_config: ToolConfig | None = field(default=None, name="toolConfig")
    tool_choice: Any = None
    function_call: Any = None  # Chat Completions' older name for it
    max_tokens: Any = None
    prompt_cache_options: Any = None
    background: Any = None
    service_tier: Any = None
    speed: Any = None
    inference_geo: Any = None
    deferred_tools: Any = None  # OpenRouter's
    contents: Raw = _ABSENT  # Gemini's


class Choice(Struct, gc=False):
    message: Item | None = None
    usage: Usage | None = None  # where Moonshot puts it


class ConverseTier(Struct, gc=False):
    type: str | None = None
    latency: str | None = None


class AwsMetadata(Struct, gc=False):
    request_id: str | None = field(default=None, name="RequestId")


class Response(Struct, gc=False):
    id: str | None = None
    type: str | None = None
    object: str | None = None
    model: str | None = None
    content: str | list[Item] | None = None
    output: list[Item] | Choice | None = None  # Converse wraps one message
    choices: list[Choice] | None = None
    usage: Usage | None = None
    status: Any = None
    error: Any = None
    message: Any = None  # Bedrock's form of an error
    request_id: str | None = None
    created: float | None = None
    created_at: float | str | None = None
    tools: Raw = _ABSENT
    previous_response_id: str | None = None
    conversation: str | Link | None = None
    input_tokens: int | None = None  # the answer of a token count
    first_pass_usage: Usage | None = None  # added when a stream is assembled
    stop_reason: Any = None
    service_tier: str | None = None
    converse_tier: ConverseTier | None = field(default=None, name="serviceTier")
    converse_speed: ConverseTier | None = field(default=None, name="performanceConfig")
    aws_metadata: AwsMetadata | None = field(default=None, name="ResponseMetadata")
    aws_error: Any = field(default=None, name="Error")
    stream: Any = None  # the events of a ConverseStream, once the caller has made a list of them
    tool_choice: Any = None
    background: Any = None
    deferred_tools_details: RouterTotals | None = None
    steps: Raw = _ABSENT  # this and the next two are Gemini's
    candidates: Raw = _ABSENT
    usage_metadata: Raw = field(default=_ABSENT, name="usageMetadata")

    @property
    def counts(self) -> Usage | None:
        return self.usage or next((choice.usage for choice in self.choices or () if choice.usage), None)

    @property
    def tiers(self) -> tuple[str | None, ...]:
        tier, speed = self.converse_tier, self.converse_speed
        return self.service_tier, tier.type if tier else None, speed.latency if speed else None

    @property
    def stopped_early(self) -> bool:
        return self.stop_reason == "pause_turn" or self.status in ("incomplete", "in_progress", "failed")

    @property
    def turn(self) -> list[Item]:
        """What the model produced, in the shape that it takes in a later request's history."""
        if isinstance(self.output, list):
            return self.output
        choices = [self.output] if self.output else self.choices
        if choices:
            return [choices[0].message] if choices[0].message else []
        return [Item(role="assistant", content=self.content)]


def present(raw: Raw) -> bool:
    return len(raw) > 4 or bytes(raw) not in (b"", b"null")
