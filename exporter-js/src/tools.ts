/** The allow-list for tool definitions. */

import { child, isObject, type Json, kind, mapValues, objects, pick, strings } from "./json";

// A provider's own tool keeps only these: its other settings hold addresses, tokens, file ids and user locations.
const LABELS = [
  ...["type", "name", "description", "strict", "defer_loading", "eager_input_streaming", "execution"],
  ...["mcp_server_name", "server_label", "server_description"],
];
const SCHEMAS = [
  ...["input_schema", "inputSchema", "parameters", "output_schema"],
  ...["input_examples", "format", "allowed_callers"],
];
const SWITCHES = ["enabled", "defer_loading"];

export function cutTools(tools: unknown): Json[] {
  return objects(tools).map(cutTool);
}

export function cutTool(tool: Json): Json {
  const kept: Json = {};
  for (const [key, value] of Object.entries(tool)) {
    if (SCHEMAS.includes(key) || (LABELS.includes(key) && typeof value !== "object")) kept[key] = value;
    else if (value !== null) kept[key] = cutPart(key, tool);
  }
  return kept;
}

function cutPart(key: string, tool: Json): unknown {
  switch (key) {
    case "function":
    case "custom":
    case "toolSpec":
      return cutTool(child(tool, key));
    case "tools":
      return cutTools(tool[key]);
    case "cache_control":
    case "cachePoint":
      return pick(tool[key], ["type", "ttl"]);
    case "systemTool":
      return pick(tool[key], ["name"]);
    case "default_config":
      return pick(tool[key], SWITCHES);
    case "configs":
      return mapValues(child(tool, key), (config) => pick(config, SWITCHES));
    case "allowed_tools": {
      const names = child(tool, key).tool_names ?? tool[key];
      return Array.isArray(names) ? strings(names) : undefined;
    }
  }
  return undefined;
}

export function isChatTool(tool: Json): boolean {
  return ["function", "custom"].includes(kind(tool)) && kind(tool) in tool;
}

/** A `tool_choice`, or any other reference to tools, as names alone. */
export function cutChoice(choice: Json): Json {
  const kept = pick(choice, ["type", "mode", "name", "namespace", "server_label"]);
  for (const key of ["function", "custom", "tool", "allowed_tools"]) {
    if (isObject(choice[key])) kept[key] = cutChoice(choice[key]);
  }
  if ("tools" in choice) kept.tools = objects(choice.tools).map(cutChoice);
  return kept;
}

/** Whether this is a provider's search tool, or OpenRouter's. */
export function isSearchTool(tool: Json): boolean {
  return /^(openrouter:)?tool_search/.test(kind(tool));
}

/** Tools whose definitions were sent before, as names alone. */
export function toolNames(tools: unknown): Json[] {
  return objects(tools).map((tool) => ({
    ...pick(tool, ["type", "name", "server_label"]),
    tools: "tools" in tool ? toolNames(tool.tools) : undefined,
  }));
}
