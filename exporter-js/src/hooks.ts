/** Watches the `fetch` that a client sends with. This is the only code that runs during a call: it only copies. */

import type { Capture } from "./capture";
import { isObject, text } from "./json";
import { makeLine } from "./lines";
import type { Outbox } from "./outbox";
import { type Listener, tap } from "./tap";
import { nameOf, warn } from "./warnings";
import { instrumented, namesOfCall, type Watcher } from "./watchers";

export type Fetch = typeof fetch;

const MODEL_CALL = new RegExp(
  "^[^?]*(?:/(?:v1/messages|responses|chat/completions)" +
    "|/model/(?<bedrock>[^?]+)/invoke(?:-with-response-stream)?" +
    "|/publishers/anthropic/models/(?!count-tokens:)(?<vertex>[^?]+):(?:raw|streamRaw)Predict)(?:\\?|$)",
);
const FRAMEWORKS = Object.entries({
  "vercel-ai": /\bai-sdk\b/,
  "anthropic-node": /^Anthropic\w*\/JS/,
  "openai-node": /^\w*OpenAI\/JS/,
});

const watchedFetches = new WeakSet<Fetch>();
const attempts = new WeakMap<object, Attempt>();

export function isWatched(send: unknown): boolean {
  return watchedFetches.has(send as Fetch);
}

export function watchFetch(send: Fetch, watcher: () => Watcher | undefined): Fetch {
  const watched: Fetch = (...call) => {
    const attempt = guarded(() => begin(watcher(), ...call));
    if (!attempt) return send(...call);
    return Promise.resolve(send(...call)).then((response) => {
      guarded(() => {
        attempt.follow(response);
      });
      return response;
    });
  };
  watchedFetches.add(watched);
  return Object.assign(watched, send); // a framework's marks on its own fetch, such as Next.js's
}

function guarded<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    warn(`a call could not be watched (${nameOf(error)})`);
    return undefined;
  }
}

function begin(watcher: Watcher | undefined, url: Parameters<Fetch>[0], init?: RequestInit): Attempt | undefined {
  if (!watcher || typeof init?.body !== "string") return;
  const path = MODEL_CALL.exec(url instanceof Request ? url.url : String(url));
  if (!path) return;
  const { bedrock, vertex } = path.groups ?? {};
  const { headers } = init;
  const sender = text(
    headers instanceof Headers ? headers.get("user-agent") : isObject(headers) && headers["user-agent"],
  );
  const framework = FRAMEWORKS.find(([, pattern]) => pattern.test(sender))?.[0];
  // The global fetch also reaches other services that have a `/responses`, and Bedrock's `invoke` also embeds.
  const isStranger = watcher === instrumented.process && !framework;
  if (isStranger && !init.body.includes(bedrock || vertex ? '"messages"' : '"model"')) return;
  return new Attempt(watcher.outbox, {
    request: init.body,
    names: namesOfCall(watcher),
    keepQueries: watcher.keepQueries,
    timestamp: Date.now(),
    status: 0,
    model: bedrock ?? vertex,
    platform: bedrock ? "bedrock" : vertex && "vertex",
    framework,
    contentType: "",
    chunks: [],
    timed: true,
  });
}

/** Copies one HTTP attempt, and hands the copy over when the response has been read or closed. */
class Attempt implements Listener {
  private readonly started = performance.now();

  constructor(
    private readonly outbox: Outbox,
    private capture: Capture | undefined,
  ) {}

  follow({ body, status, headers }: Response): void {
    if (!this.capture || !body || (status >= 300 && status < 400)) return;
    if (!(body instanceof ReadableStream)) {
      warn("this client's fetch does not give standard responses; report its calls with record()");
      return;
    }
    // Where one watched fetch calls another, the outer is the client's own, and its settings stand.
    const inner = attempts.get(body);
    if (inner) inner.capture = undefined;
    attempts.set(body, this);
    this.capture.status = status;
    this.capture.contentType = headers.get("content-type") ?? "";
    tap(body, this);
  }

  take(chunk: Uint8Array): void {
    if (!this.capture) return;
    // The answer ends with its last byte, however much later the application closes it.
    this.capture.latencyMs = performance.now() - this.started;
    this.capture.chunks.push([this.capture.latencyMs, chunk]);
  }

  finish(): void {
    const { capture } = this;
    this.capture = undefined;
    if (capture) this.outbox.submit(() => makeLine(capture));
  }
}
