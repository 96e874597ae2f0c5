/** The session key: the one value derived from content. The collector derives the same key from a raw exchange. */

import { hash } from "node:crypto";

import { child, type Json, kind, objects, text, wellFormed } from "./json";
import { madeByModel, responseTurn } from "./turns";

const CALLS_WITH_ID = ["tool_use", "server_tool_use", "mcp_tool_use"];
const CALLS_WITH_CALL_ID = ["function_call", "custom_tool_call", "tool_search_call"];

export interface Opening {
  message: Json;
  /** The first assistant turn; empty when the response is that turn. */
  turn: Json[];
}

/** How the conversation began, unless the provider keeps its history. */
export function findOpening(request: Json): Opening | undefined {
  if (request.previous_response_id || request.conversation || child(request, "thread").previous_message_id) return;
  const listed = request.messages ?? request.input;
  const history = typeof listed === "string" ? [{ role: "user", content: listed }] : objects(listed);
  const [message, ...rest] = from(history, (item) => item.role === "user");
  if (!message) return;
  if (request.messages) return { message, turn: from(rest, (item) => item.role === "assistant").slice(0, 1) };
  const turn = from(rest, madeByModel);
  const end = turn.findIndex((item) => !madeByModel(item));
  return { message, turn: end < 0 ? turn : turn.slice(0, end) };
}

export function sessionKey({ message, turn }: Opening, response: Json): string | undefined {
  const opening = `${texts(message.content).join("\n")}\0${identify(turn.length ? turn : responseTurn(response))}`;
  return opening === "\0" ? undefined : digest(wellFormed(opening));
}

export function digest(content: string): string {
  return hash("sha256", content).slice(0, 32);
}

function from(items: Json[], isFirst: (item: Json) => boolean): Json[] {
  const start = items.findIndex(isFirst);
  return start < 0 ? [] : items.slice(start);
}

/** The id of the turn's first call, or its text if it calls nothing. */
function identify(turn: Json[]): string {
  for (const item of turn) {
    const ids = [...[item, ...objects(item.content)].map(callId), ...objects(item.tool_calls).map((call) => call.id)];
    const first = ids.map(text).find(Boolean);
    if (first) return first;
  }
  return turn.flatMap((item) => texts(item.content)).join("");
}

function callId(block: Json): unknown {
  if (CALLS_WITH_ID.includes(kind(block))) return block.id;
  return CALLS_WITH_CALL_ID.includes(kind(block)) ? block.call_id : child(block, "toolUse").toolUseId;
}

function texts(content: unknown): string[] {
  if (typeof content === "string") return [content];
  return objects(content)
    .filter((part) => ["text", "input_text", "output_text", ""].includes(kind(part)) && typeof part.text === "string")
    .map((part) => text(part.text));
}
