/** Sees a response's bytes as the application reads them. The response and its stream stay the same objects. */

export interface Listener {
  take(chunk: Uint8Array): void;
  /** May be called more than once. */
  finish(): void;
}

type Method = (...values: unknown[]) => unknown;
type Methods = Record<string | symbol, Method | undefined>;

/** Node's `text()` and `json()` read through `getReader`, and its `clone()` through `tee`. */
export function tap(body: ReadableStream<Uint8Array>, listener: Listener): void {
  const stream = body as unknown as Methods;
  const seen = (result: { done: boolean; value: Uint8Array }) => {
    if (result.done) listener.finish();
    else listener.take(result.value);
    return result;
  };
  const failed = (error: unknown) => {
    listener.finish();
    throw error;
  };
  const closed = (result: unknown) => {
    listener.finish();
    return result;
  };
  const following = (read: string, close: string) => (reader: unknown) => {
    after(reader as Methods, read, (result) => (result as Promise<never>).then(seen, failed));
    after(reader as Methods, close, closed);
    return reader;
  };
  after(stream, "getReader", following("read", "cancel"));
  after(stream, "values", following("next", "return"));
  after(stream, "cancel", closed);
  stream[Symbol.asyncIterator] = stream.values;
  // These read by means that cannot be watched, so they get a relay that reads no further ahead than they do.
  for (const name of ["pipeThrough", "pipeTo", "tee"]) {
    stream[name] = (...values) => (relay(body) as unknown as Methods)[name]?.(...values);
  }
}

function after(owner: Methods, name: string, change: (result: unknown) => unknown): void {
  const method = owner[name];
  owner[name] = (...values) => change(method?.apply(owner, values));
}

function relay(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await reader.read();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => reader.cancel(reason),
    },
    { highWaterMark: 0 },
  );
}
