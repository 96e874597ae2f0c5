/** Promoted setups are kept on disk, so that a process that starts while the collector is down still runs them. */

import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import { type Experiment, experimentsOf } from "./experiments";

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
  const hash = createHash("sha256").update(source).digest("hex").slice(0, 32);
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "toolpin", `promoted-${hash}.node.json`);
}
