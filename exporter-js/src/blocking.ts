/** A GET that blocks. Node has no such call, so a worker thread makes it while this one waits. */

import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";

import { type Collector, MAX_ANSWER_CHARACTERS, parsed } from "./collector";
import type { Json } from "./json";

// This is text and not a module of its own, so that it survives bundlers.
const WORKER = `
const { url, headers, most, port, done } = require("node:worker_threads").workerData;
const protocol = require(url.startsWith("https") ? "node:https" : "node:http");
const finish = (body) => {
  port.postMessage(body);
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
};
process.on("uncaughtException", () => finish(""));
protocol.get(url, { headers, agent: new protocol.Agent() }, (response) => {
  let body = "";
  response.setEncoding("utf8").on("data", (piece) => (body += body.length < most ? piece : ""));
  response.on("end", () => finish(response.statusCode === 200 ? body : ""));
});`;

/** The body of a good answer, or undefined if none came in time. */
export function getBlocking(collector: Collector, route: string, waitMs: number): Json | undefined {
  const deadline = performance.now() + waitMs;
  const { port1, port2: port } = new MessageChannel();
  const done = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(WORKER, {
    eval: true,
    // The application's own preloads must not run a second time.
    execArgv: [],
    env: { ...process.env, NODE_OPTIONS: "" },
    workerData: { url: collector.base + route, headers: collector.headers, most: MAX_ANSWER_CHARACTERS, port, done },
    transferList: [port],
  });
  worker.on("error", () => undefined).unref(); // the request in the background reports what is wrong
  Atomics.wait(done, 0, 0, deadline - performance.now());
  const body: unknown = receiveMessageOnPort(port1)?.message;
  port1.close();
  void worker.terminate();
  return typeof body === "string" ? parsed(body) : undefined;
}
