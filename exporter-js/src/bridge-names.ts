/** The names of tools in a bridge's arguments and results. Nothing else in them is ever returned, but for a query. */

import { isObject, type Json, objects, strings } from "./json";

const TOOL_KEYS = ["tool_name", "toolName", "tool_slug", "tool", "name"];
const SERVER_KEYS = ["server_name", "serverName", "server", "server_id", "mcp_server"];
const QUERY_KEYS = ["query", "pattern", "queries", "keywords", "goal", "prompt", "tool_description", "tool_keywords"];
const SCHEMA_KEYS = ["inputSchema", "input_schema", "inputschema", "parameters", "parametersJsonSchema", "schema"];
const LIST_KEYS = ["tools", "matches", "matched_tools", "functions", "hits"];
const WRAPPER_KEYS = ["structuredContent", "result", "results", "data", "items", "content", "text", "json", "function"];
const OTHER_LIST_KEYS = ["tool_names", "candidates", "actions", "operations", "endpoints", "capabilities"];
const TOOL = /^\w[\w.:/-]{0,127}$/;
const SERVER = /^[\w@][\w.@/ -]{0,99}$/;
const OPAQUE_ID = /^[0-9a-fA-F-]{16,}$/;
// A Python application that passes `str(result)` to the model sends the text inside the repr of an MCP result.
const REPR_TEXT = /TextContent\(type='text', text=(?:'((?:[^'\\]|\\.)*)|"((?:[^"\\]|\\.)*))/g;
const TAGGED = /<function>(\{.*)<\/function>/g;
const FIELD = /^( *(?:- )?)(\w+):(?: +["']?([^\n"']*)["']?)? *$/gm;
const HEADING = /^(#{2,4}) `?([^\s`]+)`?$/gm;
const PLAIN_WORD = /^[A-Z][a-z]+:?$/;
const BULLET = /^(?:[-*]|\d+\.) [*`]*([a-z][a-z0-9-]*(?:_+[a-z0-9-]+)+)[*`]*(?::| -| \u2014|\()/gm;
const NOTHING = /no (\w+ ){0,2}(tools?|matches|results)\b|(matched_)?tools: \[\]$/im;
const [MOST_NAMES, MOST_DEPTH, LONGEST_QUERY] = [200, 8, 500];

type Names = string[] | undefined;

/** The tools that one call of a call tool runs, each as `server/tool` or `tool`. Empty if it does not show them. */
export function calledTools(input: unknown, toolKey?: string, serverKey?: string): string[] {
  const fields = decoded(input);
  if (!isObject(fields)) return [];
  const several = fields[toolKey ?? "calls"];
  const keys = toolKey && !Array.isArray(several) ? [toolKey] : TOOL_KEYS;
  const calls = Array.isArray(several) ? objects(several) : [fields];
  return strings(calls.map((call) => nameIn(call, keys, serverKey ? [serverKey] : SERVER_KEYS))).slice(0, MOST_NAMES);
}

export function queryOf(input: unknown, queryKey?: string): string | undefined {
  const fields = decoded(input);
  if (!isObject(fields)) return;
  const parts = strings((queryKey ? [queryKey] : QUERY_KEYS).flatMap((key) => fields[key]));
  return parts.join(" ").slice(0, LONGEST_QUERY) || undefined;
}

/**
 * The tools that a search returned, or undefined if its result is in no known form. Unless it is `sure` that a search
 * returned this, a name counts only if a schema stands beside it.
 */
export function foundTools(result: unknown, sure: boolean, toolKey?: string): Names {
  const own = toolKey && !["calls", "tool_id"].includes(toolKey) ? [toolKey] : [];
  const names = new Finder(sure, [...own, ...TOOL_KEYS]).inValue(result, sure, MOST_DEPTH);
  return names && [...new Set(names)].slice(0, MOST_NAMES);
}

/** It follows only the keys that hold lists of tools, and never looks inside a definition. */
class Finder {
  constructor(
    private readonly sure: boolean,
    private readonly keys: string[],
  ) {}

  inValue(value: unknown, listsNames: boolean, depth: number): Names {
    if (!depth) return;
    if (typeof value === "string") return this.inText(value.trim(), depth - 1);
    if (isObject(value)) return this.inObject(value, listsNames, depth - 1);
    if (!Array.isArray(value)) return;
    if (!value.length) return [];
    if (listsNames && value.every((item) => typeof item === "string" && TOOL.test(item))) return strings(value);
    const read = value.map((item) => this.inValue(item, listsNames, depth - 1)).filter((names) => names !== undefined);
    return read.length ? read.flat() : undefined;
  }

  private inObject(fields: Json, listsNames: boolean, depth: number): Names {
    const name = LIST_KEYS.some((key) => key in fields) ? undefined : nameIn(fields, this.keys, SERVER_KEYS);
    if (name) {
      const defined = SCHEMA_KEYS.some((key) => key in fields);
      return defined || listsNames || (this.sure && "description" in fields) ? [name] : undefined;
    }
    for (const key of [...LIST_KEYS, ...WRAPPER_KEYS]) {
      let value = fields[key];
      if (key === "tools" && isObject(value)) {
        value = Object.entries(value).flatMap(([own, each]) => (isObject(each) ? [{ ...each, name: own }] : []));
      }
      const names = this.inValue(value, this.sure && [...LIST_KEYS, "result", "results"].includes(key), depth);
      if (names) return names;
    }
    return this.sure ? this.underOtherKeys(fields, depth) : undefined;
  }

  /** Under a key that is not known to hold tools, only a schema shows that something is one. */
  private underOtherKeys(fields: Json, depth: number): Names {
    const listed = OTHER_LIST_KEYS.map((key) => fields[key]).find(Array.isArray);
    if (listed) return this.inValue(listed, true, depth);
    const values = Object.entries(fields).map(([name, value]) => (isObject(value) ? { name, ...value } : value));
    const names = new Finder(false, this.keys).inValue(values, false, depth);
    return names?.length ? names : undefined;
  }

  private inText(text: string, depth: number): Names {
    const value = decoded(text);
    if (isObject(value) || Array.isArray(value)) return this.inValue(value, this.sure, depth);
    const inner = [...text.matchAll(REPR_TEXT)].map(([, single, double]) => unescaped(single ?? double ?? ""));
    const wrapped = inner.length ? inner : [...text.matchAll(TAGGED)].map(([, definition]) => definition);
    if (wrapped.length) return this.inValue(wrapped, false, depth);
    if (!this.sure) return;
    const readings = [headings(text), this.inYaml(text), this.inValue(embedded(text), false, depth)];
    const names = readings.find((each) => each?.length);
    if (names) return names;
    if (!text || NOTHING.test(text.slice(0, 200))) return [];
    const bullets = strings([...text.matchAll(BULLET)].map(([, name]) => name)).filter((name) => TOOL.test(name));
    return bullets.length ? bullets : undefined;
  }

  /** The items of the first list. Their own fields line up with the first, and what those hold lies deeper. */
  private inYaml(text: string): string[] {
    const items: Json[] = [];
    let column: number | undefined;
    for (const [, lead = "", key = "", value = ""] of text.matchAll(FIELD)) {
      if (lead.endsWith("- ") && (column ??= lead.length) === lead.length) items.push({});
      if (lead.length === column) Object.assign(items.at(-1) ?? {}, { [key]: value });
      else if (column && lead.length < column) break;
    }
    return strings(items.map((item) => nameIn(item, this.keys, SERVER_KEYS)));
  }
}

/** Those of one level. One such as "Parameters" names no tool, unless the text begins as a list of tools does. */
function headings(text: string): string[] {
  const every = [...text.matchAll(HEADING)].filter(([, , name = ""]) => TOOL.test(name));
  const named = text.startsWith("### ") ? every : every.filter(([, , name = ""]) => !PLAIN_WORD.test(name));
  return strings(named.filter(([, level]) => level === named[0]?.[1]).map(([, , name]) => name));
}

/** JSON after a line of words or in a code fence, or else one JSON value on each line. */
function embedded(text: string): unknown[] {
  const [start, end] = [text.search(/^[[{]/m), Math.max(text.lastIndexOf("]"), text.lastIndexOf("}"))];
  const whole = start < 0 ? undefined : decoded(text.slice(start, end + 1));
  return (whole ? [whole] : text.split("\n").map(decoded)).filter((value) => isObject(value) || Array.isArray(value));
}

function nameIn(fields: Json, keys: string[], serverKeys: string[]): string | undefined {
  const [tool, server] = [keys, serverKeys].map(
    (own) => own.filter((key) => key in fields).map((key) => fields[key])[0],
  );
  if (typeof tool !== "string" || !TOOL.test(tool) || OPAQUE_ID.test(tool)) return;
  return typeof server === "string" && SERVER.test(server) ? `${server}/${tool}` : tool;
}

function decoded(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[{[]/.test(value)) return value;
  try {
    return JSON.parse(value);
  } catch {
    return undefined;
  }
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped));
}
