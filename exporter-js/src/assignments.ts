/** Each session's arm in an experiment. */

import { apply, type ApplyOptions, type Tools } from "./apply";
import type { Collector } from "./collector";
import type { Arm, Labels } from "./context";
import { armOf, type Experiment, forTask, holds, type Session, type Setup, suits } from "./experiments";
import { Feed } from "./feed";
import { warn } from "./warnings";

const DEFAULT_AGENT = "default"; // the collector's name for an agent that gives none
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

interface Placed {
  assigned: Assignment;
  experiment: Experiment | undefined;
  /** The model that the session named. */
  model: string | undefined;
}

export const UNASSIGNED = makeAssignment(null, null);

const feeds = new Map<string, Feed>();
/** The most recently active sessions, so that each keeps its arm when the experiment changes or ends. */
const sessions = new Map<string, Placed>();

export function assign(collector: Collector, session: Session): Assignment {
  const feed = feedOf(collector, session.agent);
  if (!placeOf(session)) feed?.blockForFirstAnswer();
  return remember(session, feed);
}

export async function assignWithin(waitMs: number, collector: Collector, session: Session): Promise<Assignment> {
  const feed = feedOf(collector, session.agent);
  if (!placeOf(session)) await feed?.answered(waitMs);
  return remember(session, feed);
}

export function labelsOf(agent: string | undefined, session: string | undefined): Labels {
  const { experiment, arm } = (session ? sessions.get(keyOf(agent, session))?.assigned : undefined) ?? UNASSIGNED;
  return experiment && arm ? { experiment, arm } : {};
}

/** A session may ask for each model that it uses. It joins one experiment, which changes that model's tools. */
function placeOf({ agent, name, model }: Session): Placed | undefined {
  const placed = sessions.get(keyOf(agent, name));
  return placed?.experiment || !model || model === placed?.model ? placed : undefined;
}

function remember(session: Session, feed: Feed | undefined): Assignment {
  const key = keyOf(session.agent, session.name);
  const placed = placeOf(session) ?? place(session, feed?.live() ?? []);
  sessions.delete(key);
  sessions.set(key, placed);
  if (sessions.size > MAX_SESSIONS) sessions.delete(sessions.keys().next().value ?? "");
  return placed.experiment && suits(placed.experiment, session.model) ? placed.assigned : UNASSIGNED;
}

function place(session: Session, live: Experiment[]): Placed {
  const experiment = live.find((each) => ["running", "promoted"].includes(each.state) && holds(each, session));
  return {
    assigned: experiment ? assignmentIn(experiment, session) : UNASSIGNED,
    experiment,
    model: session.model,
  };
}

function assignmentIn(experiment: Experiment, session: Session): Assignment {
  const { name, state, share } = experiment;
  const [control, treatment] = [forTask(experiment.control, session.task), forTask(experiment.treatment, session.task)];
  if (state === "promoted") return makeAssignment(null, null, treatment);
  const arm = armOf(name, session.name, share);
  return makeAssignment(name, arm, arm === "treatment" ? treatment : undefined, control);
}

function keyOf(agent: string | undefined, other: string): string {
  return JSON.stringify([agent ?? DEFAULT_AGENT, other]);
}

function feedOf(collector: Collector, agent: string | undefined): Feed | undefined {
  const key = keyOf(agent, collector.key);
  if (!feeds.has(key)) {
    const silent = [...feeds.values()].some((feed) => feed.collector.key === collector.key && feed.unanswered);
    if (feeds.size < MAX_AGENTS) feeds.set(key, new Feed(collector, agent ?? DEFAULT_AGENT, !silent));
    else warn(`one process follows the experiments of at most ${String(MAX_AGENTS)} agents`);
  }
  return feeds.get(key);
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
