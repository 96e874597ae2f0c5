/** Parses bodies. A tool list is most of a body and rarely changes, so one that was seen before is not parsed again. */

import { child, isObject, type Json } from "./json";

/** A request is text. A response stays bytes, because decoding the list that it echoes costs more than all the rest. */
type Body = string | Buffer;

interface KnownList {
  raw: string | Uint8Array;
  tools: unknown[];
}

const KEY = '"tools":';
const STAND_IN = "toolpin:known";
const MAX_KNOWN_LISTS = 32;
const MAX_KNOWN_SIZE = 8 << 20;

/** The newest is first. */
const known: KnownList[] = [];

/** `JSON.parse` for a request, response or event. The same tool list comes back as the same array. */
export function parseBody(body: Body): Json {
  for (const start of listStarts(body)) {
    const list = known.find(({ raw }) => holdsAt(body, start, raw));
    if (!list) continue;
    const parsed = parseObject(`${textOf(body, 0, start)}"${STAND_IN}"${textOf(body, start + list.raw.length)}`);
    const holder = holderOfTools(parsed);
    if (holder.tools === STAND_IN) {
      holder.tools = list.tools;
      return parsed;
    }
  }
  const parsed = parseObject(textOf(body, 0));
  const { tools } = holderOfTools(parsed);
  if (Array.isArray(tools) && tools.length) remember(body, tools);
  return parsed;
}

function parseObject(json: string): Json {
  const parsed: unknown = JSON.parse(json);
  if (!isObject(parsed)) throw new SyntaxError("not an object");
  return parsed;
}

/** An event of the Responses API wraps its response. */
function holderOfTools(parsed: Json): Json {
  return "tools" in parsed ? parsed : child(parsed, "response");
}

function* listStarts(body: Body): Generator<number> {
  for (let at = body.indexOf(KEY); at >= 0; at = body.indexOf(KEY, at + 1)) yield at + KEY.length;
}

function textOf(body: Body, start: number, end?: number): string {
  return typeof body === "string" ? body.slice(start, end) : body.toString("utf8", start, end);
}

function holdsAt(body: Body, start: number, raw: KnownList["raw"]): boolean {
  const end = start + raw.length;
  if (typeof body === "string") return body.slice(start, end) === raw;
  return typeof raw !== "string" && body.subarray(start, end).equals(raw);
}

/** A tool's arguments or result may have `tools` too. Only the body's own list is kept. */
function remember(body: Body, tools: unknown[]): void {
  const [json, own] = [textOf(body, 0), JSON.stringify(tools)];
  const lists = Array.from(listStarts(json), (start) => listAt(json, start));
  const list = lists.find((each) => each === own || (each && JSON.stringify(JSON.parse(each)) === own));
  if (!list) return;
  // It is copied, because a slice would keep the whole body, prompt included, in memory.
  known.unshift({ raw: typeof body === "string" ? structuredClone(list) : new TextEncoder().encode(list), tools });
  let size = 0;
  const firstTooMany = known.findIndex(
    ({ raw }, place) => place >= MAX_KNOWN_LISTS || (size += raw.length) > MAX_KNOWN_SIZE,
  );
  if (firstTooMany >= 0) known.splice(firstTooMany);
}

/** The text of the array that starts here, or "". A regular expression would keep the body as its last input. */
function listAt(json: string, start: number): string {
  if (!json.startsWith("[", start) && !json.startsWith(" [", start)) return "";
  let [depth, inString] = [0, false];
  for (let at = start; at < json.length; at += 1) {
    const character = json[at];
    if (character === "\\") at += 1;
    else if (character === '"') inString = !inString;
    else if (!inString && character === "[") depth += 1;
    else if (!inString && character === "]" && --depth === 0) return json.slice(start, at + 1);
  }
  return "";
}
