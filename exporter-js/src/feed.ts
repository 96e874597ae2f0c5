/** The collector's latest word on one agent. A timer keeps asking, so only a process that has just begun waits. */

import { getBlocking } from "./blocking";
import type { Collector } from "./collector";
import { type Experiment, experimentsOf } from "./experiments";
import type { Json } from "./json";
import { keep, recall } from "./promoted";
import { nameOf, warn } from "./warnings";

const REFRESH_MS = 15_000; // how long a stopped experiment may go on taking new sessions
const FIRST_WAIT_MS = 900;
const FROZEN_MS = 60_000; // a process that runs asks more often than this

/** A feed goes by the wall clock, because the monotonic one stands still while a serverless process is frozen. */
export class Feed {
  private readonly route: string;
  private latest: { at: number; maxAgeMs: number; live: Experiment[] } | undefined;
  private promoted: Experiment[];
  private asking: Promise<void> | undefined;
  private lastAsked: number;

  /** `patient` is false where this process has waited for the collector in vain before. */
  constructor(
    readonly collector: Collector,
    agent: string,
    patient: boolean,
  ) {
    this.route = `/v1/assignments?agent=${encodeURIComponent(agent)}`;
    this.promoted = recall(collector.base + this.route);
    this.lastAsked = patient ? 0 : Date.now();
    setInterval(() => void this.refresh(), REFRESH_MS).unref();
  }

  get unanswered(): boolean {
    return !this.latest && this.lastAsked > 0;
  }

  /** A running experiment lapses with the answer, since nothing could stop it. A promoted setup does not. */
  live(): Experiment[] {
    return this.fresh() ?? this.promoted;
  }

  /** Blocks only in a process that has just begun or thawed. */
  blockForFirstAnswer(): void {
    const at = Date.now();
    if (this.fresh() || Math.abs(at - this.lastAsked) <= FROZEN_MS) return;
    this.lastAsked = at;
    try {
      this.take(at, getBlocking(this.collector, this.route, FIRST_WAIT_MS));
    } catch {
      void this.refresh();
    }
  }

  /** Resolves when there is a current answer, the collector has failed, or the time is up. */
  async answered(waitMs: number): Promise<void> {
    if (this.fresh()) return;
    let timer;
    await Promise.race([this.refresh(), new Promise((resolve) => (timer = setTimeout(resolve, waitMs)))]);
    clearTimeout(timer);
    this.lastAsked = Date.now();
  }

  private fresh(): Experiment[] | undefined {
    const { latest } = this;
    return latest && Math.abs(Date.now() - latest.at) <= latest.maxAgeMs ? latest.live : undefined;
  }

  private refresh(): Promise<void> {
    return (this.asking ??= this.ask()
      .catch((error: unknown) => (error instanceof TypeError ? "the answer is not an assignment" : nameOf(error)))
      .then((failure) => {
        this.asking = undefined;
        this.lastAsked = Date.now();
        if (failure) warn(`cannot read assignments from ${this.collector.name} (${failure})`);
      }));
  }

  /** Resolves to the reason for a failure. */
  private async ask(): Promise<string | undefined> {
    const at = Date.now();
    const { status, body } = await this.collector.ask(this.route);
    if (status !== 200) return `HTTP ${String(status)}`;
    this.take(at, body);
    return undefined;
  }

  private take(at: number, body: Json | undefined): void {
    if (typeof body?.max_age_seconds !== "number") throw new TypeError();
    // A collector that knows no cohorts gives `experiment` alone.
    const live = experimentsOf(body.experiments ?? (body.experiment ? [body.experiment] : []));
    const promoted = live.filter((each) => each.state === "promoted");
    if (JSON.stringify(promoted) !== JSON.stringify(this.promoted)) keep(this.collector.base + this.route, promoted);
    this.latest = { at, maxAgeMs: 1000 * body.max_age_seconds, live };
    this.promoted = promoted;
  }
}
