/** A tool list, cut down and hashed once. `parseBody` gives the same array for a list that it has seen. */

import { type Bridges, bridgesIn } from "./bridges";
import { isObject, type Json } from "./json";
import { digest } from "./sessions";
import { cutTools, isChatTool } from "./tools";

export interface Catalog {
  digest: string;
  json: string;
  /** The last `cache_control` among the tools. */
  cacheMarker: Json | undefined;
  inChatShape: boolean;
  bridges: Bridges | undefined;
}

const catalogs = new WeakMap<object, Catalog>();

export function catalogOf(tools: unknown): Catalog | undefined {
  if (!Array.isArray(tools) || !tools.length) return;
  let catalog = catalogs.get(tools);
  if (!catalog) {
    const cut = cutTools(tools);
    const json = JSON.stringify(cut);
    const cacheMarker = cut.map((tool) => tool.cache_control).findLast(isObject);
    catalog = {
      digest: digest(json),
      json,
      cacheMarker,
      inChatShape: cut.some(isChatTool),
      bridges: bridgesIn(cut),
    };
    catalogs.set(tools, catalog);
  }
  return catalog;
}
