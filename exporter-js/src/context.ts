/** What the application has said about its calls: their agent, session and labels. */

import { AsyncLocalStorage } from "node:async_hooks";

import { isObject, wellFormed } from "./json";
import { warn } from "./warnings";

export type Arm = "control" | "treatment";

/** The sender's own marks on a session. */
export interface Labels {
  environment?: string | undefined;
  release?: string | undefined;
  task?: string | undefined;
  experiment?: string | undefined;
  arm?: Arm | undefined;
}

export interface Naming {
  /** Name a subagent `parent/type`. */
  agent?: string | undefined;
  session?: string | number | undefined;
  labels?: Labels | undefined;
}

export interface Names extends Naming {
  session?: string | undefined;
}

const LABELS = ["environment", "release", "task", "experiment", "arm"];

const storage = new AsyncLocalStorage<Names>();

/** Names and labels the calls that `work` makes, however much later. What is not given is inherited. */
export function context<Result>(naming: Naming, work: () => Result): Result {
  return storage.run(namesHere(naming), work);
}

/** The names of the enclosing `context`, overridden by those given. */
export function namesHere(naming?: Naming): Names {
  const outer = storage.getStore();
  return {
    agent: asName(naming?.agent) ?? outer?.agent,
    session: asName(naming?.session) ?? outer?.session,
    labels: { ...outer?.labels, ...knownLabels(naming?.labels) },
  };
}

/** An object is refused, because "[object Object]" would merge sessions. */
export function asName(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value === "string") return wellFormed(value) || undefined;
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  warn("an agent, session or label must be a string or a number; any other value is ignored");
  return undefined;
}

/** Labels are allow-listed too: an application's own metadata may hold anything. */
export function knownLabels(labels: unknown): Labels {
  const kept: Record<string, string> = {};
  for (const [key, given] of Object.entries(isObject(labels) ? labels : {})) {
    const value = LABELS.includes(key) ? asName(given) : null;
    if (value === null) warn(`labels other than ${LABELS.join(", ")} are ignored`);
    else if (value && key === "arm" && !["control", "treatment"].includes(value)) {
      warn("the label 'arm' must be control or treatment; it is ignored");
    } else if (value) kept[key] = value;
  }
  return kept;
}
