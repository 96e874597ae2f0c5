/** One queue for each destination that the settings name, and what happens to the queues when the process ends. */

import { homedir } from "node:os";
import { resolve } from "node:path";

import { Collector, isCollectorUrl } from "./collector";
import { noStats, Outbox, type Stats } from "./outbox";
import { CollectorSink, FileSink, type Sink } from "./sinks";
import { warn } from "./warnings";

const DEFAULT_URL = "http://127.0.0.1:8741";
const EXIT_MS = 1_000;

/** Options win over variables, and a file over a URL. */
export interface DestinationOptions {
  /** The collector. By default `TOOLPIN_URL`, or else `http://127.0.0.1:8741`. */
  url?: string | undefined;
  /** The collector's token for sending. By default `TOOLPIN_INGEST_TOKEN`. */
  token?: string | undefined;
  /** Append to this file instead. By default `TOOLPIN_EXPORT_FILE`. */
  file?: string | undefined;
}

export interface Destination {
  outbox: Outbox;
  /** To ask for assignments. A file has none unless a URL is given too. */
  collector: Collector | undefined;
}

const outboxes = new Map<string, Outbox>();
let recordedAtLastExit = 0;

export function destinationFor(options: DestinationOptions): Destination | undefined {
  const { TOOLPIN_DISABLED = "", TOOLPIN_EXPORT_FILE, TOOLPIN_URL, TOOLPIN_INGEST_TOKEN } = process.env;
  if (!["", "0", "false", "no", "off"].includes(TOOLPIN_DISABLED.trim().toLowerCase())) return undefined;
  const file = options.file || (options.url ? undefined : TOOLPIN_EXPORT_FILE);
  const [url, token] = [options.url || TOOLPIN_URL, options.token || TOOLPIN_INGEST_TOKEN];
  try {
    if (file) {
      const path = resolve(file.replace(/^~(?=\/)/, () => homedir()));
      const collector = url && isCollectorUrl(url) ? new Collector(url, token) : undefined;
      return { outbox: outboxFor(path, new FileSink(path)), collector };
    }
    const collector = new Collector(url || DEFAULT_URL, token);
    return { outbox: outboxFor(collector.key, new CollectorSink(collector)), collector };
  } catch (error) {
    warn(`nothing is recorded: ${String(error)}`);
    return undefined;
  }
}

/** Sends what is queued, waiting at most `timeoutMs`. False if some of it is still queued. It never rejects. */
export async function flush({ timeoutMs = 10_000 }: { timeoutMs?: number } = {}): Promise<boolean> {
  const results = await Promise.all([...outboxes.values()].map((outbox) => outbox.flush(timeoutMs)));
  return results.every(Boolean);
}

/** This process's counts. */
export function stats(): Stats {
  const total = noStats();
  for (const { counts } of outboxes.values()) {
    for (const name of Object.keys(total) as (keyof Stats)[]) total[name] += counts[name];
  }
  return total;
}

function outboxFor(key: string, sink: Sink): Outbox {
  if (!outboxes.size) process.on("beforeExit", lastAttempt).on("exit", atExit).prependOnceListener("SIGTERM", onTerm);
  const outbox = outboxes.get(key) ?? new Outbox(sink);
  outboxes.set(key, outbox);
  return outbox;
}

/** Node emits `beforeExit` again after this attempt, so it is repeated only if more has been recorded. */
function lastAttempt(): void {
  const { recorded } = stats();
  if (recorded === recordedAtLastExit) return;
  recordedAtLastExit = recorded;
  for (const outbox of outboxes.values()) {
    void outbox.flush(EXIT_MS, false).then((sent) => {
      if (!sent) warn(`exchanges for ${outbox.sink.name} not confirmed before exit: ${String(outbox.counts.queued)}`);
    });
  }
}

function atExit(): void {
  for (const outbox of outboxes.values()) if (outbox.sink instanceof FileSink) outbox.sendAtExit();
}

/** This listener is removed before the others run, because some end the process only when they listen alone. */
function onTerm(): void {
  const isHandled = process.listenerCount("SIGTERM") > 0;
  void Promise.all([...outboxes.values()].map((outbox) => outbox.flush(EXIT_MS, false))).then(() => {
    if (!isHandled) process.kill(process.pid, "SIGTERM");
  });
}
