/** Reads a recommendation, in any of the forms in which toolpin gives one. */

import { child, isObject, type Json, objects, strings } from "./json";

export interface Advice {
  strategy: unknown;
  change: boolean;
  pins: string[];
  /** Servers to keep loaded whole. Undefined where the verdict names single tools only. */
  servers: string[] | undefined;
  /** OpenAI namespaces to make, each with the deferred functions to move into it. */
  namespaces: Namespace[];
  /** The tools that the agent was seen to search with. */
  searchTools: string[];
}

interface Namespace {
  name: string;
  /** Its members' names, which is what the forecast priced. */
  description: string;
  members: string[];
}

export function readAdvice(recommendation: unknown, task: string | undefined): Advice {
  const entry = isObject(recommendation) ? recommendation : {};
  let verdict = isObject(entry.verdict) ? entry.verdict : entry;
  if (verdict.strategy !== "search" && verdict.strategy !== "load_all" && verdict.strategy !== "unknown") {
    throw new TypeError(
      "recommendation needs a 'strategy' of search, load_all or unknown: pass one entry of a result's 'agents', " +
        "or the parsed output of `toolpin config --target json`",
    );
  }
  // A whole verdict names the best pins even when it advises no change, or its advice is on hold.
  if ("current_strategy" in verdict && verdict.strategy !== "unknown" && (verdict.hold || !verdict.change)) {
    const { current_strategy: strategy, current_pins: pins, current_servers: servers } = verdict;
    verdict = {
      strategy,
      pins,
      servers,
      task_pins: verdict.current_task_pins,
      change: false,
    };
  }
  // One list cannot hold every task's pins, so the application's own marks never stand.
  if (Object.keys(child(verdict, "task_pins")).length)
    verdict = { ...verdict, change: true, pins: pinsFor(verdict, task) };
  // A bridge's pins are set at the bridge, and deferring its own tools would cut the agent off from the rest.
  if (entry.bridge || objects(entry.reasons).some(({ code }) => code === "bridge")) verdict = { strategy: "unknown" };
  const grouped = verdict.strategy === "search" ? child(verdict, "namespaces") : {};
  return {
    strategy: verdict.strategy,
    change: verdict.change !== false,
    pins: names(verdict, "pins") ?? [],
    servers: names(verdict, "servers"),
    namespaces: Object.keys(grouped).map((name) => {
      const members = names(grouped, name) ?? [];
      return { name, description: members.join(", "), members };
    }),
    searchTools: strings(child(entry, "search").tools),
  };
}

/** The task's own pins, or else the general ones. */
export function pinsFor(setup: { pins?: unknown; task_pins?: unknown }, task: string | undefined): unknown {
  const byTask = isObject(setup.task_pins) ? setup.task_pins : {};
  return task !== undefined && Object.hasOwn(byTask, task) ? byTask[task] : setup.pins;
}

export function defers(advice: Advice, name: unknown): boolean {
  return advice.strategy === "search" && !advice.pins.includes(name as string);
}

export function loadsServer(advice: Advice, server: unknown): boolean {
  return advice.strategy === "load_all" || Boolean(advice.servers?.includes(server as string));
}

/** Other pins may score a little better than those of an agent that searches, but not repay the rewrite of its cache. */
export function keepsOwnPins(advice: Advice): boolean {
  return advice.strategy === "search" && !advice.change;
}

function names(verdict: Json, key: string): string[] | undefined {
  const listed = verdict[key] ?? undefined;
  if (listed === undefined) return undefined;
  if (Array.isArray(listed) && strings(listed).length === listed.length) return strings(listed);
  throw new TypeError(`the recommendation's '${key}' must be a list of names`);
}
