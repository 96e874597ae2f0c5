/** The advice for the tools of the Vercel AI SDK. */

import { type Advice, defers, keepsOwnPins, loadsServer } from "./advice";
import { changed, child, isObject, type Json, text } from "./json";

type Entry = [name: string, tool: Json];

const PROVIDERS = ["anthropic", "openai"];
const PROVIDER_SEARCH = /^(anthropic|openai)\.tool_search/;
/** Marks the SDK's `toolSearch()`, which runs in the application and goes by a tool's own `deferLoading`. */
const SDK_SEARCH = Symbol.for("vercel.ai.toolSearch");

export function adviseToolSet(tools: Record<string, Json>, advice: Advice, searchTool: unknown): Record<string, Json> {
  const given = Object.entries(tools);
  const isSearch = ([name, tool]: Entry) =>
    SDK_SEARCH in tool || PROVIDER_SEARCH.test(text(tool.id)) || name === searchTool;
  const own = given.find(isSearch);
  if (advice.strategy === "unknown" || (keepsOwnPins(advice) && own && given.some(isDeferred))) return tools;
  const toDefer = given.filter((entry) => !isSearch(entry) && shouldDefer(entry, advice)).map(([name]) => name);
  if (!toDefer.length) {
    const loaded = given.filter((entry) => !isSearch(entry));
    return Object.fromEntries(loaded.map(([name, tool]) => [name, flagged(tool, undefined)]));
  }
  const search = own ?? (isObject(searchTool) && (["tool_search", searchTool] satisfies Entry));
  if (!search) throw new TypeError("the tools have no search tool, so pass the provider's as `searchTool`");
  if (!own && search[0] in tools) throw new TypeError("a tool is named tool_search, so name it as `searchTool`");
  const deferredBy = SDK_SEARCH in search[1] ? "sdk" : (PROVIDER_SEARCH.exec(text(search[1].id))?.[1] ?? "anthropic");
  const result = given.map(([name, tool]): Entry => {
    if (!toDefer.includes(name)) return [name, flagged(tool, undefined)];
    return [name, flagged(deferredBy === "openai" ? grouped(name, tool, advice) : tool, deferredBy)];
  });
  return Object.fromEntries([...(own ? [] : [search]), ...withBreakpointMoved(result)]);
}

function optionsOf(tool: Json, provider: string): Json {
  return child(child(tool, "providerOptions"), provider);
}

function withOptions(tool: Json, provider: string, changes: Json): Json {
  const options = changed(optionsOf(tool, provider), changes);
  return changed(tool, { providerOptions: { ...child(tool, "providerOptions"), [provider]: options } });
}

function isDeferred([, tool]: Entry): boolean {
  return Boolean(tool.deferLoading) || PROVIDERS.some((provider) => optionsOf(tool, provider).deferLoading);
}

/** A provider's own tools are never deferred. */
function shouldDefer([name, tool]: Entry, advice: Advice): boolean {
  const namespace = text(child(optionsOf(tool, "openai"), "namespace").name);
  if (tool.type === "provider" || !defers(advice, name)) return false;
  return !namespace || (!loadsServer(advice, namespace) && defers(advice, `${namespace}.${name}`));
}

function grouped(name: string, tool: Json, advice: Advice): Json {
  const home = advice.namespaces.find(({ members }) => members.includes(name));
  if (!home || optionsOf(tool, "openai").namespace) return tool;
  return withOptions(tool, "openai", { namespace: { name: home.name, description: home.description } });
}

/** `deferredBy` is a provider or "sdk", or undefined to load the tool. */
function flagged(given: Json, deferredBy: string | undefined): Json {
  let tool = changed(given, { deferLoading: deferredBy === "sdk" || undefined });
  for (const provider of PROVIDERS) {
    if (provider === deferredBy || optionsOf(tool, provider).deferLoading) {
      tool = withOptions(tool, provider, { deferLoading: provider === deferredBy || undefined });
    }
  }
  return tool;
}

/** A deferred tool may not carry a cache breakpoint, and the SDK sends none for a provider's own tool. */
function withBreakpointMoved(entries: Entry[]): Entry[] {
  const markerOf = ([, tool]: Entry) =>
    optionsOf(tool, "anthropic").cacheControl ?? optionsOf(tool, "anthropic").cache_control;
  const marked = entries.findLast(markerOf);
  const lastLoaded = entries.findLast((entry) => !isDeferred(entry) && entry[1].type !== "provider");
  return entries.map((entry) => {
    const cacheControl = marked && entry === lastLoaded ? markerOf(marked) : undefined;
    if (!cacheControl && entry !== marked && !(isDeferred(entry) && markerOf(entry))) return entry;
    return [entry[0], withOptions(entry[1], "anthropic", { cacheControl, cache_control: undefined })];
  });
}
