import { setTimeout as sleep } from 'node:timers/promises';

/** How long and how often {@link eventually} tries. */
export interface EventuallyOptions {
  /** In milliseconds. The default is 60 s. */
  timeout?: number;
  /** The longest pause between two tries, in milliseconds. Pauses start at 10 ms and grow. The default is 200. */
  interval?: number;
  /** What is awaited, for the error: "the Pod to be ready". */
  what?: string;
  signal?: AbortSignal | undefined;
}

const LONGEST_TIMER = 2 ** 31 - 1;

/**
 * Calls `check` until it passes, and returns what it returned. It fails by throwing (as `expect` does) or by returning
 * `false` or `null`. `undefined` passes, since a function made of assertions returns that.
 *
 * After the timeout, the error quotes the last failure and has it as its `cause`. A check that hangs times out too.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeout = 60_000, interval = 200, what = 'a condition', signal }: EventuallyOptions = {},
): Promise<Exclude<T, false | null>> {
  signal?.throwIfAborted();
  // Made before the first await, so that its stack points at the caller.
  const timedOut = new Error();
  const over = new AbortController();
  const ended = new Promise<undefined>((resolve) => over.signal.addEventListener('abort', () => resolve(undefined)));
  const end = (): void => over.abort();
  const timer = setTimeout(end, Math.min(timeout, LONGEST_TIMER));
  signal?.addEventListener('abort', end);
  let failure: unknown = 'the check never returned';
  try {
    for (let pause = Math.min(10, interval); !over.signal.aborted; pause = Math.min(pause * 1.5, interval)) {
      try {
        const result = await Promise.race([(async () => ({ value: await check() }))(), ended]);
        if (!result) break;
        if (result.value !== false && result.value !== null) return result.value as Exclude<T, false | null>;
        failure = `the check returned ${String(result.value)}`;
      } catch (error) {
        failure = error;
      }
      await Promise.race([sleep(pause), ended]);
    }
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', end);
  }
  signal?.throwIfAborted();
  const reason = failure instanceof Error ? failure.message : String(failure);
  timedOut.message = `Timed out after ${timeout} ms waiting for ${what}: ${reason}`;
  if (failure instanceof Error) timedOut.cause = failure;
  throw timedOut;
}
