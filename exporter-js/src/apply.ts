/** Turns a recommendation into the tools to send. */

import { readAdvice } from "./advice";
import { adviseList } from "./apply-list";
import { adviseToolSet } from "./apply-tool-set";
import { asName, namesHere } from "./context";
import { isObject, text } from "./json";

/** A list for Anthropic Messages or OpenAI Responses, or the tools of the Vercel AI SDK by name. */
export type Tools = readonly object[] | Readonly<Record<string, object>>;

export interface ApplyOptions {
  /**
   * On Anthropic, the name of a search tool of your own. For the Vercel AI SDK, it may instead be the provider's
   * search tool, which is added if the tools have none.
   */
  searchTool?: string | object | undefined;
  /** Where the advice pins by task, this chooses the pins. Its default is the context's label. */
  task?: string | undefined;
}

/**
 * New tools, in the same order, with the advice applied. It throws only for a wrong argument.
 * `recommendation` is one entry of a result's `agents`, its `verdict`, or the output of `toolpin config --target json`.
 */
export function apply<Given extends Tools>(tools: Given, recommendation: object, options: ApplyOptions = {}): Given {
  const advice = readAdvice(recommendation, asName(options.task) ?? namesHere().labels?.task);
  const entries = Object.entries(tools).map(([key, tool]: [string, unknown]) => {
    if (!isObject(tool)) throw new TypeError(`tools[${key}] is a ${typeof tool}; apply() takes the definitions`);
    return [key, tool] as const;
  });
  const advised = Array.isArray(tools)
    ? adviseList(
        entries.map(([, tool]) => tool),
        advice,
        text(options.searchTool),
      )
    : adviseToolSet(Object.fromEntries(entries), advice, options.searchTool);
  return advised as unknown as Given;
}
