// The Node agent of exporter_overhead.py. It has the commands of `Commands` in exporter_agents.py, one on each line.

import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";

const [sdks, exporter, url, watched] = process.argv.slice(2);
const require = createRequire(sdks);
const { flush, instrument, stats } = require(exporter);
if (watched === "process") instrument({ agent: "benchmark", url });

let resource, requests, made;

const commands = {
  begin(api, stream, baseURL, { request, history_key, conversations, lengths }) {
    const Client = require(api === "messages" ? "@anthropic-ai/sdk" : "openai");
    let client = new Client({ apiKey: "fake", baseURL });
    if (watched === "client") client = instrument(client, { agent: "benchmark", url });
    resource = api === "completions" ? client.chat.completions : client[api];
    requests = conversations.flatMap((messages) =>
      lengths.map((length) => ({ ...request, [history_key]: messages.slice(0, length), stream })),
    );
    made = 0;
    return null;
  },

  async call(times) {
    const seconds = [];
    while (seconds.length < times) {
      const request = requests[made++ % requests.length];
      const began = performance.now();
      const answer = await resource.create(request);
      if (request.stream) for await (const event of answer) void event;
      seconds.push((performance.now() - began) / 1000);
      await setImmediate(); // The exporter cuts the exchange down here.
    }
    return seconds;
  },

  async cpu() {
    await flush({ timeoutMs: 60_000 });
    const { user, system } = process.cpuUsage();
    return (user + system) / 1e6;
  },

  // Node's resident size depends on when it last collected garbage, so this is what a collection leaves.
  async memory() {
    for (let time = 0; time < 3; time += 1) await setImmediate(globalThis.gc());
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  },

  counts: stats,
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...values] = JSON.parse(line);
  writeSync(1, `${JSON.stringify(await commands[name](...values))}\n`);
}
