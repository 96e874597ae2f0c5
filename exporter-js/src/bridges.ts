/** What went through a bridge, as the line's `bridged`: the names of tools, in place of arguments and results. */

import { calledTools, foundTools, queryOf } from "./bridge-names";
import { type Bridge, bridgeByName, findBridges, lookups, type Shape } from "./bridge-pairs";
import { child, isObject, type Json, kind, objects, text } from "./json";
import { lastTurn, responseTurn } from "./turns";
import { warn } from "./warnings";

/** The bridges of one tool list. Where the provider calls an MCP server itself, the list need not show its tools. */
export interface Bridges {
  listed: Bridge[];
  described: Bridge[];
  hasServers: boolean;
}

type Call = [id: string, name: string, input: unknown];

export function bridgesIn(tools: Json[]): Bridges | undefined {
  const described = describedBridges();
  const listed = findBridges(shapes(tools, ""), described);
  const hasServers = tools.some((tool) => ["mcp", "mcp_toolset"].includes(kind(tool)));
  return listed.length || hasServers ? { listed, described, hasServers } : undefined;
}

/** The results that follow the model's last turn, then the calls of this one. */
export function readBridged(request: Json, response: Json, bridges: Bridges, keepQueries: boolean): Json[] | undefined {
  const history = objects(request.messages ?? request.input);
  const [start, end] = lastTurn(history);
  const turn = responseTurn(response);
  const names = new Map(calls([...history.slice(start, end), ...turn]).map(([id, name]) => [id, name]));

  const found = ([id, content]: [string, unknown]): Json[] => {
    // A request that continues a stored response does not say whose result it holds.
    const name = names.get(id);
    const bridge = name ? bridgeOf(name, bridges) : bridges.listed[0];
    if (!bridge?.search || name === bridge.call) return [];
    const tools = foundTools(content, Boolean(name && bridge.call), bridge.tool);
    return tools ? [{ id, via: name ?? bridge.search, found: tools }] : [];
  };
  const used = ([id, via, input]: Call): Json[] => {
    const bridge = bridgeOf(via, bridges);
    if (via === bridge?.call) return [{ id, via, called: calledTools(input, bridge.tool, bridge.server) }];
    return bridge ? [{ id, via, query: keepQueries ? queryOf(input, bridge.query) : undefined }] : [];
  };
  const fresh = results(history.slice(end)).flatMap(found);
  const uses = [...fresh, ...calls(turn).flatMap(used), ...results(turn).flatMap(found)].filter((use) => use.id);
  return uses.length ? uses : undefined;
}

function bridgeOf(name: string, { listed, described, hasServers }: Bridges): Bridge | undefined {
  const own = listed.find((bridge) => name === bridge.call || lookups(bridge).includes(name));
  return own ?? (hasServers ? bridgeByName(name, described) : undefined);
}

function describedBridges(): Bridge[] {
  try {
    const rows: unknown = JSON.parse(process.env.TOOLPIN_BRIDGES || "[]");
    if (Array.isArray(rows) && rows.every(isBridge)) return rows;
  } catch {
    // The warning below says how to write it.
  }
  warn('TOOLPIN_BRIDGES is ignored: write it as [{"search": "find", "call": "run", "tool": "name"}]');
  return [];
}

function isBridge(row: unknown): row is Bridge {
  return isObject(row) && "search" in row && "call" in row && Object.values(row).every(text);
}

function shapes(tools: Json[], prefix: string): Shape[] {
  return tools.flatMap((tool) => {
    if (kind(tool) === "namespace") return shapes(objects(tool.tools), `${text(tool.name)}.`);
    const own = [tool.function, tool.toolSpec].find(isObject) ?? tool;
    const schema = own.input_schema ?? own.parameters ?? child(own, "inputSchema").json;
    if (!text(own.name) || kind(tool).startsWith("tool_search")) return [];
    return [{ name: prefix + text(own.name), description: text(own.description), schema }];
  });
}

function blocksOf(item: Json): Json[] {
  return item.role !== "tool" && objects(item.content).length ? objects(item.content) : [item];
}

function calls(turn: Json[]): Call[] {
  const chat = turn.flatMap((item) => objects(item.tool_calls));
  const own = chat.map((call): Call => {
    const { name, arguments: input } = child(call, "function");
    return [text(call.id), text(name), input];
  });
  for (const block of turn.flatMap(blocksOf)) {
    const use = block.toolUse;
    if (isObject(use)) own.push([text(use.toolUseId), text(use.name), use.input]);
    else if (["tool_use", "mcp_tool_use"].includes(kind(block))) {
      own.push([text(block.id), nameIn(block.server_name, "_", block), block.input]);
    } else if (["function_call", "mcp_call"].includes(kind(block))) {
      const name = nameIn(block.namespace ?? block.server_label, ".", block);
      own.push([text(block.call_id ?? block.id), name, block.arguments]);
    }
  }
  return own;
}

function nameIn(group: unknown, separator: string, call: Json): string {
  return text(group) && group !== call.name ? text(group) + separator + text(call.name) : text(call.name);
}

function results(items: Json[]): [id: string, content: unknown][] {
  return items.flatMap(blocksOf).flatMap((block): [string, unknown][] => {
    if (block.role === "tool") return [[text(block.tool_call_id), block.content ?? ""]];
    if (isObject(block.toolResult)) return [[text(block.toolResult.toolUseId), block.toolResult.content]];
    if (!["tool_result", "mcp_tool_result", "function_call_output", "mcp_call"].includes(kind(block))) return [];
    const content = "output" in block ? block.output : (block.content ?? "");
    return [[text(block.tool_use_id ?? block.call_id ?? block.id), content]];
  });
}
