import type { Duration } from '@sdk/core';
import type { Readers } from '../readers/readers.js';

/** What everything that reads statuses from a cluster takes. */
export interface LiveOptions {
  /** The definition of ready. Default: `createReaders()`. */
  readers?: Readers | undefined;
  /** How often to look where watching is forbidden. Default: 2 s. */
  pollInterval?: Duration | undefined;
  /** Ends the work, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}
