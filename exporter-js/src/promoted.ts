/** Promoted setups are kept on disk, so that a process that starts while the collector is down still runs them. */

import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import { type Experiment, experimentsOf } from "./experiments";
import { digest } from "./sessions";

/** `source` is the address that was asked. */
export function recall(source: string): Experiment[] {
  try {
    return experimentsOf(JSON.parse(readFileSync(fileOf(source), "utf8")));
  } catch {
    return [];
  }
}

export function keep(source: string, promoted: Experiment[]): void {
  try {
    const file = fileOf(source);
    if (!promoted.length) {
      rmSync(file);
      return;
    }
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const scratch = `${file}.${randomUUID()}`;
    writeFileSync(scratch, JSON.stringify(promoted), { mode: 0o600 });
    renameSync(scratch, file);
  } catch {
    // A process with no home, or one that it cannot write to, goes on from memory.
  }
}

function fileOf(source: string): string {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  return join(cache, "toolpin", `promoted-${digest(source)}.node.json`);
}
