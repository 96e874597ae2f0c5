// The Node half of exporter_overhead.py, which runs it. It prints the figures of each round, as `round_of` there does.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";

const { api, streamed, url, request, calls, rounds, sdks, exporter } = JSON.parse(readFileSync(0, "utf8"));
const require = createRequire(sdks);
const { flush, instrument, stats } = require(exporter);
const Client = require(api === "messages" ? "@anthropic-ai/sdk" : "openai");
const BLOCK = Math.min(calls, 100);

function caller(instrumented) {
  const made = new Client({ apiKey: "fake", baseURL: url, defaultHeaders: streamed ? { "x-streamed": "1" } : {} });
  const client = instrumented ? instrument(made, { agent: "benchmark", url }) : made;
  const resource = api === "completions" ? client.chat.completions : client[api];
  return async () => {
    const answer = await resource.create({ ...request, stream: streamed });
    if (streamed) for await (const event of answer) void event;
  };
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const cpuSeconds = ({ user, system } = process.cpuUsage()) => (user + system) / 1e6;

const inTurn = (number) => (number % 2 ? [0, 1] : [1, 0]);

async function timed(call) {
  const before = performance.now();
  await call();
  const seconds = (performance.now() - before) / 1000;
  await setImmediate(); // where the exporter cuts the exchange down
  return seconds;
}

async function delivered() {
  if (!(await flush({ timeoutMs: 60_000 }))) throw new Error("The stub collector did not take the records.");
}

async function round(callers, count) {
  const [plain, added, cpu] = [[], [], [0, 0]];
  for (let number = 0; number < count; number += 1) {
    const seconds = [];
    for (const which of inTurn(number)) seconds[which] = await timed(callers[which]);
    plain.push(seconds[0]);
    added.push(seconds[1] - seconds[0]);
  }
  await delivered();
  // The garbage collector's time cannot be tied to one call, so for CPU time the clients take turns in blocks.
  for (let block = 0; block * BLOCK < count; block += 1) {
    for (const which of inTurn(block)) {
      const before = cpuSeconds();
      for (let number = 0; number < BLOCK; number += 1) await timed(callers[which]);
      await delivered();
      cpu[which] += cpuSeconds() - before;
    }
  }
  const sdkCpu = cpu[0] / (BLOCK * Math.ceil(count / BLOCK));
  return [median(plain), sdkCpu, median(added) / median(plain), cpu[1] / cpu[0] - 1];
}

const callers = [caller(false), caller(true)];
await round(callers, 3 * calls); // until the compiler has settled
const figures = [];
for (let number = 0; number < rounds; number += 1) figures.push(await round(callers, calls));
console.log(JSON.stringify({ figures, counts: stats() }));
