/** Which of an agent's tools are a bridge: by a user's description, by a known pair of names, or by their shape. */

import { child, isEmpty, isObject, type Json } from "./json";

/** `search`, `call` and `describe` name tools. `tool`, `server` and `query` name arguments, if they are unusual. */
export interface Bridge {
  search?: string | undefined;
  call: string;
  describe?: string | undefined;
  tool?: string | undefined;
  server?: string | undefined;
  query?: string | undefined;
}

export interface Shape {
  name: string;
  description: string;
  schema: unknown;
}

/** The first row that fits holds. A test holds this to the collector's table. */
export const KNOWN: Bridge[] = [
  { search: "search_tools", call: "call_tool", tool: "name" },
  {
    search: "search_tools",
    call: "call_tool",
    describe: "get_tool_schema",
    tool: "tool_id",
  },
  { search: "mcp_tool_search", call: "mcp_tool_call", tool: "tool_name" },
  { search: "find_tool", call: "call_tool", tool: "tool_name" },
  {
    search: "mcp-find",
    call: "mcp-exec",
    describe: "find-tools",
    tool: "name",
  },
  { search: "mcp-find", call: "mcp-exec", tool: "name" },
  {
    search: "tool_search",
    call: "tool_call",
    describe: "tool_describe",
    tool: "calls",
  },
  {
    search: "tool_search",
    call: "tool_call",
    describe: "tool_describe",
    tool: "name",
  },
  { search: "tool_search", call: "tool_call", tool: "name" },
];

const NOUN = "(tool|function|action|operation|endpoint|capabilit(y|ie))";
const RUN = "(call|run|exec|execute|invoke|use|dispatch|proxy)";
const FIND = "(search|find|discover|look ?up|retrieve|list)";
// These are matched against the words of a name or a description, in lower case and with one space between them.
const NAMES_A_TOOL = new RegExp(`^(?!endpoint$)(mcp )?${NOUN}( name| id| slug)?$`); // a bare endpoint is an address
const ARGUMENTS = new RegExp(`^(${NOUN} |query )?(arg(ument)?s|param(eter)?s|inputs?|kwargs|payload)( json)?$`);
const QUERY =
  /^(search |tool |user )?(q|quer(y|ies)|pattern|keywords?|description|prompt|intent|need|task|goal|terms?)$/;
const CALL_NAME = new RegExp(`\\b(${RUN} (mcp |api )?${NOUN}|${NOUN} ${RUN})$`);
const SEARCH_NAME = new RegExp(`\\b(${FIND} (\\w+ )?${NOUN}s?|${NOUN}s? ${FIND})$`);
const PLAIN_SEARCH_NAME = new RegExp(`\\b(${FIND} tools?|tools? search)$`);
const DESCRIBE_NAME = /\b((describe|inspect) tools?|(tools?|endpoint) (describe|schemas?|details|info))$/;
const SAYS_RUN = new RegExp(`\\b(call|run|execute|invoke|dispatch)(e?s)? ((?!this )\\w+ ){0,4}${NOUN}\\b`);
const SAYS_FIND = new RegExp(`\\b(search|find|discover|look|retrieve)(e?s)? ((?!this )\\w+ ){0,6}(tool|${NOUN}s)\\b`);
const RUN_NAME = new RegExp(`\\b${RUN}$`);
const FIND_NAME = new RegExp(`\\b${FIND}\\b`);
const TOOLS = /\btools\b/;
const MOST_ARGUMENTS = 8;

export function lookups(bridge: Bridge): string[] {
  return [bridge.search, bridge.describe].filter((name) => name !== undefined);
}

/** The bridges in one tool list. One has no `search` if only its call tool is plain to see. */
export function findBridges(tools: Shape[], described: Bridge[]): Bridge[] {
  const names = new Set(tools.map((tool) => tool.name));
  const found = new Map<string, Bridge>();
  for (const row of [...described, ...KNOWN]) {
    for (const tool of tools) {
      const bridge = under(row, tool.name, row.call);
      if (!bridge || found.has(tool.name) || !lookups(bridge).every((name) => names.has(name))) continue;
      if (!row.tool || isEmpty(argumentsOf(tool)) || row.tool in argumentsOf(tool)) found.set(tool.name, bridge);
    }
  }
  for (const tool of tools) {
    const shaped = found.has(tool.name) ? undefined : byShape(tool, tools);
    if (shaped) found.set(tool.name, shaped);
  }
  return [...found.values()];
}

/** The bridge that a tool seems to be half of, where no list shows the other half, which stays empty. */
export function bridgeByName(name: string, described: Bridge[]): Bridge | undefined {
  const own = described
    .flatMap((row) => [row.call, ...lookups(row)].map((half) => under(row, name, half)))
    .find(Boolean);
  if (own) return own;
  const said = ` ${words(name)}`;
  const endsWith = (half: string) => said.endsWith(` ${words(half)}`);
  if (KNOWN.some((row) => endsWith(row.call)) || (said.includes("tool") && CALL_NAME.test(said))) return { call: name };
  return KNOWN.flatMap(lookups).some(endsWith) || PLAIN_SEARCH_NAME.test(said) ? { search: name, call: "" } : undefined;
}

