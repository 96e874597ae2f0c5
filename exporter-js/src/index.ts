/** Reports the structure of model calls to a toolpin collector, and applies its advice to a list of tools. */

export { assignment, instrument, outcome, record, uninstrument } from "./api";
export { apply } from "./apply";
export { context } from "./context";
export { flush, stats } from "./destinations";

export type { AssignmentOptions, RecordOptions, SessionOptions } from "./api";
export type { ApplyOptions, Tools } from "./apply";
export type { Assignment } from "./assignments";
export type { Arm, Labels, Naming } from "./context";
export type { Stats } from "./outbox";
export type { InstrumentOptions } from "./watchers";
