/** The connection to a collector. It is direct and follows no redirect, so the token reaches only the named host. */

import http from "node:http";
import https from "node:https";

import { isObject, type Json } from "./json";

const CONNECT_MS = 2_000;
const ANSWER_MS = 10_000;
export const MAX_ANSWER_CHARACTERS = 1 << 20;
const TIMED_OUT = Object.assign(new Error(), { code: "ETIMEDOUT" });

export interface Answer {
  status: number;
  /** Undefined if the body is not a JSON object. */
  body: Json | undefined;
  retryAfterMs: number;
}

export function isCollectorUrl(url: string): boolean {
  return /^https?:\/\//i.test(url) && URL.canParse(url);
}

export class Collector {
  readonly name: string;
  readonly key: string;
  readonly base: string;
  readonly headers: Record<string, string>;

  constructor(url: string, token: string | undefined) {
    if (!isCollectorUrl(url)) {
      throw new TypeError("the collector's URL must start with http:// or https:// and name a host");
    }
    const { origin, pathname } = new URL(url);
    this.name = origin;
    this.base = origin + pathname.replace(/(\/v1\/exchanges)?\/*$/, "");
    this.key = JSON.stringify([this.base, token]);
    this.headers = token ? { Authorization: `Bearer ${token.trim()}` } : {};
  }

  /** A GET, or with gzipped lines a POST. Not `fetch`, whose sockets keep the process alive. */
  ask(route: string, lines?: Buffer): Promise<Answer> {
    const content = lines && { "Content-Type": "application/x-ndjson", "Content-Encoding": "gzip" };
    return new Promise((resolve, reject) => {
      const protocol = this.base.startsWith("https") ? https : http;
      const request = protocol.request(this.base + route, {
        method: lines ? "POST" : "GET",
        headers: { ...this.headers, ...content },
        agent: new protocol.Agent(), // not `false`, which copies the global agent, and that may use a proxy
        signal: AbortSignal.timeout(ANSWER_MS),
      });
      request.on("error", reject).on("socket", (socket) => {
        // Node cannot exit during a connection attempt, even on an unreferenced socket.
        socket.unref().setTimeout(CONNECT_MS, () => socket.connecting && request.destroy(TIMED_OUT));
      });
      request.on("response", (response) => {
        let body = "";
        response.setEncoding("utf8").on("error", reject);
        response.on("data", (piece: string) => (body += body.length < MAX_ANSWER_CHARACTERS ? piece : ""));
        response.on("end", () => {
          const retryAfterMs = 1000 * Number(response.headers["retry-after"]) || 0;
          resolve({ status: response.statusCode ?? 0, body: parsed(body), retryAfterMs });
        });
      });
      request.end(lines);
    });
  }
}

export function parsed(body: string): Json | undefined {
  try {
    const value: unknown = JSON.parse(body);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
