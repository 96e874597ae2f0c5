/** One exchange as it was copied from the application. It still holds the prompt and the reply. */

import type { Names } from "./context";
import type { Timed } from "./events";

export interface Capture {
  request: string;
  names: Names;
  keepQueries: boolean;
  timestamp: number;
  latencyMs?: number;
  status: number;
  /** The model, if the path names it. */
  model?: string;
  platform?: string;
  framework?: string;
  contentType: string;
  chunks: Timed<Uint8Array>[];
  timed: boolean;
}
