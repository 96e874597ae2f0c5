/** Makes a capture into a line of the exchange log, which holds no content. */

import { cacheFields, cutRequest, cutResponse } from "./bodies";
import { readBridged } from "./bridges";
import type { Capture } from "./capture";
import { type Catalog, catalogOf } from "./catalogs";
import { errorFields } from "./errors";
import { child, isEmpty, type Json, objects, text } from "./json";
import type { Origin } from "./origins";
import { parseBody } from "./parsing";
import { readResponse } from "./responses";
import { findOpening, sessionKey } from "./sessions";

/** An exchange-log entry that is safe to leave the process. */
export interface Line {
  json: string;
  catalog?: Catalog;
  /** Only a request that has tools has one. */
  origin?: Origin;
}

const MODEL_OBJECTS = ["", "response", "chat.completion", "error"];
const REQUEST_SIGNS = ["messages", "input", "tools", "previous_response_id"];
const RESPONSE_SIGNS = ["content", "choices", "output", "object", "error"];
const REQUEST_START = '{"request":{';

export function makeLine(capture: Capture): Line {
  const { names, keepQueries, status } = capture;
  const request = parseBody(capture.request);
  if (capture.model) request.model ??= decodeURIComponent(capture.model);
  const opening = names.session ? undefined : findOpening(request);
  const listed = catalogOf(request.tools ?? request.functions ?? child(request, "toolConfig").tools);
  // A stream's text is needed only for queries, for the session key of a first call, and for a bridge's arguments.
  const withText = keepQueries || opening?.turn.length === 0 || listed?.bridges !== undefined;
  const [response, measured] = readResponse(capture, withText);
  if (!isModelCall(request, response)) throw new TypeError("not a model call");
  // A Responses request that uses a stored prompt lists no tools, but the response echoes them.
  const catalog = listed ?? catalogOf(response.tools);
  const reply = cutResponse(response, keepQueries);
  const entry: Json = {
    request: cutRequest(request, keepQueries),
    response: isEmpty(reply) ? undefined : reply,
    agent: names.agent,
    session: names.session,
    labels: names.labels,
    session_key: opening && sessionKey(opening, response),
    timestamp: new Date(capture.timestamp).toISOString(),
    status,
    platform: capture.platform,
    framework: capture.framework,
    tools_digest: catalog?.digest,
    bridged: catalog?.bridges && readBridged(request, response, catalog.bridges, keepQueries),
    ...measured,
  };
  if (isAnthropic(request, response, catalog)) Object.assign(entry, cacheFields(request, catalog?.cacheMarker));
  if (status >= 400 || response.error) Object.assign(entry, errorFields(response));
  const origin = catalog && {
    agent: names.agent,
    environment: names.labels?.environment,
    askedFor: text(request.model ?? request.modelId),
    answeredBy: text(response.model),
  };
  return { json: JSON.stringify(entry), catalog, origin };
}

export function withTools(json: string, catalog: Catalog): string {
  const rest = json.slice(REQUEST_START.length);
  return `${REQUEST_START}"tools":${catalog.json}${rest.startsWith("}") ? "" : ","}${rest}`;
}

/** `record` may be given anything, such as a token count or an embedding. */
function isModelCall(request: Json, response: Json): boolean {
  if ("input_tokens" in response || !MODEL_OBJECTS.includes(text(response.object))) return false;
  return REQUEST_SIGNS.some((key) => key in request) || RESPONSE_SIGNS.some((key) => key in response);
}

function isAnthropic(request: Json, response: Json, catalog: Catalog | undefined): boolean {
  if (!objects(request.messages).length || "modelId" in request || catalog?.inChatShape) return false;
  if ("choices" in response || "output" in response) return false;
  return "type" in response || "system" in request || text(request.model).includes("claude");
}
