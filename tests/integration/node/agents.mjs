// Small agent loops on the real SDKs. PLANTED stands wherever content or a secret can go.

const NAMES = Array.from({ length: 12 }, (_, number) => `tool_${number}`);
const SCHEMA = { type: "object", properties: { text: { type: "string", description: "What to work on" } } };
const headers = { "X-Secret": "PLANTED-header" };
const described = (name) => ({ name, description: `Does the work of ${name}. `.repeat(30) });
const isDeferred = (name) => name !== NAMES[0];

async function messagesLoop(client, prompt, stream, advise) {
  const tools = advise([
    { type: "tool_search_tool_bm25_20251119", name: "tool_search_tool_bm25" },
    ...NAMES.map((name) => ({ ...described(name), input_schema: SCHEMA, defer_loading: isDeferred(name) })),
  ]);
  const messages = [{ role: "user", content: prompt }];
  const content = { system: "PLANTED-system", metadata: { user_id: "PLANTED-user" }, messages };
  const request = { model: "claude-sonnet-4-6", max_tokens: 1024, tools, ...content };
  for (;;) {
    const reply = await (stream
      ? client.messages.stream(request, { headers }).finalMessage()
      : client.messages.create(request, { headers }));
    const results = reply.content
      .filter((block) => block.type === "tool_use")
      .map((call) => ({ type: "tool_result", tool_use_id: call.id, content: "PLANTED-result" }));
    if (!results.length) return reply.content.find((block) => block.type === "text").text;
    messages.push({ role: "assistant", content: reply.content }, { role: "user", content: results });
  }
}

async function responsesLoop(client, prompt, stream, advise) {
  const asFunction = (name) => ({ type: "function", ...described(name), parameters: SCHEMA });
  const functions = NAMES.map((name) => ({ ...asFunction(name), defer_loading: isDeferred(name) }));
  const input = [{ role: "user", content: prompt }];
  const tools = advise([{ type: "tool_search" }, ...functions]);
  const request = { model: "gpt-5.4", instructions: "PLANTED-system", tools, input };
  for (;;) {
    const { output } = await (stream
      ? client.responses.stream(request, { headers }).finalResponse()
      : client.responses.create(request, { headers }));
    const results = output
      .filter((item) => item.type === "function_call")
      .map((call) => ({ type: "function_call_output", call_id: call.call_id, output: "PLANTED-result" }));
    if (!results.length) return output.at(-1).content[0].text;
    input.push(...output, ...results);
  }
}

async function chatLoop(client, prompt, stream) {
  const tools = NAMES.map((name) => ({ type: "function", function: { ...described(name), parameters: SCHEMA } }));
  const messages = [{ role: "user", content: prompt }];
  const request = { model: "gpt-5.4", user: "PLANTED-user", tools, messages };
  for (;;) {
    const { completions } = client.chat;
    const completion = await (stream
      ? completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
      : completions.create(request, { headers }));
    const { message } = completion.choices[0];
    if (!message.tool_calls?.length) return message.content;
    const results = message.tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "PLANTED-result" }));
    messages.push(message, ...results);
  }
}

async function vercelLoop(model, prompt, stream, advise) {
  const { generateText, isStepCount, jsonSchema, streamText, tool } = await import("ai");
  const provider = model.provider.split(".")[0];
  const { tools: own } = (await import(`@ai-sdk/${provider}`))[provider];
  const tools = { tool_search: provider === "anthropic" ? own.toolSearchBm25_20251119() : own.toolSearch() };
  for (const name of NAMES) {
    tools[name] = tool({
      description: described(name).description,
      inputSchema: jsonSchema(SCHEMA),
      providerOptions: { [provider]: { deferLoading: isDeferred(name) } },
      execute: () => "PLANTED-result",
    });
  }
  const options = { model, prompt, headers, instructions: "PLANTED-system", stopWhen: isStepCount(9), maxRetries: 0 };
  const result = await (stream ? streamText : generateText)({ ...options, tools: advise(tools) });
  return (await result.steps).at(-1).text;
}

const LOOPS = { messages: messagesLoop, responses: responsesLoop, chat: chatLoop, vercel: vercelLoop };

/** Returns each session's answer. Every other session streams. */
export async function runSessions(loop, client, count, advise = (tools) => tools) {
  const answers = [];
  for (let number = 0; number < count; number += 1) {
    answers.push(await LOOPS[loop](client, `PLANTED-prompt é ${number}`, number % 2 === 1, advise));
  }
  return answers;
}
