/** Each session's arm in an experiment. The collector is asked in the background, so no session waits for it. */

import { createHash } from "node:crypto";

import { apply, type ApplyOptions, type Tools } from "./apply";
import type { Collector } from "./collector";
import type { Arm, Labels } from "./context";
import { child, isObject, type Json, strings } from "./json";
import { nameOf, warn } from "./warnings";

const DEFAULT_AGENT = "default"; // the collector's name for an agent that gives none
const REFRESH_MS = 15_000; // how long a stopped experiment may go on taking new sessions
const MAX_SESSIONS = 100_000;
const MAX_AGENTS = 100;

/** The setup that one session runs. Outside an experiment, `experiment` and `arm` are null. */
export interface Assignment {
  readonly experiment: string | null;
  readonly arm: Arm | null;
  /** The tools for this session. The control's are the application's own, unchanged. */
  readonly apply: <Given extends Tools>(tools: Given, options?: ApplyOptions) => Given;
  /** Whether this session defers a tool. `byDefault` is what the application does with it by itself. */
  readonly defers: (name: string, byDefault?: boolean) => boolean;
}

interface Setup {
  strategy: "search" | "load_all";
  pins: string[];
  servers: unknown;
  namespaces: unknown;
}

export const UNASSIGNED = makeAssignment(null, null);

const feeds = new Map<string, Feed>();
/** The most recently active sessions, so that each keeps its arm when the experiment changes or ends. */
const sessions = new Map<string, Assignment>();

export function armOf(experiment: string, session: string, share: number): Arm {
  const hash = createHash("sha256").update(`${experiment}\n${session}`).digest();
  return hash.readUInt32BE() / 2 ** 32 < share ? "treatment" : "control";
}

export function assign(collector: Collector, agent: string | undefined, session: string): Assignment {
  const key = keyOf(agent, session);
  const assigned = sessions.get(key) ?? feedOf(collector, agent)?.assign(session) ?? UNASSIGNED;
  sessions.delete(key);
  sessions.set(key, assigned);
  if (sessions.size > MAX_SESSIONS) sessions.delete(sessions.keys().next().value ?? "");
  return assigned;
}

/** Resolves when `assign` has a current answer to go by, the collector has failed, or the time is up. */
export async function answered(collector: Collector, agent: string | undefined, waitMs: number): Promise<void> {
  const feed = feedOf(collector, agent);
  if (!feed || feed.isFresh()) return;
  let timer;
  await Promise.race([feed.refresh(), new Promise((resolve) => (timer = setTimeout(resolve, waitMs)))]);
  clearTimeout(timer);
}

export function labelsOf(agent: string | undefined, session: string | undefined): Labels {
  const { experiment, arm } = (session ? sessions.get(keyOf(agent, session)) : undefined) ?? UNASSIGNED;
  return experiment && arm ? { experiment, arm } : {};
}

function keyOf(agent: string | undefined, other: string): string {
  return JSON.stringify([agent ?? DEFAULT_AGENT, other]);
}

function feedOf(collector: Collector, agent: string | undefined): Feed | undefined {
  const key = keyOf(agent, collector.key);
  if (!feeds.has(key)) {
    if (feeds.size < MAX_AGENTS) feeds.set(key, new Feed(collector, agent ?? DEFAULT_AGENT));
    else warn(`one process follows the experiments of at most ${String(MAX_AGENTS)} agents`);
  }
  return feeds.get(key);
}

/** The collector's latest word on one agent. */
class Feed {
  private latest = { at: 0, maxAgeMs: 0, assign: assigner(null) };
  private asking: Promise<void> | undefined;

  constructor(
    private readonly collector: Collector,
    private readonly agent: string,
  ) {
    void this.refresh();
    setInterval(() => void this.refresh(), REFRESH_MS).unref();
  }

  assign(session: string): Assignment {
    return this.isFresh() ? this.latest.assign(session) : UNASSIGNED;
  }

  /** By the wall clock, because the monotonic one stands still while a serverless process is frozen. */
  isFresh(): boolean {
    return Math.abs(Date.now() - this.latest.at) <= this.latest.maxAgeMs;
  }

  refresh(): Promise<void> {
    return (this.asking ??= this.ask()
      .catch(nameOf)
      .then((failure) => {
        this.asking = undefined;
        if (failure) warn(`cannot read assignments from ${this.collector.name} (${failure})`);
      }));
  }

  /** Resolves to the reason for a failure. */
  private async ask(): Promise<string | undefined> {
    const at = Date.now();
    const { status, body } = await this.collector.ask(`/v1/assignments?agent=${encodeURIComponent(this.agent)}`);
    if (status !== 200) return `HTTP ${String(status)}`;
    if (typeof body?.max_age_seconds !== "number") return "the answer is not an assignment";
    this.latest = { at, maxAgeMs: 1000 * body.max_age_seconds, assign: assigner(body.experiment) };
    return undefined;
  }
}

function assigner(experiment: unknown): (session: string) => Assignment {
  if (!isObject(experiment)) return () => UNASSIGNED;
  const { name, state, share } = experiment;
  const [control, treatment] = [setupOf(child(experiment, "control")), setupOf(child(experiment, "treatment"))];
  if (typeof name !== "string" || typeof share !== "number") throw new TypeError();
  if (state !== "running") {
    const assigned = state === "promoted" ? makeAssignment(null, null, treatment) : UNASSIGNED;
    return () => assigned;
  }
  const arms = {
    control: makeAssignment(name, "control", undefined, control),
    treatment: makeAssignment(name, "treatment", treatment),
  };
  return (session) => arms[armOf(name, session, share)];
}

function setupOf({ strategy, pins, servers, namespaces }: Json): Setup {
  if (strategy !== "search" && strategy !== "load_all") throw new TypeError();
  return { strategy, pins: strings(pins), servers, namespaces };
}

function makeAssignment(experiment: string | null, arm: Arm | null, change?: Setup, control?: Setup): Assignment {
  return {
    experiment,
    arm,
    apply(tools, options) {
      try {
        return change ? apply(tools, change, options) : tools;
      } catch (error) {
        warn(`an experiment's setup could not be applied, so the tools are unchanged: ${String(error)}`);
        return tools;
      }
    },
    defers(name, byDefault) {
      const setup = change ?? (byDefault === undefined ? control : undefined);
      return setup ? setup.strategy === "search" && !setup.pins.includes(name) : Boolean(byDefault);
    },
  };
}
