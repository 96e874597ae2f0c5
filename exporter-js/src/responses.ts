/** Reads a response from the bytes that were copied, whether it is whole or streamed. */

import { cutUsage } from "./bodies";
import type { Capture } from "./capture";
import { awsEvents, sseEvents } from "./events";
import { type Json, text } from "./json";
import { parseBody } from "./parsing";
import { Stream } from "./streams";

/** The response, and the measurements that only the exporter can take. */
export function readResponse(capture: Capture, withText: boolean): [Json, Json] {
  const { chunks, contentType, status, timed, latencyMs } = capture;
  const latency = { latency_ms: rounded(latencyMs) };
  const aws = contentType.startsWith("application/vnd.amazon.eventstream");
  if (!aws && !contentType.startsWith("text/event-stream")) {
    try {
      const response = parseBody(Buffer.concat(chunks.map(([, bytes]) => bytes)));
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
