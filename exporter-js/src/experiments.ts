/** The collector's answer about an agent's experiments, and which sessions each one is for. */

import { createHash } from "node:crypto";

import { pinsFor } from "./advice";
import type { Arm } from "./context";
import { child, isObject, type Json, strings } from "./json";
import type { Origin } from "./origins";
import { warn } from "./warnings";

const SNAPSHOT = /[-@]20\d\d-?\d\d-?\d\d$/;
// A request may say more than its response, which names the cohort: a route, a region, a version or an alias.
const ROUTING = /^.*(\/|anthropic\.)|(-latest|-v\d+(:\d+)?)$/g;

export interface Setup {
  strategy: "search" | "load_all";
  pins: string[];
  servers: unknown;
  namespaces: unknown;
  task_pins: unknown;
}

interface Cohort {
  model: string;
  environment: string | undefined;
  /** The others that the agent uses. */
  other_models: string[];
  /** The agent has no other cohort. */
  alone: boolean;
  /** Ids that stand for its model. */
  aliases: string[];
}

export interface Experiment {
  name: string;
  state: string;
  share: number;
  control: Setup;
  treatment: Setup;
  /** Undefined stands for every session. */
  cohort: Cohort | undefined;
}

export interface Session {
  agent: string | undefined;
  name: string;
  model: string | undefined;
  /** Those that its calls could be labelled with. */
  environments: (string | undefined)[];
  task: string | undefined;
  /** What this process has used for the agent. */
  sent: Origin[];
}

export function forTask(setup: Setup, task: string | undefined): Setup {
  return {
    ...setup,
    pins: strings(pinsFor(setup, task)),
    task_pins: undefined,
  };
}

export function armOf(experiment: string, session: string, share: number): Arm {
  const hash = createHash("sha256").update(`${experiment}\n${session}`).digest();
  return hash.readUInt32BE() / 2 ** 32 < share ? "treatment" : "control";
}

/** What a session leaves unsaid is taken from the agent's traffic, unless this process has sent something else. */
export function holds(experiment: Experiment, { model, environments, sent }: Session): boolean {
  const { cohort } = experiment;
  if (!cohort) return true;
  if (cohort.alone && !model && !environments.some(Boolean)) {
    environments = sent.length ? [...new Set(sent.map((each) => each.environment))] : [cohort.environment];
  }
  if (!environments.includes(cohort.environment)) return false;
  if (environments.length > 1) {
    warn("the agent's clients differ in environment, so call assignment() in a context that names it");
    return false;
  }
  const usedAnother = sent.some((each) => !suits(experiment, each.answeredBy || each.askedFor));
  if (!model && (cohort.other_models.length || usedAnother)) {
    warn("the agent uses several models, so a session joins an experiment only by assignment({ model })");
    return false;
  }
  return suits(experiment, model);
}

export function suits({ cohort }: Experiment, model: string | undefined): boolean {
  if (!cohort || !model) return true;
  // A gateway puts its route first.
  if ([model, model.slice(model.indexOf("/") + 1)].some((id) => cohort.aliases.includes(id))) return true;
  const [name, plain] = [model.replace(SNAPSHOT, ""), model.replace(ROUTING, "").replace(SNAPSHOT, "")];
  return !cohort.other_models.includes(name) && [name, plain].includes(cohort.model);
}

/** Throws a TypeError for what is not a list of experiments. */
export function experimentsOf(list: unknown): Experiment[] {
  if (!Array.isArray(list)) throw new TypeError();
  return list.map((each: unknown) => {
    if (!isObject(each)) throw new TypeError();
    const { name, state, share, cohort } = each;
    if (typeof name !== "string" || typeof state !== "string" || typeof share !== "number") throw new TypeError();
    const [control, treatment] = [setupOf(child(each, "control")), setupOf(child(each, "treatment"))];
    return {
      name,
      state,
      share,
      control,
      treatment,
      cohort: cohort ? cohortOf(child(each, "cohort")) : undefined,
    };
  });
}

function setupOf({ strategy, pins, servers, namespaces, task_pins }: Json): Setup {
  if (strategy !== "search" && strategy !== "load_all") throw new TypeError();
  return { strategy, pins: strings(pins), servers, namespaces, task_pins };
}

function cohortOf({ model, environment, other_models, alone, aliases }: Json): Cohort {
  if (typeof model !== "string" || typeof alone !== "boolean") throw new TypeError();
  const label = typeof environment === "string" ? environment : undefined;
  return {
    model,
    environment: label,
    other_models: strings(other_models),
    alone,
    aliases: strings(aliases),
  };
}
