/** Where each kind of client keeps its `fetch`. */

import { type Fetch, isWatched, watchFetch } from "./hooks";
import { isObject, type Json, text } from "./json";
import type { Watcher } from "./watchers";

type Callable = (...values: unknown[]) => unknown;

/** The client, or a copy, that reports its calls. Undefined for anything that is not a client. */
export function watchClient(client: unknown, watcher: Watcher): unknown {
  const watched = (send: unknown) => watchFetch((send ?? currentFetch) as Fetch, () => watcher);
  if (typeof client === "function") {
    return "languageModel" in client ? watchProvider(client as unknown as Callable, watcher) : watched(client);
  }
  if (!isObject(client)) return undefined;
  if (typeof client.fetch === "function" && typeof client.withOptions === "function") {
    const fetch = watched(client.fetch);
    // A client that is watched already keeps its own agent.
    return isWatched(client.fetch) ? (client.withOptions as Callable)({ fetch }) : Object.assign(client, { fetch });
  }
  if (isModel(client)) {
    const config = { ...client.config, fetch: watched(client.config.fetch) };
    const copy = isWatched(client.config.fetch) && (Object.create(Object.getPrototypeOf(client) as object) as Json);
    return Object.assign(copy || client, client, { config });
  }
  return undefined;
}

/** A model of the Vercel AI SDK. Its gateway speaks a protocol of its own. */
function isModel(value: unknown): value is Json & { config: Json } {
  return isObject(value) && "doStream" in value && isObject(value.config) && text(value.provider) !== "gateway";
}

/** A provider of the Vercel AI SDK is a function that makes models, as do some of its members. */
function watchProvider(provider: Callable, watcher: Watcher): Callable {
  const apply = (make: Callable, self: unknown, values: unknown[]) => {
    const made = make.apply(self, values);
    return isModel(made) ? watchClient(made, watcher) : made;
  };
  return new Proxy(provider, {
    apply,
    get(target, key) {
      const member: unknown = Reflect.get(target, key);
      const isOwnFunction = typeof member === "function" && Object.hasOwn(target, key);
      return isOwnFunction ? new Proxy(member as Callable, { apply }) : member;
    },
  });
}

/** The Vercel AI SDK looks `fetch` up at each call. */
const currentFetch: Fetch = (...call) => fetch(...call);
