import type { Failure } from '@sdk/core/internal';
import { formatDuration, toMillis } from '@sdk/core/internal';
import type { Progress } from '../change/state.js';
import type { RetryOptions } from '../define/options.js';

const FIRST_BACKOFF = 250;
const LONGEST_BACKOFF = 300_000;
const LONGEST_STORED_MESSAGE = 500;
const HALF_CHARACTER = /[\uD800-\uDBFF]$/;
// The latest time that a Date can hold.
const END_OF_TIME = 8.64e15;

export const timeOf = (millis: number): string => new Date(Math.min(millis, END_OF_TIME)).toISOString();

/** The wait after the nth failure in a row. */
export function defaultBackoff(attempts: number): number {
  return Math.min(FIRST_BACKOFF * 2 ** (attempts - 1), LONGEST_BACKOFF);
}

/** When the time for all attempts is up. */
export function deadlineOf({ timeout }: RetryOptions, started: number): number {
  return timeout === undefined ? Infinity : started + toMillis(timeout);
}

/** Milliseconds until the next attempt may begin; Infinity if there will be none. */
export function waitOf({ outcome, next }: Progress, now: number): number {
  if (outcome) return Infinity;
  return Math.max(Date.parse(next ?? '') - now || 0, 0);
}

/** The progress after a failed attempt: another one is due, it has failed for good, or the error is ignored. */
export function afterFailure(
  options: RetryOptions,
  before: Progress,
  failure: Failure,
  started: number,
  now: number,
): Progress {
  const { errors = 'temporary', retries = Infinity, backoff, timeout = 0 } = options;
  const treatment = failure.permanent ? 'permanent' : failure.expected ? 'temporary' : errors;
  if (treatment === 'ignored') return { outcome: 'done' };

  const attempts = (before.attempts ?? 0) + 1;
  const message = failure.message.slice(0, LONGEST_STORED_MESSAGE).replace(HALF_CHARACTER, '');
  const failed = { attempts, started: timeOf(started), reason: failure.reason, message };
  if (treatment === 'permanent') return { ...failed, outcome: 'failed' };
  if (attempts >= retries)
    return {
      ...failed,
      outcome: 'failed',
      message: `${message} (gave up after ${attempts} attempt${attempts === 1 ? '' : 's'})`,
    };
  const next = now + (failure.delay ?? (backoff === undefined ? defaultBackoff(attempts) : toMillis(backoff)));
  if (next < deadlineOf(options, started)) return { ...failed, next: timeOf(next), subs: before.subs };
  return {
    ...failed,
    outcome: 'failed',
    message: `${message} (no attempt is left within the timeout of ${formatDuration(toMillis(timeout))})`,
  };
}
