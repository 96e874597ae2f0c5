/** The events in a streamed response's bytes, each with the time at which it arrived. */

import { isAscii } from "node:buffer";

import { parseBody } from "./catalogs";
import type { Json } from "./json";

/** Milliseconds since the request began, and what arrived then. */
export type Timed<Value> = [at: number, value: Value];

// Nearly all events only add text. One that is written in some other way is parsed, so a miss costs only time.
const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const TEXT_EVENT = [
  String.raw`"type": ?"(?:content_block_(?:delta|stop)|ping)"`,
  String.raw`"type": ?"response\.(?:\w+\.delta|content_part\.\w+|output_text\.done|in_progress)"`,
  String.raw`"id":[^[\n]*\[\{"index": ?\d+, ?"delta": ?\{(?:"content": ?${STRING}` +
    String.raw`|"tool_calls": ?\[\{"index": ?\d+, ?"function": ?\{"arguments": ?${STRING}\}\}\])` +
    String.raw`\}, ?(?:"logprobs": ?null, ?)?"finish_reason": ?null\}\]`,
].join("|");
const DATA = /\ndata:/g;
const DATA_BUT_NOT_TEXT = new RegExp(String.raw`\ndata:(?! ?\{(?:${TEXT_EVENT}))`, "g");
const NEWLINE = Buffer.from("\n");

/** Each event of these APIs is one `data:` line. While `skim()`, those that only add text are passed over. */
export function* sseEvents(chunks: Timed<Uint8Array>[], skim: () => boolean): Generator<Timed<Json>> {
  const body = Buffer.concat([NEWLINE, ...chunks.map(([, bytes]) => bytes)]);
  const byteText = body.toString("latin1"); // one character a byte, so that places in it are places in the chunks
  const timeOf = clock(chunks);
  for (let end = 0; ;) {
    const pattern = skim() ? DATA_BUT_NOT_TEXT : DATA;
    pattern.lastIndex = end;
    if (!pattern.test(byteText)) return;
    const start = pattern.lastIndex;
    end = byteText.indexOf("\n", start);
    if (end < 0) end = body.length;
    // Responses events echo the whole tool list, and a slice is not a second copy of it.
    const data = isAscii(body.subarray(start, end)) ? byteText.slice(start, end) : body.toString("utf8", start, end);
    yield [timeOf(end - NEWLINE.length), event(data)];
  }
}

/** Bedrock frames: total and header lengths, a checksum, headers, a JSON payload, a checksum. */
export function* awsEvents(chunks: Timed<Uint8Array>[]): Generator<Timed<Json>> {
  const body = Buffer.concat(chunks.map(([, bytes]) => bytes));
  const timeOf = clock(chunks);
  for (let start = 0, end; start + 12 <= body.length; start = end) {
    end = start + body.readUInt32BE(start);
    if (end > body.length || end === start) return;
    const payload = parseBody(body.toString("utf8", start + 12 + body.readUInt32BE(start + 4), end - 4));
    const { bytes } = payload;
    yield [
      timeOf(end),
      typeof bytes === "string" ? event(Buffer.from(bytes, "base64").toString()) : { error: payload },
    ];
  }
}

/** When the first `size` bytes had arrived. Sizes must be asked for in order. */
function clock(chunks: Timed<Uint8Array>[]): (size: number) => number {
  let [at, arrived, next] = [0, 0, 0];
  return (size) => {
    for (let chunk; arrived < size && (chunk = chunks[next]); next += 1) {
      at = chunk[0];
      arrived += chunk[1].length;
    }
    return at;
  };
}

function event(data: string): Json {
  try {
    return data.includes("{") ? parseBody(data) : {};
  } catch {
    return {}; // a line cut short
  }
}
