/** The events in a streamed response's bytes, each with the time at which it arrived. */

import type { Json } from "./json";
import { parseBody } from "./parsing";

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
const DATA = "\ndata:";
const DATA_BUT_NOT_TEXT = new RegExp(String.raw`\ndata:(?! ?\{(?:${TEXT_EVENT}))`);
const NEWLINE = Buffer.from("\n");
const SKIMMED_BYTES = 8192;

/** Each event of these APIs is one `data:` line. While `skim()`, those that only add text are passed over. */
export function* sseEvents(chunks: Timed<Uint8Array>[], skim: () => boolean): Generator<Timed<Json>> {
  const body = Buffer.concat([NEWLINE, ...chunks.map(([, bytes]) => bytes)]);
  const timeOf = clock(chunks);
  for (let end = 0; ;) {
    const start = skim() ? findDataButNotText(body, end) : body.indexOf(DATA, end);
    if (start < 0) return;
    end = body.indexOf(NEWLINE, start + DATA.length);
    if (end < 0) end = body.length;
    yield [timeOf(end - NEWLINE.length), event(body.subarray(start + DATA.length, end))];
  }
}

/** It reads a part at a time, so that the tool list that some events echo is never made into text. */
function findDataButNotText(body: Buffer, from: number): number {
  for (let start = from; start < body.length; start += SKIMMED_BYTES - DATA.length) {
    // Latin-1 has one character for each byte, so a place in the text is a place in the body.
    const found = body.toString("latin1", start, start + SKIMMED_BYTES).search(DATA_BUT_NOT_TEXT);
    if (found >= 0) return start + found;
  }
  return -1;
}

/** Bedrock frames: total and header lengths, a checksum, headers, a JSON payload, a checksum. */
export function* awsEvents(chunks: Timed<Uint8Array>[]): Generator<Timed<Json>> {
  const body = Buffer.concat(chunks.map(([, bytes]) => bytes));
  const timeOf = clock(chunks);
  for (let start = 0, end; start + 12 <= body.length; start = end) {
    end = start + body.readUInt32BE(start);
    if (end > body.length || end === start) return;
    const payload = parseBody(body.subarray(start + 12 + body.readUInt32BE(start + 4), end - 4));
    const { bytes } = payload;
    yield [timeOf(end), typeof bytes === "string" ? event(Buffer.from(bytes, "base64")) : { error: payload }];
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

function event(data: Buffer): Json {
  try {
    return data.includes("{") ? parseBody(data) : {};
  } catch {
    return {}; // a line cut short
  }
}
