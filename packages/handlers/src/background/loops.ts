import { PermanentError } from '@sdk/core';
import { pause, toMillis } from '@sdk/core/internal';
import type { Progress } from '../change/state.js';
import type { Handler } from '../define/handler.js';
import type { Attempted } from '../run/attempt.js';
import { waitOf } from '../run/retry.js';

/** What a timer or daemon needs of its object. */
export interface Loop {
  signal: AbortSignal;
  /** When the object's essence last changed. */
  changed(): number;
  attempt(before: Progress): Promise<Attempted>;
}

/** Attempts until the handler has succeeded, has failed for good, or is stopped. */
async function untilEnded({ signal, ...loop }: Loop): Promise<Attempted> {
  let last: Attempted = { progress: {} };
  while (!signal.aborted) {
    last = await loop.attempt(last.progress);
    if (last.progress.outcome) break;
    await pause(waitOf(last.progress, Date.now()), signal);
  }
  return last;
}

export async function runDaemon({ options }: Handler, loop: Loop): Promise<void> {
  await pause(toMillis(options.initialDelay ?? 0), loop.signal);
  await untilEnded(loop);
}

export async function runTimer({ options }: Handler, loop: Loop): Promise<void> {
  const { signal } = loop;
  const idle = toMillis(options.idle ?? 0);
  const interval = toMillis(options.interval ?? 0);
  await pause(toMillis(options.initialDelay ?? 0), signal);
  for (let handled: number | undefined; !signal.aborted;) {
    const changed = loop.changed();
    const untilIdle = idle > 0 ? changed + idle - Date.now() : 0;
    if (untilIdle > 0 || (interval === 0 && changed === handled)) {
      await pause(untilIdle > 0 ? untilIdle : idle, signal);
      continue;
    }
    handled = changed;
    const began = performance.now();
    const { progress, error } = await untilEnded(loop);
    // Running out of attempts or time ends only this tick.
    const permanent =
      error instanceof PermanentError ? error.reason !== 'HandlerTimedOut' : options.errors === 'permanent';
    if (progress.outcome === 'failed' && permanent) return;
    if (interval > 0)
      await pause(options.sharp ? interval - ((performance.now() - began) % interval) : interval, signal);
  }
}
