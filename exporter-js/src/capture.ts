/** One exchange as it was copied from the application, and the line that is made of it. */

import { cacheFields, cutRequest, cutResponse, cutUsage, errorFields } from "./bodies";
import { readBridged } from "./bridges";
import { type Catalog, catalogOf, parseBody } from "./catalogs";
import type { Names } from "./context";
import { awsEvents, sseEvents, type Timed } from "./events";
import { child, isEmpty, type Json, objects, text } from "./json";
import type { Origin } from "./origins";
import { findOpening, sessionKey } from "./sessions";
import { Stream } from "./streams";

export interface Capture {
  request: string;
  names: Names;
  keepQueries: boolean;
  timestamp: number;
  latencyMs?: number;
  status: number;
  /** Where the path names it and the body does not. */
  model?: string;
  platform?: string;
  framework?: string;
  contentType: string;
  chunks: Timed<Uint8Array>[];
  timed: boolean;
}

/** An exchange-log entry that is safe to leave the process. */
export interface Line {
  json: string;
  catalog?: Catalog;
  /** Of a request that has tools. */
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
  const [response, measured] = readResponse(capture, keepQueries || opening?.turn.length === 0 || !!listed?.bridges);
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

/** The response, and the measurements that only the exporter can take. */
function readResponse({ chunks, contentType, status, timed, latencyMs }: Capture, withText: boolean): [Json, Json] {
  const latency = { latency_ms: rounded(latencyMs) };
  const aws = contentType.startsWith("application/vnd.amazon.eventstream");
  if (!aws && !contentType.startsWith("text/event-stream")) {
    try {
      const response = parseBody(Buffer.concat(chunks.map(([, bytes]) => bytes)).toString());
      return [response, ["queued", "in_progress"].includes(text(response.status)) ? {} : latency];
    } catch {
      return [{}, status >= 400 ? latency : {}]; // a gateway's error page, or a body that was never read
    }
  }
  const stream = new Stream();
  const events = aws ? awsEvents(chunks) : sseEvents(chunks, () => !withText && stream.ttftMs !== undefined);
  for (const [at, event] of events) stream.take(at, event);
  const measured = {
    latency_ms: stream.complete ? latency.latency_ms : undefined,
    first_pass_usage: stream.firstPassUsage && cutUsage(stream.firstPassUsage),
    ttft_ms: timed ? rounded(stream.ttftMs) : undefined,
    search_ms: timed && stream.searchMs.length ? stream.searchMs.map(rounded) : undefined,
  };
  return [stream.assemble(), measured];
}

function rounded(milliseconds: number | undefined): number | undefined {
  return milliseconds === undefined ? undefined : Math.round(milliseconds * 10) / 10;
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
