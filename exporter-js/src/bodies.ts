/** The allow-list for whole requests and responses. Nothing is copied unless it is named here or in its helpers. */

import { cutBlock, cutChatMessage, cutEarlier, isSearchCall, parts, references } from "./blocks";
import { child, isObject, type Json, kind, objects, pick } from "./json";
import { cutChoice } from "./tools";
import { lastTurn } from "./turns";

const SHARED = ["model", "previous_response_id", "prompt_cache_retention", "service_tier", "background"];
const REQUEST = [...SHARED, "modelId", "stream", "max_tokens", "conversation", "speed", "inference_geo"];
const REQUEST_PARTS = {
  cache_control: ["type", "ttl"],
  thread: ["type", "previous_message_id"],
  conversation: ["id"],
  prompt_cache_options: ["mode", "ttl", "prewarm"],
  deferred_tools: ["protocol", "profile"],
};
const RESPONSE = [
  ...SHARED,
  ...["id", "request_id", "type", "object", "role", "status", "created", "created_at", "stop_reason"],
];
const RESPONSE_PARTS = {
  conversation: ["id"],
  prompt_cache_options: ["mode", "ttl"],
  prompt_cache_diagnostics: ["type", "reason", "cache_missed_tokens"],
  error: ["type", "code"],
  serviceTier: ["type"],
  performanceConfig: ["latency"],
};
// OpenRouter's totals, and Gemini's usage, by which the collector says that it does not read that API.
const OTHER_USAGE = ["deferred_tools_details", "usageMetadata"];
const USAGE_LABELS = ["type", "model", "service_tier", "speed", "inference_geo", "ttl"];
const USUAL_SEARCH_TOOLS = ["ToolSearch", "tool_search", "tool_search_tool", "search_tools", "find_tools"];

/** Everything but `tools`, which travel as a catalog. */
export function cutRequest(request: Json, keepQueries: boolean): Json {
  const kept = withParts(request, REQUEST, REQUEST_PARTS);
  const choice = [request.tool_choice, request.function_call, child(request, "toolConfig").toolChoice].find(isObject);
  if (choice) kept.tool_choice = cutChoice(choice);
  if (request.mcp_servers) kept.mcp_servers = objects(request.mcp_servers).map((one) => pick(one, ["type", "name"]));
  if ("messages" in request) kept.messages = cutMessages(objects(request.messages), keepQueries);
  if ("input" in request) kept.input = cutItems(objects(request.input), keepQueries);
  return kept;
}

export function cutResponse(response: Json, keepQueries: boolean): Json {
  const kept = withParts(response, RESPONSE, RESPONSE_PARTS);
  const cut = (blocks: unknown) => objects(blocks).map((block) => cutBlock(block, keepQueries && isSearchCall(block)));
  const converse = child(response, "output").message;
  if (isObject(converse)) kept.output = { message: { role: "assistant", content: cut(converse.content) } };
  for (const key of ["content", "output"]) if (Array.isArray(response[key])) kept[key] = cut(response[key]);
  if ("choices" in response) {
    kept.choices = objects(response.choices).map((choice) => ({
      ...pick(choice, ["index", "finish_reason"]),
      message: cutChatMessage(child(choice, "message")),
    }));
  }
  // Moonshot puts the usage in a choice.
  const usage = [response, ...objects(response.choices)].map((each) => each.usage).find(isObject);
  if (usage) kept.usage = cutUsage(usage);
  for (const key of OTHER_USAGE) if (isObject(response[key])) kept[key] = cutUsage(response[key]);
  // A request that uses a stored prompt does not show its `tool_choice`.
  if (isObject(response.tool_choice)) kept.tool_choice = cutChoice(response.tool_choice);
  if (isObject(response.diagnostics)) {
    kept.diagnostics = parts(response.diagnostics, ["cache_miss_reason"], ["type", "cache_missed_input_tokens"]);
  }
  return kept;
}

/** Counts at any depth, and the few labels that decide their price. */
export function cutUsage(usage: Json): Json {
  const kept: Json = {};
  for (const [key, value] of Object.entries(usage)) {
    if (typeof value === "number" || (typeof value === "string" && USAGE_LABELS.includes(key))) kept[key] = value;
    else if (isObject(value)) kept[key] = cutUsage(value);
    else if (Array.isArray(value)) kept[key] = objects(value).map(cutUsage);
  }
  return kept;
}

/** How much the request asks to have cached, and the lifetime in its last marker. */
export function cacheFields(request: Json, toolMarker: Json | undefined): Json {
  const inConversation = isObject(request.cache_control) ? request.cache_control : lastMarker(request.messages);
  const last = inConversation ?? lastMarker(request.system) ?? toolMarker;
  const scope = last ? "prefix" : "none";
  return {
    cache_scope: inConversation ? "conversation" : scope,
    cache_ttl: pick(last, ["ttl"]).ttl,
  };
}

function lastMarker(blocks: unknown): Json | undefined {
  if (!Array.isArray(blocks)) return undefined;
  for (let place = blocks.length - 1; place >= 0; place -= 1) {
    const block: unknown = blocks[place];
    if (!isObject(block)) continue;
    const marker = isObject(block.cache_control) ? block.cache_control : lastMarker(block.content);
    if (marker) return marker;
  }
  return undefined;
}

function withParts(body: Json, plain: string[], nested: Record<string, string[]>): Json {
  const kept = pick(body, plain);
  for (const [key, fields] of Object.entries(nested)) if (isObject(body[key])) kept[key] = pick(body[key], fields);
  return kept;
}

function cutMessages(messages: Json[], keepQueries: boolean): Json[] {
  const start = messages.findLastIndex((message) => message.role === "assistant");
  const searches = new Set(keepQueries ? customSearches(messages) : []);
  const kept = [];
  for (const [place, message] of messages.entries()) {
    const blocks = objects(message.content);
    if (place >= start) {
      kept.push({
        ...cutChatMessage(message),
        content: blocks.map((block) => cutBlock(block, searches.has(block))),
      });
      continue;
    }
    const content = cutEarlier(blocks);
    for (const block of blocks) if (searches.has(block)) content.push(cutBlock(block));
    if (content.length) kept.push({ ...pick(message, ["role"]), content });
  }
  return kept;
}

/** A custom search is an ordinary call. Its tool is known by a result with tool references, or by a usual name. */
function customSearches(messages: Json[]): Json[] {
  const blocks = messages.flatMap((message) => objects(message.content));
  const calls = blocks.filter((block) => kind(block) === "tool_use");
  const results = blocks.filter((block) => kind(block) === "tool_result" && references(block).length);
  const answered = new Set(results.map((block) => block.tool_use_id));
  const names = [...USUAL_SEARCH_TOOLS, ...calls.filter((call) => answered.has(call.id)).map((call) => call.name)];
  return calls.filter((call) => names.includes(call.name));
}

function cutItems(items: Json[], keepQueries: boolean): Json[] {
  const [start] = lastTurn(items);
  const latest = items.slice(start).map((item) => cutBlock(item, keepQueries && isSearchCall(item)));
  return [...cutEarlier(items.slice(0, start)), ...latest];
}
