/** Picking from provider bodies without trusting their shape. */

export type Json = Record<string, unknown>;

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The named fields that hold a plain value. A nested value is never carried along unseen. */
export function pick(source: unknown, keys: readonly string[]): Json {
  const kept: Json = {};
  if (isObject(source)) {
    for (const key in source) {
      if (keys.includes(key) && typeof source[key] !== "object") kept[key] = source[key];
    }
  }
  return kept;
}

export function objects(value: unknown): Json[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function strings(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}

export function child(source: Json, key: string): Json {
  const value = source[key];
  return isObject(value) ? value : {};
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function kind(block: Json): string {
  return text(block.type);
}

export function isEmpty(value: Json): boolean {
  return Object.keys(value).length === 0;
}

export function mapValues(source: Json, change: (value: unknown, key: string) => unknown): Json {
  return Object.fromEntries(Object.entries(source).map(([key, value]) => [key, change(value, key)]));
}

/** Half a surrogate pair becomes "?", as in Python, so that both languages hash the same bytes. */
export function wellFormed(value: string): string {
  return value.replace(/\p{Surrogate}/gu, "?");
}

/** A copy with these fields set, or removed where undefined. It keeps the hidden members that SDKs put on tools. */
export function changed(source: Json, changes: Json): Json {
  const members: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(source);
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined) Reflect.deleteProperty(members, key);
    else members[key] = { value, enumerable: true, writable: true, configurable: true };
  }
  return Object.create(Object.getPrototypeOf(source) as object | null, members) as Json;
}
