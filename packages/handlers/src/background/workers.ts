import type { CachedKind, Pass, UntypedObject } from '@sdk/core';
import { after, childController, formatDuration, onAbort, toMillis } from '@sdk/core/internal';
import { inputsOf } from '../change/plan.js';
import type { Progress } from '../change/state.js';
import { matches, type Handler } from '../define/handler.js';
import { attempt, type Attempted } from '../run/attempt.js';
import type { Engine } from '../run/engine.js';
import type { Memory, Worker } from '../run/memory.js';
import { runDaemon, runTimer } from './loops.js';
import { BackgroundScene } from './scene.js';

const STOP_TIMEOUT = 10_000;

/** Starts and stops the timers and daemons of each object. */
export class Workers {
  readonly #engine: Engine;
  readonly #objects: CachedKind<UntypedObject>;
  readonly #handlers: readonly Handler[];
  readonly #scenes = new WeakMap<Worker, BackgroundScene>();
  /** With the uid of their object. */
  readonly #running = new Map<Promise<void>, string>();

  constructor(engine: Engine, objects: CachedKind<UntypedObject>) {
    this.#engine = engine;
    this.#objects = objects;
    this.#handlers = [...engine.handlersOf('timer'), ...engine.handlersOf('daemon')];
  }

  /** Decides now, where a filter's error counts as the pass's, and returns what to do once the pass has stored its changes. */
  plan(pass: Pass<UntypedObject>, memory: Memory): () => void {
    const wanted = this.#handlers.filter((handler) => matches(handler, pass.object));
    for (const handler of this.#handlers) {
      const worker = memory.workers.get(handler.id);
      if (!worker) continue;
      // A new spec may be the cure for one that has failed for good.
      const cured = worker.failedOn !== undefined && worker.failedOn !== inputsOf(handler, pass.object).content;
      if (wanted.includes(handler) && !cured) continue;
      worker.stop.abort(new Error('the object no longer matches'));
      memory.failures.delete(handler.id);
    }
    return () => {
      for (const handler of this.#handlers) {
        const worker = memory.workers.get(handler.id);
        // A new one starts only after the old one has ended, which asks for another pass.
        if (worker?.running) void this.#scenes.get(worker)?.refresh(this.#objects);
        else if (worker?.stop.signal.aborted) memory.workers.delete(handler.id);
        if (wanted.includes(handler) && !memory.workers.has(handler.id) && this.#isLive(pass.object))
          this.#start(handler, memory, pass);
      }
    };
  }

  /** Signals an object's timers and daemons. True if some have not ended yet. */
  stop(memory: Memory, reason: Error): boolean {
    for (const { stop } of memory.workers.values()) stop.abort(reason);
    return [...memory.workers.values()].some(({ running }) => running);
  }

  /** Whether some still run for an object that is gone, and whose memory went with it. */
  outlive({ metadata }: UntypedObject): boolean {
    return [...this.#running.values()].includes(metadata.uid);
  }

  /** Resolves when all have ended, after the operator's signal has aborted. */
  async ended(): Promise<void> {
    await Promise.all(this.#running.keys());
  }

  #isLive({ metadata }: UntypedObject): boolean {
    const newest = this.#objects.get(metadata)?.metadata;
    return newest?.uid === metadata.uid && !newest.deletionTimestamp && !this.#engine.runtime.signal.aborted;
  }

  #start(handler: Handler, memory: Memory, pass: Pass<UntypedObject>): void {
    const engine = this.#engine;
    const stop = childController(engine.runtime.signal);
    const scene = new BackgroundScene(engine, memory, pass, stop.signal);
    let failedOn: string | undefined;
    const attemptOnce = async (before: Progress): Promise<Attempted> => {
      await scene.refresh(this.#objects);
      const { readySets, object } = scene;
      const attempted = await attempt(handler, before, scene, {});
      const cleared = memory.readyBy === handler.id && scene.readySets === readySets;
      if (cleared) memory.readyBy = undefined;
      const { progress } = attempted;
      const failing = progress.outcome !== 'done' && !stop.signal.aborted;
      if (failing) memory.failures.set(handler.id, progress);
      failedOn = progress.outcome === 'failed' ? inputsOf(handler, object).content : undefined;
      const recovered = !failing && memory.failures.delete(handler.id);
      memory.readyIsStale ||= recovered || cleared;
      if (failing || recovered || cleared) engine.wake(scene.object.metadata);
      return attempted;
    };
    const run = handler.causes.includes('timer') ? runTimer : runDaemon;
    const loop = run(handler, { signal: stop.signal, changed: () => memory.changed, attempt: attemptOnce });
    const worker: Worker = { stop, running: true };
    const ended: Promise<void> = abandonable(
      loop,
      stop.signal,
      toMillis(handler.options.stopTimeout ?? STOP_TIMEOUT),
      (waited) =>
        scene.log.warn(`${handler.id} did not end within ${formatDuration(waited)} of its signal, and is abandoned`),
    ).then(() => {
      worker.running = false;
      worker.failedOn = failedOn;
      this.#running.delete(ended);
      if (stop.signal.aborted || failedOn) engine.wake(scene.object.metadata);
    });
    this.#running.set(ended, pass.object.metadata.uid);
    this.#scenes.set(worker, scene);
    memory.workers.set(handler.id, worker);
  }
}

/** Resolves when the work does, or `patience` after the signal. */
function abandonable(
  work: Promise<void>,
  signal: AbortSignal,
  patience: number,
  onAbandon: (waited: number) => void,
): Promise<void> {
  return new Promise((resolve) => {
    let cancel: (() => void) | undefined;
    const forget = onAbort(signal, () => {
      cancel = after(patience, () => {
        onAbandon(patience);
        resolve();
      });
    });
    void work.then(() => {
      forget();
      cancel?.();
      resolve();
    });
  });
}
