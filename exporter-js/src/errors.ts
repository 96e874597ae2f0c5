/** The kind of a provider's error, in place of its message, which may quote the prompt. */

import { child, type Json, text } from "./json";

/** The first row whose phrases all occur names the error. A test holds this to the collector's table. */
export const ERROR_PATTERNS: [kind: string, phrases: string[]][] = [
  ["missing_reference", ["not found in available tools"]],
  ["missing_reference", ["tool_reference_unresolved"]],
  ["missing_namespace", ["missing namespace"]],
  ["deferred_cache_control", ["cache_control", "defer"]],
  ["all_deferred", ["cannot be deferred"]],
  ["deferred_without_search", ["deferred tools require"]],
  ["search_unsupported", ["tool_search", "not supported"]],
  ["search_unsupported", ["tool_search", "does not support"]],
  ["search_unsupported", ["tool_search", "does not match any of the expected tags"]],
  ["search_unsupported", ["defer_loading", "extra inputs are not permitted"]],
];
const TOOL_AT_FAULT: Record<string, RegExp | undefined> = {
  missing_reference: /['"`]([\p{L}\p{N}_.-]{1,256})\\?['"`] not found in available tools/u,
  missing_namespace: /namespace for \w+ \\?['"`]([\p{L}\p{N}_.-]{1,256})\\?['"`]/u,
};

export function errorFields(response: Json): Json {
  const error = child(response, "error");
  const message = text(error.message) || text(response.error) || text(response.message);
  const said = `${message} ${text(child(error, "details").error_code)}`.toLowerCase();
  const [found = "other"] = ERROR_PATTERNS.find(([, phrases]) => phrases.every((one) => said.includes(one))) ?? [];
  return {
    error_kind: found,
    error_tool: TOOL_AT_FAULT[found]?.exec(message)?.[1],
  };
}
