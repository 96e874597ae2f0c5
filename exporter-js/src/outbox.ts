/** The queue for one destination. Only a `flush` that is being awaited holds a timer that keeps the process alive. */

import type { Catalog } from "./catalogs";
import type { Line } from "./lines";
import { Origins } from "./origins";
import type { Receipt, Sink } from "./sinks";
import { nameOf, warn, warnAgain } from "./warnings";

const MAX_QUEUE_SIZE = 32 << 20;
const BATCH_LINES = 500;
const BATCH_SIZE = 2 << 20;
const BATCH_MS = 1_000;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 30_000;

/** Exchanges and outcomes. `recorded` is the sum of `sent`, `queued`, `dropped`, `rejected` and `unreadable`. */
export interface Stats {
  recorded: number;
  sent: number;
  queued: number;
  dropped: number;
  rejected: number;
  unreadable: number;
  /** Failed attempts to send a batch. */
  retries: number;
}

interface Queued extends Line {
  number: number;
  /** Stored already, and sent again only to carry its catalog. */
  repeat?: boolean;
}

export function noStats(): Stats {
  return { recorded: 0, sent: 0, queued: 0, dropped: 0, rejected: 0, unreadable: 0, retries: 0 };
}

export class Outbox {
  readonly counts = noStats();
  readonly origins = new Origins();
  private readonly uncut: { number: number; makeLine: () => Line }[] = [];
  private readonly lines: Queued[] = [];
  private sending: Queued[] = [];
  /** Each catalog is held, and counted towards the size, once. */
  private readonly catalogs = new Map<string, { catalog: Catalog; holders: number }>();
  private size = 0;
  private limit = BATCH_LINES;
  private pauseMs = FIRST_RETRY_MS;
  private notBefore = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly flushes = new Set<() => void>();

  constructor(readonly sink: Sink) {}

  /** `makeLine` runs once the application has had its answer. */
  submit(makeLine: () => Line): void {
    this.counts.queued += 1;
    if (this.uncut.push({ number: ++this.counts.recorded, makeLine }) === 1) {
      setImmediate(() => {
        this.cut();
      });
    }
  }

  /** Waits for what is queued now. Unless patient, it gives up at the first failure. */
  flush(timeoutMs: number, patient = true): Promise<boolean> {
    this.cut();
    const { recorded, retries } = this.counts;
    const isDone = () => ((this.sending[0] ?? this.lines[0])?.number ?? Infinity) > recorded;
    return new Promise((resolve) => {
      const finish = () => {
        clearTimeout(timer);
        this.flushes.delete(check);
        resolve(isDone());
      };
      const check = () => {
        if (isDone() || (!patient && this.counts.retries > retries)) finish();
      };
      const timer = setTimeout(finish, Math.min(timeoutMs, 2 ** 31 - 1));
      this.flushes.add(check);
      this.sendIn(0);
      check();
    });
  }

  /** Sends everything at once. At exit, only a sink that writes synchronously can take it. */
  sendAtExit(): void {
    this.cut();
    if (this.lines.length) this.send(Infinity, Infinity);
  }

  cut(): void {
    for (const { number, makeLine } of this.uncut.splice(0)) {
      try {
        const { json, catalog, origin } = makeLine();
        if (origin) this.origins.note(origin);
        this.lines.push(this.hold({ json, catalog, number }));
      } catch (error) {
        this.settle("unreadable", 1, `it could not be read (${nameOf(error)})`);
      }
    }
    while (this.size > MAX_QUEUE_SIZE && this.lines.length) {
      this.settle("dropped", this.release(this.lines.splice(0, 1)), "the queue is full");
    }
    if (!this.timer) this.sendIn(BATCH_MS);
  }

  private sendIn(delayMs: number): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.sending.length || !this.lines.length) return;
    const send = () => {
      this.send(this.limit, BATCH_SIZE);
    };
    this.timer = setTimeout(send, Math.max(delayMs, this.notBefore - performance.now())).unref();
  }

  private send(maxLines: number, maxSize: number): void {
    let size = 0;
    const last = this.lines.findIndex((line, place) => place + 1 >= maxLines || (size += line.json.length) >= maxSize);
    const batch = (this.sending = this.lines.splice(0, last < 0 ? this.lines.length : last + 1));
    const answered = (receipt: Receipt) => {
      this.sending = [];
      this.sendIn(this.take(batch, receipt));
      for (const check of this.flushes) check();
    };
    const receipt = this.sink.send(batch);
    if (receipt instanceof Promise) void receipt.then(answered);
    else answered(receipt);
  }

  /** Returns how long to wait before the next batch. */
  private take(batch: Queued[], receipt: Receipt): number {
    const topic = `unavailable ${this.sink.name}`;
    if (receipt.kind === "unavailable") {
      this.lines.unshift(...batch);
      this.counts.retries += 1;
      warn(`cannot send to ${this.sink.name} (${receipt.reason}); exchanges are queued and will be retried`, topic);
      this.notBefore = performance.now() + Math.min(receipt.retryAfterMs ?? 0, LAST_RETRY_MS);
      const pauseMs = this.pauseMs;
      this.pauseMs = Math.min(2 * pauseMs, LAST_RETRY_MS);
      return (pauseMs * (1 + Math.random())) / 2;
    }
    if (receipt.kind === "refused") {
      // Smaller batches follow, until the line at fault stands alone.
      this.limit = Math.max(batch.length >> 1, 1);
      if (batch.length > 1) this.lines.unshift(...batch);
      else this.settle("rejected", this.release(batch), `the collector answered ${receipt.reason}`);
      return 0;
    }
    const again = batch.filter((line) => receipt.again.includes(line));
    this.lines.unshift(...again.map((line) => this.hold({ ...line, repeat: true })));
    const taken = this.release(batch);
    const rejected = Math.min(receipt.rejections.length, taken);
    this.settle("sent", taken - rejected);
    if (rejected) this.settle("rejected", rejected, `the collector said ${JSON.stringify(receipt.rejections[0])}`);
    warnAgain(topic);
    this.limit = Math.min(2 * this.limit, BATCH_LINES);
    this.pauseMs = FIRST_RETRY_MS;
    return this.flushes.size || this.lines.length >= this.limit || this.size >= BATCH_SIZE ? 0 : BATCH_MS;
  }

  private hold(line: Queued): Queued {
    this.size += line.json.length;
    if (!line.catalog) return line;
    const held = this.catalogs.get(line.catalog.digest) ?? { catalog: line.catalog, holders: 0 };
    if (held.holders++ === 0) this.size += held.catalog.json.length;
    this.catalogs.set(held.catalog.digest, held);
    line.catalog = held.catalog;
    return line;
  }

  /** Returns how many of the lines had not been sent before. */
  private release(lines: Queued[]): number {
    for (const { json, catalog } of lines) {
      this.size -= json.length;
      const held = catalog && this.catalogs.get(catalog.digest);
      if (held && --held.holders === 0) {
        this.size -= held.catalog.json.length;
        this.catalogs.delete(held.catalog.digest);
      }
    }
    return lines.filter((line) => !line.repeat).length;
  }

  private settle(count: "sent" | "dropped" | "rejected" | "unreadable", amount: number, reason?: string): void {
    this.counts[count] += amount;
    this.counts.queued -= amount;
    if (reason) warn(`an exchange was not recorded: ${reason}. stats() counts any further ones as '${count}'`, count);
  }
}
