/** What `instrument` was told, kept so that `assignment` and `outcome` need not be told again. */

import { labelsOf } from "./assignments";
import { asName, knownLabels, type Labels, type Names, namesHere, type Naming } from "./context";
import { type Destination, destinationFor, type DestinationOptions } from "./destinations";
import { isEmpty } from "./json";

export interface InstrumentOptions extends DestinationOptions, Omit<Naming, "session"> {
  /** Also send what each tool search asked for. */
  keepQueries?: boolean | undefined;
}

export interface Watcher extends Destination {
  agent: string | undefined;
  labels: Labels;
  keepQueries: boolean;
}

export const instrumented: { process?: Watcher; byAgent: Map<string | undefined, Watcher> } = { byAgent: new Map() };
/** The environments of each agent's clients. */
const environments = new Map<string | undefined, Set<string | undefined>>();

export function addClient(watcher: Watcher): void {
  instrumented.byAgent.set(watcher.agent, watcher);
  environments.set(watcher.agent, (environments.get(watcher.agent) ?? new Set()).add(watcher.labels.environment));
}

/** The environments that a call of this agent, made here, could be labelled with. */
export function environmentsOf(agent: string | undefined): (string | undefined)[] {
  const said = namesHere().labels?.environment;
  if (said) return [said];
  const own = environments.get(agent);
  if (own) return [...own];
  if (instrumented.process || !environments.size) return [instrumented.process?.labels.environment];
  return [...new Set([...environments.values()].flatMap((each) => [...each]))];
}

export function watcherFor(options: InstrumentOptions): Watcher | undefined {
  const destination = destinationFor(options);
  const { agent, labels, keepQueries = false } = options;
  return destination && { ...destination, agent: asName(agent), labels: knownLabels(labels), keepQueries };
}

/** The names that a call made here is reported with. */
export function namesOfCall(watcher: Watcher, naming?: Naming): Names {
  const { agent = watcher.agent, session, labels } = namesHere(naming);
  const merged = { ...watcher.labels, ...labelsOf(agent, session), ...labels };
  return { agent, session, labels: isEmpty(merged) ? undefined : merged };
}

/** Where, and under which agent, the session's calls are reported. Undefined if nothing is reported. */
export function findSession(options: DestinationOptions & Naming): (Watcher & { session: string }) | undefined {
  const { agent, session } = namesHere(options);
  const known = findWatcher(agent);
  const watcher = known && !(options.url || options.token || options.file) ? known : watcherFor(options);
  if (!watcher) return undefined;
  if (!session) throw new TypeError("no session is named, so pass `session`");
  return { ...watcher, agent: agent ?? known?.agent, session };
}

/** The agent's own settings, else the process's, else the only ones. */
function findWatcher(agent: string | undefined): Watcher | undefined {
  const own = (agent ? instrumented.byAgent.get(agent) : undefined) ?? instrumented.process;
  if (own) return own;
  const all = [...instrumented.byAgent.values()];
  const parents = all.filter((watcher) => !watcher.agent?.includes("/"));
  const candidates = parents.length ? parents : all;
  if (candidates.length > 1 && !agent) throw new TypeError("several agents are instrumented, so pass `agent`");
  return candidates.at(-1);
}
