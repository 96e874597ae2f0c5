/** A tool list is most of a body and rarely changes, so it is parsed and cut down once, then known by its text. */

import { type Bridges, bridgesIn } from "./bridges";
import { child, isObject, type Json } from "./json";
import { digest } from "./sessions";
import { cutTools, isChatTool } from "./tools";

export interface Catalog {
  digest: string;
  json: string;
  /** The last one. */
  cacheMarker: Json | undefined;
  inChatShape: boolean;
  bridges: Bridges | undefined;
}

const KEY = '"tools":';
const STAND_IN = "toolpin:known";
const RECENT_LISTS = 32;
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]]/g;

const recent: { raw: string; tools: unknown }[] = [];
const catalogs = new WeakMap<object, Catalog>();

/** `JSON.parse` for a request, response or event. The same tool list comes back as the same array. */
export function parseBody(body: string): Json {
  const starts = [];
  for (let at = body.indexOf(KEY); at >= 0; at = body.indexOf(KEY, at + 1)) {
    const start = at + KEY.length;
    const seen = recent.find(({ raw }) => body.slice(start, start + raw.length) === raw);
    if (seen) {
      const parsed = parseObject(`${body.slice(0, start)}"${STAND_IN}"${body.slice(start + seen.raw.length)}`);
      const holder = [parsed, child(parsed, "response")].find(({ tools }) => tools === STAND_IN);
      if (holder) {
        holder.tools = seen.tools;
        return parsed;
      }
    }
    starts.push(start);
  }
  const parsed = parseObject(body);
  const tools = parsed.tools ?? child(parsed, "response").tools;
  if (Array.isArray(tools) && tools.length) remember(body, starts);
  return parsed;
}

export function catalogOf(tools: unknown): Catalog | undefined {
  if (!Array.isArray(tools) || !tools.length) return;
  let catalog = catalogs.get(tools);
  if (!catalog) {
    const cut = cutTools(tools);
    const json = JSON.stringify(cut);
    const cacheMarker = cut.map((tool) => tool.cache_control).findLast(isObject);
    catalog = {
      digest: digest(json),
      json,
      cacheMarker,
      inChatShape: cut.some(isChatTool),
      bridges: bridgesIn(cut),
    };
    catalogs.set(tools, catalog);
  }
  return catalog;
}

function parseObject(body: string): Json {
  const parsed: unknown = JSON.parse(body);
  if (!isObject(parsed)) throw new SyntaxError("not an object");
  return parsed;
}

/** Search results and namespaces have `tools` too. The longest list is nearly always the body's own. */
function remember(body: string, starts: number[]): void {
  const longest = starts.map((start) => listAt(body, start)).reduce((a, b) => (b.length > a.length ? b : a), "");
  if (!longest || recent.some(({ raw }) => raw === longest)) return;
  // A copy, because a slice would keep the whole body, prompt included, in memory.
  recent.unshift({ raw: structuredClone(longest), tools: JSON.parse(longest) });
  recent.splice(RECENT_LISTS);
}

function listAt(body: string, start: number): string {
  if (!/^ ?\[/.test(body.slice(start, start + 2))) return "";
  TOKENS.lastIndex = start;
  for (let depth = 0, token; (token = TOKENS.exec(body)?.[0]);) {
    if (token === "[") depth += 1;
    else if (token === "]" && --depth === 0) return body.slice(start, TOKENS.lastIndex);
  }
  return "";
}
