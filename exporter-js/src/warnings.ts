const given = new Set<string>();

/** A process warning, once for each topic. */
export function warn(message: string, topic = message): void {
  if (!given.has(topic)) process.emitWarning(message, "ToolpinWarning");
  given.add(topic);
}

export function warnAgain(topic: string): void {
  given.delete(topic);
}

/** An error's code or class. Its message may quote the exchange. */
export function nameOf(error: unknown): string {
  return error instanceof Error ? ((error as NodeJS.ErrnoException).code ?? error.name) : "unknown error";
}
