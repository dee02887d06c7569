import type { Runtime, UntypedObject } from '@sdk/core';
import { childController, describeFailure, sleep } from '@sdk/core/internal';
import type { Progress } from '../change/state.js';
import type { Step } from '../define/handler.js';
import { report, withinTime } from './attempt.js';
import { afterFailure, waitOf } from './retry.js';

/** Runs a `startup` or `cleanup` handler until it succeeds. Throws if it fails for good, or `signal` aborts. */
export async function runProcessStep(step: Step, { client, log }: Runtime, signal: AbortSignal): Promise<void> {
  const started = Date.now();
  for (let progress: Progress = {}; ;) {
    const limit = childController(signal);
    const context = {
      client: client.with({ signal: limit.signal }),
      log: log.child({ handler: step.id }),
      signal: limit.signal,
      retry: progress.attempts ?? 0,
    };
    try {
      const call = async (): Promise<unknown> => await step.fn(context);
      await withinTime(step, started, undefined, call, (reason) => limit.abort(reason));
      return;
    } catch (cause) {
      signal.throwIfAborted();
      limit.abort(cause);
      const failure = describeFailure(cause, { kind: '' } as UntypedObject, 'HandlerFailed');
      progress = afterFailure(step.options, progress, failure, started, Date.now());
      if (progress.outcome === 'failed') throw new Error(`Handler "${step.id}" failed: ${progress.message}`, { cause });
      report(step.id, { log, event: () => undefined }, failure, progress);
      if (progress.outcome) return;
    }
    await sleep(waitOf(progress, Date.now()), signal);
  }
}
