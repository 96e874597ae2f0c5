/** Finds the model's turns in a history or a response, in any API's shape. */

import { child, type Json, kind, objects } from "./json";

/** Whether a message or a Responses input item is part of an assistant turn. */
export function madeByModel(item: Json): boolean {
  if ("role" in item) return item.role === "assistant";
  if (kind(item) === "tool_search_output") return item.execution === "server";
  return !/_(output|response|update)$/.test(kind(item));
}

/** Where the model's last turn starts and ends. Both are 0 if it has had none. */
export function lastTurn(history: Json[]): [start: number, end: number] {
  const end = history.findLastIndex(madeByModel) + 1;
  return [history.findLastIndex((item, place) => place < end && !madeByModel(item)) + 1, end];
}

export function responseTurn(response: Json): Json[] {
  if (Array.isArray(response.output)) return objects(response.output);
  if (response.output) return [child(child(response, "output"), "message")];
  const [choice] = objects(response.choices);
  return [choice ? child(choice, "message") : { content: response.content }];
}
