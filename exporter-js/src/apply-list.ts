/** The advice for a tool list of Anthropic Messages or OpenAI Responses. */

import { type Advice, defers, keepsOwnPins, loadsServer } from "./advice";
import { changed, child, isEmpty, isObject, type Json, kind, objects, text } from "./json";
import { isChatTool, isSearchTool } from "./tools";

const ANTHROPIC_SEARCH = { type: "tool_search_tool_bm25_20251119", name: "tool_search_tool_bm25" };
/** Anthropic's own tools are versioned by date. */
const ANTHROPIC_TYPE = /^(mcp_toolset|tool_search_tool.*|.*_\d{8})$/;

export function adviseList(tools: Json[], advice: Advice, named: string): Json[] {
  if (advice.strategy === "unknown" || tools.every(isChatTool)) return tools;
  const seen = tools.find((tool) => "input_schema" in tool && advice.searchTools.includes(text(tool.name)));
  const ownSearch = named || (advice.strategy === "search" ? text(seen?.name) : "");
  const isSearch = (tool: Json) => isSearchTool(tool) || (!!ownSearch && tool.name === ownSearch);
  if (keepsOwnPins(advice) && tools.some(defersSome) && tools.some(isSearch)) return tools;
  if (!tools.some(isAnthropicTool)) return forResponses(tools, advice);
  if (ownSearch && advice.strategy === "search" && !tools.some((tool) => tool.name === ownSearch)) {
    throw new TypeError(`searchTool ${JSON.stringify(ownSearch)} is not in the list of tools`);
  }
  return forAnthropic(tools, advice, isSearch);
}

function isAnthropicTool(tool: Json): boolean {
  return "input_schema" in tool || ANTHROPIC_TYPE.test(kind(tool));
}

function defersSome(tool: Json): boolean {
  const configs = Object.values(child(tool, "configs"));
  return objects([tool, tool.default_config, ...configs, ...objects(tool.tools)]).some((part) => part.defer_loading);
}

function flagged(tool: Json, deferred: boolean): Json {
  return deferred || tool.defer_loading ? changed(tool, { defer_loading: deferred || undefined }) : tool;
}

function forAnthropic(tools: Json[], advice: Advice, isSearch: (tool: Json) => boolean): Json[] {
  const marked = tools.findLast((tool) => tool.cache_control);
  let result = tools.map((given) => {
    const tool = given === marked ? changed(given, { cache_control: undefined }) : given;
    if (kind(tool) === "mcp_toolset" && !loadsServer(advice, tool.mcp_server_name)) {
      return configured(tool, pinnedMembers(given, tools, advice));
    }
    if (kind(tool) === "mcp_toolset" || advice.strategy === "load_all" || isSearch(tool)) {
      return configured(flagged(tool, false), undefined);
    }
    if (["", "custom"].includes(kind(tool))) return flagged(tool, defers(advice, tool.name));
    return defers(advice, tool.name) ? tool : flagged(tool, false); // the provider's own are never newly deferred
  });
  if (!result.some(defersSome)) result = result.filter((tool) => !isSearch(tool));
  else if (!result.some(isSearch)) result.unshift({ ...ANTHROPIC_SEARCH });
  const lastLoaded = result.findLastIndex((tool) => !defersSome(tool));
  return result.map((tool, place) => {
    if (marked && place === lastLoaded) return changed(tool, { cache_control: marked.cache_control });
    return defersSome(tool) ? changed(tool, { cache_control: undefined }) : tool;
  });
}

/** An MCP server's pins. `git_hub_x` belongs to the server `git_hub` sooner than to `git`. */
function pinnedMembers(toolset: Json, tools: Json[], advice: Advice): string[] {
  const prefix = (one: Json) => `${text(one.mcp_server_name)}_`;
  const toolsets = tools.filter((tool) => kind(tool) === "mcp_toolset");
  toolsets.sort((a, b) => prefix(b).length - prefix(a).length);
  const holds = (one: Json, pin: string) => {
    const listed = objects(one.tools).map((tool) => prefix(one) + text(tool.name));
    return listed.length ? listed.includes(pin) : pin.startsWith(prefix(one));
  };
  return advice.pins
    .filter((pin) => !tools.some((tool) => tool.name === pin) && toolsets.find((one) => holds(one, pin)) === toolset)
    .map((pin) => pin.slice(prefix(toolset).length));
}

/** Defers all of a toolset but `pinned`, or with undefined, nothing. What is enabled stays as it is. */
function configured(toolset: Json, pinned: string[] | undefined): Json {
  const orNothing = (config: Json) => (isEmpty(config) ? undefined : config);
  const withFlag = (config: unknown, flag: boolean | undefined) =>
    orNothing(changed(isObject(config) ? config : {}, { defer_loading: flag }));
  const given = new Map(Object.entries(child(toolset, "configs")));
  const configs = [...new Set([...given.keys(), ...(pinned ?? [])])]
    .sort()
    .map((name) => [name, withFlag(given.get(name), pinned?.includes(name) ? false : undefined)] as const);
  return changed(toolset, {
    default_config: withFlag(toolset.default_config, pinned && true),
    configs: orNothing(Object.fromEntries(configs.filter(([, config]) => config))),
  });
}

function forResponses(tools: Json[], advice: Advice): Json[] {
  let result = tools.map((tool) => responsesTool(tool, advice));
  for (const { name, description, members } of advice.namespaces) {
    const moved = result.filter((tool) => kind(tool) === "function" && members.includes(text(tool.name)));
    const namespace = { type: "namespace", name, description, tools: moved };
    if (moved.length) result = [...result.filter((tool) => !moved.includes(tool)), namespace];
  }
  if (result.some(defersSome)) return result.some(isSearchTool) ? result : [{ type: "tool_search" }, ...result];
  // A client-side search beside a list that defers nothing finds tools that are kept elsewhere.
  const keepOwn = !tools.some(defersSome);
  return result.filter((tool) => !isSearchTool(tool) || (keepOwn && tool.execution === "client"));
}

function responsesTool(tool: Json, advice: Advice): Json {
  if (["function", "custom"].includes(kind(tool)) && !isChatTool(tool)) return flagged(tool, defers(advice, tool.name));
  if (kind(tool) === "namespace") {
    const deferred = (member: Json) =>
      !loadsServer(advice, tool.name) && defers(advice, `${text(tool.name)}.${text(member.name)}`);
    return changed(tool, { tools: objects(tool.tools).map((member) => flagged(member, deferred(member))) });
  }
  if (kind(tool) !== "mcp") return tool;
  // A server loads only whole. `servers` is the best choice of those; without it, one pin is enough.
  const hasPin = !advice.servers && advice.pins.some((pin) => pin.startsWith(`${text(tool.server_label)}.`));
  return flagged(tool, !loadsServer(advice, tool.server_label) && !hasPin);
}
