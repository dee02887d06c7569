import { PermanentError } from '@sdk/core';
import {
  abortable,
  after,
  childController,
  describeFailure,
  formatDuration,
  getField,
  onAbort,
  toMillis,
  type Failure,
} from '@sdk/core/internal';
import type { Progress } from '../change/state.js';
import { defineStep, type Step } from '../define/handler.js';
import { checkResult } from '../delivery/result.js';
import { ChangeInvocation, Invocation, type RunSub } from './invocation.js';
import { afterFailure, deadlineOf, timeOf, waitOf } from './retry.js';
import type { ChangeScene, Scene } from './scene.js';

/** How an attempt ended. `error` is what the step threw, if it did. */
export interface Attempted {
  progress: Progress;
  error?: unknown;
}

/** What only some attempts have. */
export interface Extras {
  change?: ChangeScene;
  /** Further fields of the context. */
  fields?: object;
  /** For a sub-handler: aborts when its parent has timed out. */
  cutOff?: AbortSignal;
}

/** Runs a step once, hands its result to the scene, and reports a failure. It never rejects. */
export async function attempt(
  step: Step,
  before: Progress,
  scene: Scene,
  { change, fields, cutOff }: Extras,
): Promise<Attempted> {
  const started = Date.parse(before.started ?? '') || Date.now();
  const retry = before.attempts ?? 0;
  const subs = change && new SubSteps(step, before, scene, change);
  const invocation =
    change && subs
      ? new ChangeInvocation(step.id, scene, retry, started, change, subs.run)
      : Object.assign(new Invocation(step.id, scene, retry, started), fields);
  const call = async (): Promise<unknown> => {
    try {
      return await step.fn(invocation);
    } finally {
      await subs?.settled();
    }
  };
  const abandon = (reason: Error): void => {
    Invocation.cutOff(invocation, reason);
    subs?.cutOff(reason);
  };
  // Only handlers have causes. Sub-handlers are not measured: their ids may come from the object, and have no bound.
  const measure =
    scene.meter && 'causes' in step ? scene.meter(step.id, change?.cause ?? String(step.causes)) : undefined;
  try {
    const limited = step.options.timeout !== undefined || cutOff;
    const result = checkResult(
      await (limited ? withinTime(step, started, cutOff, call, abandon) : call()),
      step.id,
      step.targets,
    );
    if (result !== undefined) scene.result(step, result);
    const progress = subs?.progress(started) ?? { outcome: 'done' };
    // A run that was told to stop may have returned before it applied all that it wants.
    if (change && change.cause !== 'delete' && progress.outcome && !scene.interrupted)
      await change.children(step.id).prune();
    measure?.(scene.interrupted ? 'interrupted' : progress.outcome ? 'success' : 'waiting');
    return { progress };
  } catch (error) {
    const known = { ...before, subs: subs?.all ?? before.subs };
    if (scene.interrupted) measure?.('interrupted');
    if (scene.interrupted || cutOff?.aborted) return { progress: known, error };
    const failure = describeFailure(error, scene.object, 'HandlerFailed');
    const progress = afterFailure(step.options, known, failure, started, Date.now());
    report(step.id, scene, failure, progress);
    measure?.(progress.outcome === 'failed' ? 'failed' : failure.expected ? 'waiting' : 'error');
    return { progress, error };
  } finally {
    Invocation.release(invocation);
  }
}

/** Stops waiting for the call when the step's time, or its parent's, is up. */
export async function withinTime(
  { options }: Step,
  started: number,
  parent: AbortSignal | undefined,
  call: () => Promise<unknown>,
  abandon: (reason: Error) => void,
): Promise<unknown> {
  const timeUp = (): Error =>
    new PermanentError(`timed out after ${formatDuration(toMillis(options.timeout ?? 0))}`, {
      reason: 'HandlerTimedOut',
    });
  const left = deadlineOf(options, started) - Date.now();
  if (left <= 0) throw timeUp();
  const limit = childController(parent);
  const cancel = after(left, () => limit.abort(timeUp()));
  const forget = onAbort(limit.signal, abandon);
  try {
    return await abortable(call(), limit.signal);
  } finally {
    cancel();
    forget();
    limit.abort();
  }
}

/** Tells the log and the object's Events of a failed attempt. */
export function report(id: string, scene: Pick<Scene, 'log' | 'event'>, failure: Failure, progress: Progress): void {
  const message = `${id}: ${progress.outcome === 'failed' ? progress.message : failure.message}`;
  const fields = { handler: id, err: failure.bug };
  if (progress.outcome === 'done') return scene.log.warn(fields, `${message} (ignored)`);
  const waiting = failure.expected && !progress.outcome;
  const next = progress.outcome ? 'not retried' : `next attempt in ${formatDuration(waitOf(progress, Date.now()))}`;
  scene.log[waiting ? 'info' : 'error'](fields, `${message} (${next})`);
  scene.event({ type: 'Warning', reason: failure.reason, message });
}

/** The sub-handlers that one attempt of their parent declares. */
class SubSteps {
  readonly #parent: Step;
  readonly #before: Progress;
  readonly #scene: Scene;
  readonly #change: ChangeScene;
  readonly #declared = new Map<string, Progress>();
  readonly #running: Promise<unknown>[] = [];
  #deadline: AbortController | undefined;

  constructor(parent: Step, before: Progress, scene: Scene, change: ChangeScene) {
    this.#parent = parent;
    this.#before = before;
    this.#scene = scene;
    this.#change = change;
  }

  /** With those that an earlier attempt got further with than this one. */
  get all(): Record<string, Progress> | undefined {
    return this.#declared.size > 0 ? { ...this.#before.subs, ...Object.fromEntries(this.#declared) } : undefined;
  }

  readonly run: RunSub = (options, fn) => {
    const step = defineStep(options, fn, ['to'], this.#parent.id);
    if (this.#declared.has(options.id)) throw new PermanentError(`two sub-handlers have the id "${options.id}"`);
    const before = (getField(this.#before.subs, options.id) ?? {}) as Progress;
    this.#declared.set(options.id, before);
    if (waitOf(before, Date.now()) > 0) return Promise.resolve(before.outcome ?? 'pending');
    const running = attempt(step, before, this.#scene, {
      change: this.#change,
      cutOff: (this.#deadline ??= new AbortController()).signal,
    }).then(({ progress }) => {
      this.#declared.set(options.id, progress);
      return progress.outcome ?? 'pending';
    });
    this.#running.push(running);
    return running;
  };

  cutOff(reason: Error): void {
    this.#deadline?.abort(reason);
  }

  /** Sub-handlers need not be awaited by their parent. */
  async settled(): Promise<void> {
    for (const running of this.#running) await running;
  }

  /** The parent's progress, given that it has returned. */
  progress(started: number): Progress | undefined {
    const pending = [...this.#declared].filter(([, { outcome }]) => !outcome);
    const [id, first] = pending[0] ?? [];
    if (!first) return undefined;
    const now = Date.now();
    const next = now + pending.reduce((least, [, progress]) => Math.min(least, waitOf(progress, now)), Infinity);
    return {
      attempts: this.#before.attempts,
      started: timeOf(started),
      next: timeOf(next),
      reason: first.reason,
      message: first.message && `${id}: ${first.message}`,
      subs: Object.fromEntries(this.#declared),
    };
  }
}
