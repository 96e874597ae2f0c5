/** Assembles a stream of events into the response it amounts to, and times the searches inside it. */

import { isSearchCall } from "./blocks";
import { child, isObject, type Json, kind, objects, text } from "./json";

const RESPONSES_ENDS = ["response.completed", "response.incomplete", "response.failed"];

export class Stream {
  complete = false;
  firstPassUsage: Json | undefined;
  ttftMs: number | undefined;
  readonly searchMs: number[] = [];
  private response: Json = {};
  private readonly blocks = new Map<unknown, Json>();
  private readonly texts = new Map<unknown, string>();
  private readonly searchStarts: number[] = [];
  private searchResults = 0;

  take(at: number, event: Json): void {
    const type = kind(event);
    if (type === "content_block_delta") {
      const delta = child(event, "delta");
      this.addText(event.index, text(delta.text) || text(delta.partial_json));
    } else if (type.startsWith("response.")) {
      this.takeResponses(at, type, event);
    } else if (type === "error" || event.error) {
      this.response.error = isObject(event.error) ? event.error : { type: "error", message: event.message };
    } else if ("choices" in event) {
      this.takeChat(at, event);
    } else if (type) {
      this.takeAnthropic(at, type, event);
    } else {
      this.takeConverse(event);
    }
  }

  assemble(): Json {
    const { response } = this;
    const blocks = [...this.blocks.values()];
    if (response.object === "response") {
      if (!objects(response.output).length) response.output = blocks;
    } else if (response.object === "chat.completion") {
      for (const choice of blocks) child(choice, "message").content = this.texts.get(choice.index) ?? "";
      response.choices = blocks.sort((a, b) => Number(a.index) - Number(b.index));
    } else if (isObject(response.output)) {
      for (const [index, block] of this.blocks) {
        if (isObject(block.toolUse)) block.toolUse.input = this.texts.get(index);
        else block.text = this.texts.get(index);
      }
      response.output = { message: { content: blocks } };
    } else if ("id" in response) {
      for (const [index, block] of this.blocks) fill(block, this.texts.get(index) ?? "");
      response.content = blocks;
    }
    return response;
  }

  private takeAnthropic(at: number, type: string, event: Json): void {
    if (type === "message_start") {
      if (this.complete) throw new RangeError("the stream holds more than one response");
      this.response = child(event, "message");
      this.firstPassUsage = child(this.response, "usage");
      // Until the message has stopped, its output count is a placeholder.
      if (!this.response.stop_reason) this.response.usage = { ...this.firstPassUsage, output_tokens: null };
      objects(this.response.content).forEach((block, index) => this.blocks.set(index, block));
    } else if (type === "content_block_start") {
      this.blocks.set(event.index, child(event, "content_block"));
      this.blockStarted(at, child(event, "content_block"));
    } else if (type === "message_delta" || type === "message_stop") {
      const usage = { ...child(this.response, "usage") };
      for (const [key, count] of Object.entries(child(event, "usage"))) if (count !== null) usage[key] = count;
      Object.assign(this.response, child(event, "delta"), { usage });
      this.ended(at);
    }
  }

  private takeResponses(at: number, type: string, event: Json): void {
    if (type === "response.output_item.added" || type === "response.output_item.done") {
      const item = child(event, "item");
      this.blocks.set(event.output_index ?? item.id, item);
      if (type.endsWith("added")) this.blockStarted(at, item);
    } else if (isObject(event.response)) {
      if (this.complete && event.response.id !== this.response.id) {
        throw new RangeError("the stream holds more than one response");
      }
      this.response = Object.assign(event.response, { object: "response" });
      if (RESPONSES_ENDS.includes(type)) this.ended(at);
    }
  }

  private takeChat(at: number, chunk: Json): void {
    for (const key in chunk) if (chunk[key]) this.response[key] = chunk[key];
    this.response.object = "chat.completion";
    for (const choice of objects(chunk.choices)) {
      const [index, delta] = [choice.index ?? 0, child(choice, "delta")];
      const kept = this.blocks.get(index) ?? { index, message: { role: "assistant" } };
      const message = child(kept, "message");
      this.blocks.set(index, kept);
      if (choice.usage) kept.usage = choice.usage;
      if (delta.content || delta.tool_calls) this.blockStarted(at, {});
      this.addText(index, text(delta.content));
      // Only a call's first piece names it. Some gateways give every call the same index.
      for (const call of objects(delta.tool_calls)) {
        const calls = objects(message.tool_calls);
        const isNew = !calls.some((other) => (call.id ? other.id === call.id : other.index === call.index));
        if (isNew && (child(call, "function").name || child(call, "custom").name))
          message.tool_calls = [...calls, call];
        else addArguments(calls, call);
      }
      if (child(delta, "function_call").name) message.function_call = delta.function_call;
      if (choice.finish_reason) {
        kept.finish_reason = choice.finish_reason;
        this.complete = true;
      }
    }
  }

  /** ConverseStream, which only `record` reports: each event is an object with its name as the one key. */
  private takeConverse(event: Json): void {
    const {
      contentBlockIndex: index,
      start,
      delta,
    } = { ...child(event, "contentBlockStart"), ...child(event, "contentBlockDelta") };
    if (event.messageStart) this.response.output = {};
    if (index !== undefined && !this.blocks.has(index)) this.blocks.set(index, isObject(start) ? start : {});
    if (isObject(delta)) this.addText(index, text(delta.text) || text(child(delta, "toolUse").input));
    if (event.messageStop) this.complete = true;
    Object.assign(this.response, child(event, "metadata"));
    for (const key in event) if (key.endsWith("Exception")) this.response.error = event[key];
  }

  private addText(index: unknown, piece: string): void {
    this.texts.set(index, (this.texts.get(index) ?? "") + piece);
  }

  private blockStarted(at: number, block: Json): void {
    this.ttftMs ??= at;
    if (kind(block) === "tool_search_tool_result" || kind(block) === "tool_search_output") {
      this.searchResults += 1;
      return;
    }
    this.endAnsweredSearches(at);
    if (isSearchCall(block) && block.execution !== "client") this.searchStarts.push(at);
    if (kind(block) === "openrouter:tool_search") this.searchResults += 1; // the item is its own result
  }

  /** A search lasts until the model writes again, which includes reading the prompt a second time. */
  private endAnsweredSearches(at: number): void {
    for (const start of this.searchStarts.splice(0, this.searchResults)) this.searchMs.push(at - start);
    this.searchResults = 0;
  }

  private ended(at: number): void {
    this.endAnsweredSearches(at);
    this.complete = true;
  }
}

/** Adds a piece of arguments to the latest call that has the same index. */
function addArguments(calls: Json[], piece: Json): void {
  const own = child(calls.findLast((call) => call.index === piece.index) ?? {}, "function");
  own.arguments = text(own.arguments) + text(child(piece, "function").arguments);
}

function fill(block: Json, streamed: string): void {
  if (kind(block) === "text") {
    block.text = text(block.text) + streamed;
  } else if (streamed) {
    try {
      block.input = JSON.parse(streamed);
    } catch {
      // The token limit cut the call short.
    }
  }
}
