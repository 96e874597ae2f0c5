/** Where lines go: a collector or a file. Both send a catalog only when the other side lacks it. */

import { closeSync, fstatSync, mkdirSync, openSync, readSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { gzipSync } from "node:zlib";

import type { Collector } from "./collector";
import { objects, strings, text } from "./json";
import { type Line, withTools } from "./lines";
import { nameOf } from "./warnings";

const MAX_KNOWN_CATALOGS = 10_000;

export type Receipt =
  /** The lines in `again` are stored, but the collector lacks their catalogs. */
  | { kind: "taken"; rejections: string[]; again: Line[] }
  /** These lines together will never be taken. */
  | { kind: "refused"; reason: string }
  /** The same lines may succeed later. */
  | { kind: "unavailable"; reason: string; retryAfterMs?: number };

export interface Sink {
  readonly name: string;
  send(lines: Line[]): Receipt | Promise<Receipt>;
}

/** Writes synchronously, so that it also works while the process exits. */
export class FileSink implements Sink {
  private known = new Set<string>();
  private last = { ino: 0, size: 0 };

  constructor(readonly name: string) {}

  send(lines: Line[]): Receipt {
    try {
      mkdirSync(dirname(this.name), { recursive: true });
      const file = openSync(this.name, "a+", 0o600); // a file that exists keeps its mode
      try {
        this.append(file, lines);
      } finally {
        closeSync(file);
      }
      return { kind: "taken", rejections: [], again: [] };
    } catch (error) {
      return { kind: "unavailable", reason: nameOf(error) };
    }
  }

  private append(file: number, lines: Line[]): void {
    const { ino, size } = fstatSync(file);
    if (ino !== this.last.ino || size < this.last.size) this.known.clear(); // it was rotated
    const ending = Buffer.from("\n");
    if (size) readSync(file, ending, 0, 1, size - 1);
    const [data, carried] = encode(lines, this.known);
    // One write to a file opened for appending, so that the lines of several processes do not mix.
    writeFileSync(file, ending.toString() === "\n" ? data : `\n${data}`);
    this.last = { ino, size: size + Buffer.byteLength(data) };
    for (const digest of carried) this.known.add(digest);
  }
}

export class CollectorSink implements Sink {
  readonly name: string;
  private known = new Set<string>();

  constructor(private readonly collector: Collector) {
    this.name = collector.name;
  }

  async send(lines: Line[]): Promise<Receipt> {
    try {
      return await this.post(lines);
    } catch (error) {
      return { kind: "unavailable", reason: nameOf(error) };
    }
  }

  private async post(lines: Line[]): Promise<Receipt> {
    const [data, carried] = encode(lines, this.known);
    const { status, body, retryAfterMs } = await this.collector.ask("/v1/exchanges", gzipSync(data, { level: 1 }));
    const reason = `HTTP ${String(status)}`;
    const malformed = status === 400 || status === 422;
    if ((status < 300 || malformed) && typeof body?.accepted === "number") {
      for (const digest of carried) this.known.add(digest);
      const unknown = strings(body.unknown_catalogs);
      for (const digest of unknown) this.known.delete(digest);
      // Sending again one that it has just been given would never end.
      const wanted = unknown.filter((digest) => !carried.has(digest));
      const again = wanted.flatMap((digest) => lines.find((line) => line.catalog?.digest === digest) ?? []);
      return { kind: "taken", rejections: objects(body.rejected).map((one) => text(one.reason)), again };
    }
    if (status === 413 || (malformed && body)) return { kind: "refused", reason };
    if (status === 401 || status === 403)
      return { kind: "unavailable", reason: `${reason}; check TOOLPIN_INGEST_TOKEN` };
    const stranger = status < 300 || malformed ? " from something other than a toolpin collector" : "";
    return { kind: "unavailable", reason: reason + stranger, retryAfterMs };
  }
}

/** JSON Lines, and the digests of the catalogs in them. */
function encode(lines: Line[], known: Set<string>): [string, Set<string>] {
  if (known.size > MAX_KNOWN_CATALOGS) known.clear();
  const carried = new Set<string>();
  const parts = lines.map(({ json, catalog }) => {
    if (!catalog || known.has(catalog.digest) || carried.has(catalog.digest)) return json;
    carried.add(catalog.digest);
    return withTools(json, catalog);
  });
  return [`${parts.join("\n")}\n`, carried];
}
