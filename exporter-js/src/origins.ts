/** The models and environments that this process has sent tools to. They stand in when a session names neither. */

const MOST_KEPT = 1_000;

export interface Origin {
  agent: string | undefined;
  environment: string | undefined;
  /** The request's model, or "". */
  askedFor: string;
  /** The response's, which names the cohort, or "". */
  answeredBy: string;
}

export class Origins {
  private readonly kept = new Map<string, Origin>();

  /** A failed request names no model in its answer, so an earlier answer to the same name stands. */
  note(origin: Origin): void {
    const key = JSON.stringify([origin.agent, origin.environment, origin.askedFor]);
    if (this.kept.has(key) ? origin.answeredBy : this.kept.size < MOST_KEPT) this.kept.set(key, origin);
  }

  of(agent: string | undefined): Origin[] {
    return [...this.kept.values()].filter((each) => each.agent === agent);
  }
}