/** A client may put the name of the MCP server before each tool's own. */
function under(row: Bridge, name: string, own: string): Bridge | undefined {
  const prefix = name.slice(0, name.length - own.length);
  if (!name.endsWith(own) || /[\p{L}\p{N}]$/u.test(prefix)) return;
  const [search, describe] = [row.search, row.describe].map((half) => half && prefix + half);
  return { ...row, search, call: prefix + row.call, describe };
}

/** A wrong guess would send an ordinary argument as a tool's name, so the words must agree with the shape. */
function byShape(call: Shape, tools: Shape[]): Bridge | undefined {
  const [several, declared] = oneCall(call);
  if (!Object.keys(declared).some((key) => isFree(key, declared))) return;
  const said = CALL_NAME.exec(words(call.name)) ?? SAYS_RUN.exec(words(call.description));
  const runsTools = Boolean(said?.[0].includes("tool"));
  const key = namingKey(declared, runsTools);
  if (key === undefined) return;
  const namesTool = words(key).includes("tool");
  if (!(namesTool || (said && !child(declared, key).enum))) return;
  const nearer = (a: Shape, b: Shape) => shared(b.name, call.name) - shared(a.name, call.name);
  const others = tools.filter((other) => other !== call).sort(nearer);
  const [search] = others
    .filter((other) => searches(other, call, namesTool || runsTools))
    .sort((a, b) => nearer(a, b) || likeness(b, call) - likeness(a, call));
  const tool = several ?? key;
  if (!search) return namesTool && (said || RUN_NAME.test(words(call.name))) ? { call: call.name, tool } : undefined;
  const describe = others.find((other) => DESCRIBE_NAME.test(words(other.name)))?.name;
  return {
    search: search.name,
    call: call.name,
    describe,
    tool,
    query: queryKey(search),
  };
}

/** The argument that holds several calls, if one does, and the fields of one call. */
function oneCall(call: Shape): [string | undefined, Json] {
  const declared = argumentsOf(call);
  if (Object.keys(declared).length > MOST_ARGUMENTS) return [undefined, {}];
  const several = ["calls", "tools"].find((key) => !isEmpty(child(child(declared, key), "items")));
  return [several, several ? child(child(child(declared, several), "items"), "properties") : declared];
}

/** If it says that it runs tools and takes one thing beside their arguments, that thing is the name. */
function namingKey(declared: Json, runsTools: boolean): string | undefined {
  const keys = Object.keys(declared).filter((key) => !isFree(key, declared));
  const named = keys.find((key) => NAMES_A_TOOL.test(words(key))) ?? keys.find((key) => words(key) === "name");
  return named ?? (runsTools && keys.length === 1 ? keys[0] : undefined);
}

/** Ordinary tools list functions and actions too, so a search for anything but tools must take a query. */
function searches(tool: Shape, call: Shape, forTools: boolean): boolean {
  const [name, description] = [words(tool.name), words(tool.description)];
  if (Object.keys(argumentsOf(tool)).length > MOST_ARGUMENTS || DESCRIBE_NAME.test(name)) return false;
  if (!queryKey(tool)) return SEARCH_NAME.test(name) && name.includes("tool");
  if (SEARCH_NAME.test(name) || SAYS_FIND.test(description)) return true;
  return forTools && (TOOLS.test(name) || (FIND_NAME.test(name) && TOOLS.test(description)) || mentions(call, tool));
}

/** Each sign outweighs those after it. */
function likeness(search: Shape, call: Shape): number {
  const signs = [Boolean(queryKey(search)), SEARCH_NAME.test(words(search.name)), mentions(call, search)];
  return signs.reduce((total, sign) => 2 * total + Number(sign), 0);
}

function mentions(call: Shape, other: Shape): boolean {
  return ` ${words(call.description)} `.includes(` ${words(other.name)} `);
}

function queryKey(tool: Shape): string | undefined {
  return Object.keys(argumentsOf(tool)).find((key) => QUERY.test(words(key)));
}

function argumentsOf(tool: Shape): Json {
  return isObject(tool.schema) ? child(tool.schema, "properties") : {};
}

/** The real tool's arguments pass through by name, so the call tool cannot list them. */
function isFree(key: string, declared: Json): boolean {
  if (!ARGUMENTS.test(words(key))) return false;
  const schema = child(declared, key);
  return isEmpty(child(schema, "properties")) && !schema.enum && schema.type !== "array";
}

/** How many first words two names share. Tools of one server share its name. */
function shared(name: string, other: string): number {
  const theirs = words(other).split(" ");
  const own = words(name).split(" ").slice(0, theirs.length);
  return Math.max(
    own.findIndex((word, place) => word !== theirs[place]),
    0,
  );
}

function words(text: string): string {
  const spaced = text.slice(0, 400).replace(/([a-z])([A-Z])/g, "$1 $2");
  return (spaced.toLowerCase().match(/[a-z0-9]+/g) ?? []).join(" ");
}
