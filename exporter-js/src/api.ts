/** The public functions. None of them throws because of an exchange, a setting or the collector. */

import { assign, type Assignment, assignWithin, UNASSIGNED } from "./assignments";
import { watchClient } from "./clients";
import { asName, namesHere, type Naming } from "./context";
import type { DestinationOptions } from "./destinations";
import { type Fetch, watchFetch } from "./hooks";
import { isObject } from "./json";
import { makeLine } from "./lines";
import { warn } from "./warnings";
import {
  addClient,
  environmentsOf,
  findSession,
  instrumented,
  type InstrumentOptions,
  namesOfCall,
  watcherFor,
} from "./watchers";

/** By default, the session is that of the enclosing `context`, and the rest is what `instrument` was told. */
export type SessionOptions = DestinationOptions & Omit<Naming, "labels">;

export interface AssignmentOptions extends SessionOptions {
  /** The model that the session will call. With the label `environment`, it names the session's cohort. */
  model?: string | undefined;
}

export interface RecordOptions extends InstrumentOptions, Naming {
  /** For a stream, the text of one response's events, or a list of them. */
  responseSse?: string | readonly object[] | undefined;
  /** The start of the call. By default `latencyMs` before now. */
  timestamp?: Date | undefined;
  latencyMs?: number | undefined;
  status?: number | undefined;
}

let globalFetch: { original: Fetch; watched: Fetch } | undefined;

/** Reports the model calls made through the global `fetch`: the Vercel AI SDK's, and those of clients made later. */
export function instrument(options?: InstrumentOptions): void;
/**
 * Reports the model calls of an Anthropic or OpenAI client, a provider or model of the Vercel AI SDK, or a `fetch`.
 * Use what it returns: that is a copy for a provider, a `fetch` and anything instrumented already.
 */
export function instrument<Client extends object>(client: Client, options?: InstrumentOptions): Client;
export function instrument(client?: object, options?: InstrumentOptions): unknown {
  try {
    if (!options && isOptions(client)) {
      instrumentProcess(client ?? {});
      return client;
    }
    const watcher = watcherFor(options ?? {});
    if (!watcher) return client;
    const watched = watchClient(client, watcher);
    if (!watched) throw new TypeError("it is not a client, provider or model that is known; use record()");
    addClient(watcher);
    return watched;
  } catch (error) {
    warn(`a client is not instrumented: ${String(error)}`);
    return client;
  }
}

/** Undoes `instrument` without a client. */
export function uninstrument(): void {
  instrumented.process = undefined;
  if (globalThis.fetch !== globalFetch?.watched) return; // another library has wrapped it since, so it stays, idle
  globalThis.fetch = globalFetch.original;
  globalFetch = undefined;
}

/**
 * A session's arm in its cohort's experiment. From now on, that session's calls carry it as labels.
 * The first call in a process blocks until the collector answers, for a second at most. The rest answer from memory.
 */
export function assignment(options?: AssignmentOptions & { waitMs?: undefined }): Assignment;
/** The same without blocking. While there is no answer from the collector, it waits `waitMs` for one. */
export function assignment(options: AssignmentOptions & { waitMs: number }): Promise<Assignment>;
export function assignment(options?: AssignmentOptions & { waitMs?: number }): Assignment | Promise<Assignment> {
  const waitMs = options?.waitMs;
  try {
    const found = findSession(options ?? {});
    if (found?.collector) {
      const { collector, agent } = found;
      const session = {
        agent,
        name: found.session,
        model: asName(options?.model),
        environments: environmentsOf(agent),
        task: namesHere().labels?.task,
        sent: found.outbox.origins.of(agent),
      };
      return waitMs === undefined ? assign(collector, session) : assignWithin(waitMs, collector, session);
    }
  } catch (error) {
    warn(`assignment() gives the control: ${String(error)}`);
  }
  return waitMs === undefined ? UNASSIGNED : Promise.resolve(UNASSIGNED);
}

/** Reports whether a session succeeded at its task. The latest word on a session wins. */
export function outcome(success: boolean, options: SessionOptions = {}): void {
  try {
    if (typeof success !== "boolean") throw new TypeError(`success must be true or false, not a ${typeof success}`);
    const found = findSession(options);
    if (!found) return;
    const { agent, session } = found;
    const task = namesHere().labels?.task; // a grader's own environment and release are not the session's
    const json = JSON.stringify({
      agent,
      session,
      labels: task && { task },
      outcome: { success },
      timestamp: stamp(),
    });
    found.outbox.submit(() => ({ json }));
  } catch (error) {
    warn(`an outcome was not recorded: ${String(error)}`);
  }
}

/** Reports one exchange made with any other client. `request` and `response` are its bodies, as objects or JSON. */
export function record(request: unknown, response: unknown, options?: RecordOptions): void {
  const watcher = watcherFor(options ?? {});
  const { responseSse, timestamp, latencyMs, status = 200 } = options ?? {};
  watcher?.outbox.submit(() =>
    makeLine({
      request: asText(request),
      names: namesOfCall(watcher, options),
      keepQueries: watcher.keepQueries,
      timestamp: timestamp?.getTime() ?? Date.now() - (latencyMs ?? 0),
      latencyMs,
      status,
      contentType: responseSse ? "text/event-stream" : "",
      chunks: [[0, Buffer.from(responseSse ? asEvents(responseSse) : asText(response))]],
      timed: false,
    }),
  );
  watcher?.outbox.cut(); // at once, because an agent goes on to change its list of messages
}

function isOptions(value: unknown): value is InstrumentOptions | undefined {
  const isPlain = isObject(value) && Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null;
  return value === undefined || (isPlain && !Object.values(value).some((member) => typeof member === "function"));
}

function instrumentProcess(options: InstrumentOptions): void {
  instrumented.process = watcherFor(options);
  if (!instrumented.process || globalFetch) return;
  globalFetch = {
    original: fetch,
    watched: watchFetch(fetch, () => instrumented.process),
  };
  globalThis.fetch = globalFetch.watched;
}

let lastStamp = 0;

/** The time in seconds. It rises with every outcome, so that of two in one millisecond the later wins. */
function stamp(): number {
  return (lastStamp = Math.max(Date.now() / 1000, lastStamp + 1e-5));
}

function asText(body: unknown): string {
  return typeof body === "string" ? body : JSON.stringify(body ?? {});
}

function asEvents(events: string | readonly object[]): string {
  return typeof events === "string" ? events : events.map((event) => `data: ${asText(event)}\n`).join("");
}
