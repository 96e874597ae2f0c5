/** The allow-list for Anthropic content blocks, OpenAI Responses items and Chat Completions messages. */

import { child, isObject, type Json, kind, objects, pick, strings, text } from "./json";
import { cutChoice, cutTool, cutTools, toolNames } from "./tools";

const IDENTIFIERS = [
  ...["type", "id", "call_id", "tool_use_id", "name", "namespace", "server_name", "server_label", "toolset_name"],
  ...["is_error", "status", "execution"],
];
const TOOL_CARRIERS = ["tool_addition", "tool_removal", "additional_tools", "mcp_list_tools", "mcp_tool_listing"];
const ROUTER_SEARCH = "openrouter:tool_search";
const LASTING = [...TOOL_CARRIERS, "compaction", "configuration_update", ROUTER_SEARCH];
const QUERY_KEYS = ["query", "pattern", "queries", "paths", "keywords", "goal"];

/** Calls, results and tool lists keep their identifiers. Any other block keeps its type alone. */
export function cutBlock(block: Json, keepQuery = false): Json {
  const type = kind(block);
  if (type.endsWith("tool_use") || type.endsWith("_call")) return cutCall(block, keepQuery);
  if (type.endsWith("tool_result") || type.endsWith("_output")) return cutResult(block);
  if (TOOL_CARRIERS.includes(type)) return cutCarrier(block);
  if (type === ROUTER_SEARCH) {
    const fields = keepQuery ? [...IDENTIFIERS, "query"] : IDENTIFIERS;
    return { ...pick(block, fields), matches: objects(block.matches).map(cutEntry) };
  }
  const kept = pick(block, ["type", "role"]);
  if (type === "configuration_update") kept.tools = cutUpdate(child(block, "tools"));
  if (type === "compaction") kept.tool_changes = objects(block.tool_changes).map(cutCarrier);
  // Bedrock Converse has no types.
  return type ? kept : { ...kept, ...parts(block, ["toolUse", "toolResult"], ["toolUseId", "name", "status", "type"]) };
}

export function isSearchCall(block: Json): boolean {
  if (kind(block) === "server_tool_use") return /^(tool_search_tool|openrouter:tool_search)/.test(text(block.name));
  return kind(block) === "tool_search_call" || kind(block) === ROUTER_SEARCH;
}

/** The tools that an Anthropic search result, server-side or custom, loads. */
export function references({ content }: Json): Json[] {
  return objects(isObject(content) ? content.tool_references : content)
    .filter((item) => item.type === "tool_reference")
    .map((item) => pick(item, ["type", "tool_name"]));
}

export function cutChatMessage(message: Json): Json {
  const kept = Object.assign(pick(message, ["role", "tool_call_id"]), parts(message, ["function_call"], ["name"]));
  const calls = objects(message.tool_calls).map((call) =>
    Object.assign(pick(call, ["id", "type"]), parts(call, ["function", "custom"], ["name"])),
  );
  if (calls.length) kept.tool_calls = calls;
  return kept;
}

/** What blocks from before the last assistant turn still say about the tools in context. */
export function cutEarlier(blocks: Json[]): Json[] {
  const kept = [];
  for (const block of blocks) {
    const type = kind(block);
    if (type === "tool_search_output") {
      kept.push({ ...pick(block, IDENTIFIERS), tools: toolNames(block.tools) });
    } else if (type === "tool_result" || type === "tool_search_tool_result") {
      if (references(block).length) kept.push(cutBlock(block));
    } else if (LASTING.includes(type)) {
      kept.push(cutBlock(block));
    }
  }
  return kept;
}

/** Those of `keys` that hold an object, each with only these fields. */
export function parts(source: Json, keys: readonly string[], fields: readonly string[]): Json {
  const kept: Json = {};
  for (const key of keys) if (isObject(source[key])) kept[key] = pick(source[key], fields);
  return kept;
}

function cutCall(block: Json, keepQuery: boolean): Json {
  const kept = Object.assign(pick(block, IDENTIFIERS), parts(block, ["caller", "action"], ["type"]));
  if (block.error) kept.error = "withheld";
  if (keepQuery) for (const key of ["input", "arguments"]) if (key in block) kept[key] = query(child(block, key));
  return kept;
}

function query(input: Json): Json {
  const kept = pick(input, QUERY_KEYS);
  for (const key of QUERY_KEYS) if (Array.isArray(input[key])) kept[key] = strings(input[key]);
  return kept;
}

function cutResult(block: Json): Json {
  const kept = pick(block, IDENTIFIERS);
  const found = references(block);
  if (kind(block) === "tool_search_output") {
    kept.tools = cutTools(block.tools);
  } else if (kind(block) === "tool_result") {
    if (found.length) kept.content = found;
  } else if (isObject(block.content)) {
    const listed = "tool_references" in block.content ? found : undefined;
    kept.content = { ...pick(block.content, ["type", "error_code"]), tool_references: listed };
  }
  return kept;
}

function cutUpdate(update: Json): Json {
  const kept: Json = { remove: objects(update.remove).map(cutChoice) };
  for (const key of ["add", "replace"]) if (update[key]) kept[key] = objects(update[key]).map(cutEntry);
  return kept;
}

/** A tool that is added or found: its definition, or a reference to one. */
function cutEntry(entry: Json): Json {
  const kept = pick(entry, ["tool_id"]);
  if (isObject(entry.definition)) kept.definition = cutTool(entry.definition);
  if (isObject(entry.reference)) kept.reference = cutChoice(entry.reference);
  return kept;
}

function cutCarrier(block: Json): Json {
  const kept = pick(block, ["type", "id", "role", "server_label", "mcp_server_name"]);
  if ("tools" in block) kept.tools = cutTools(block.tools);
  if (isObject(block.tool)) {
    const definition = isObject(block.tool.definition) ? cutTool(block.tool.definition) : undefined;
    kept.tool = { ...pick(block.tool, ["type", "name", "server_name"]), definition };
  }
  return kept;
}
