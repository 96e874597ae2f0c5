"""The providers' APIs."""

from dataclasses import dataclass

# Of its tokens, what a deferred function keeps in the prompt as a `stub`. OpenAI documents only its name and
# description. But in github.com/andyjmorgan/tool-search-testing, 18 more such functions added 1,111 tokens where 18
# loaded ones added 1,178, and langchain-ai/langchain#38540 also found the schemas billed.
STUB_SHARE = 0.94
NAMESPACE_SIZE = 9  # OpenAI advises fewer than 10 functions
NAMESPACE_TOKENS = 35  # for one, beside its description: what is left of that experiment's 475 tokens
FRAMEWORKS_WITHOUT_NAMESPACES = frozenset({"langchain", "pydantic-ai"})  # they defer top-level functions only
SEARCHING_ROUTERS = frozenset({"openrouter"})  # platforms that search by themselves, and send on only what is loaded


@dataclass(frozen=True)
class Api:
    """The defaults are what toolpin assumes about an API that is not listed."""

    name: str | None = None  # a records.Api
    title: str = "an API with tool search"
    provider: str | None = None  # whose API it is taken to be where a log names only the provider
    searches: bool | None = None
    instead: str | None = None  # the API to move to for search, if not the model's own
    search_rereads: bool = True  # a server-side search starts a new pass, and usage counts both
    leaves_visible: str = "nothing"
    caches_unasked: bool = False
    cache_marker: str | None = None  # the field that asks for caching
    refuses: tuple[str, ...] = ()  # tool lists that get a 400, by records.ErrorKind
    source: str = ""


APIS = (
    Api(
        "messages",
        "Anthropic's Messages API",
        "anthropic",
        searches=True,
        cache_marker="cache_control",
        refuses=("search_unsupported", "all_deferred", "deferred_cache_control"),
        source="https://platform.claude.com/docs/en/agents-and-tools/tool-use/tool-search-tool",
    ),
    Api(
        "responses",
        "the Responses API",
        "openai",
        searches=True,
        search_rereads=False,
        leaves_visible="stub",
        caches_unasked=True,
        refuses=("search_unsupported", "deferred_without_search"),
        source="https://developers.openai.com/api/docs/guides/tools-tool-search",
    ),
    Api(
        "chat",
        "Chat Completions",
        searches=False,
        caches_unasked=True,
        source="the openai package, types/shared_params/function_definition.py",
    ),
    Api(
        "converse",
        "Converse",
        searches=False,
        instead="Bedrock's InvokeModel API",
        cache_marker="cachePoint",
        source="https://platform.claude.com/docs/en/agents-and-tools/tool-use/tool-search-tool",
    ),
)
UNKNOWN_API = Api()


def api_of(name: str | None, provider: str | None) -> Api:
    if name:
        return next((api for api in APIS if api.name == name), UNKNOWN_API)
    return next((api for api in APIS if provider and api.provider == provider), UNKNOWN_API)
