import type { CachedKind, CacheEvent, KubeObject, Pass, Runtime, UntypedKind, UntypedObject } from '@sdk/core';
import {
  hasFinalizer,
  isCached,
  jsonEqual,
  messageOf,
  onAbort,
  selectorMatcher,
  updateObject,
  withFinalizer,
} from '@sdk/core/internal';
import { EventRunner } from '../background/events.js';
import { Workers } from '../background/workers.js';
import { essenceOf } from '../change/essence.js';
import { hasEntries } from '../change/state.js';
import { matchesFilters } from '../define/filters.js';
import { matches } from '../define/handler.js';
import { mergeWithSiblings, type Registry } from '../define/registry.js';
import { ownersFor } from '../delivery/courier.js';
import { makesEntries, receiverKinds } from '../delivery/target.js';
import { DEFAULT_CONCURRENCY, Engine } from './engine.js';
import { removeEntries } from './entries.js';
import type { Memory } from './memory.js';
import { runProcessStep } from './process-steps.js';
import { Round } from './round.js';

// As long as the operator waits for its stop tasks.
const CLEANUP_TIME = 5000;

/** Runs a set's startup handlers, then starts the controller of its kind. */
export async function startHandlers(own: Registry, runtime: Runtime): Promise<void> {
  const registry = mergeWithSiblings(own, runtime.extensions);
  for (const step of own.startup) await runProcessStep(step, runtime, runtime.signal);
  // The operator runs stop tasks last first.
  for (const step of own.cleanup.toReversed())
    runtime.onStop(() => runProcessStep(step, runtime, AbortSignal.timeout(CLEANUP_TIME)));
  if (registry) new HandlerController(new Engine(registry, runtime)).follow();
}

const DELETED = new Error('the object is being deleted');

/** Joins a set of handlers to a controller: its passes, its finalizer, and what its cache's events mean for them. */
class HandlerController {
  readonly #engine: Engine;
  readonly #workers: Workers;
  readonly #objects: CachedKind<UntypedObject>;
  /** Whether a pass can be asked for without a change, and so must remember which change it last reconciled. */
  readonly #remembers: boolean;
  /** Whether what one handler writes to the object can give another one work. */
  readonly #chains: boolean;

  constructor(engine: Engine) {
    const { registry, runtime } = engine;
    const { kind, handlers } = registry;
    const receivers = receiverKinds(handlers);
    this.#engine = engine;
    this.#remembers = engine.has('timer', 'daemon', 'event');
    this.#chains =
      engine.has('update', 'timer', 'daemon') ||
      handlers.some(({ options: { labels, annotations, when, field } }) => labels ?? annotations ?? when ?? field);
    const controller = runtime.control({
      name: registry.name,
      for: kind as UntypedKind,
      scope: registry.scope,
      concurrency: registry.concurrency ?? DEFAULT_CONCURRENCY,
      owns: handlers.flatMap(({ options }) => options.owns ?? []),
      watches: [
        ...handlers.flatMap(({ options }) => options.watches ?? []),
        // These wake nothing. They make the first pass wait until the receivers are in the cache.
        ...receivers.map((receiver) => ({ kind: receiver, map: () => undefined })),
      ],
      conditions: (object) =>
        engine.conditions &&
        handlers.some(
          ({ causes, options }) => !causes.includes('event') && matchesFilters<KubeObject>(options, object),
        ),
      finalizer: { when: (object) => this.#needsFinalizer(object), optional: true },
      reconcile: (pass) => this.#reconcile(pass),
      finalize: (pass) => this.#finalize(pass),
    });
    this.#objects = controller.objects;
    this.#workers = new Workers(engine, controller.objects);
    engine.wake = (name) => controller.enqueue(name);
    for (const receiver of receivers) engine.courier.watch(receiver);
  }

  /** Listens to the cache once the operator works: a standby runs no handlers, and resumes all when it takes over. */
  follow(): void {
    const engine = this.#engine;
    const events = engine.has('event') ? new EventRunner(engine) : undefined;
    engine.runtime.work(async (signal) => {
      const unsubscribe = this.#objects.subscribe((event) => {
        events?.push(event);
        this.#onEvent(event);
      });
      await new Promise((resolve) => onAbort(signal, resolve));
      unsubscribe();
      await Promise.all([this.#workers.ended(), events?.ended()]);
    });
  }

  /** Only a `delete` handler and an entry in another object's status need one. Timers and daemons just stop. */
  #needsFinalizer(object: UntypedObject): boolean {
    const { registry, finalizer, stateKey } = this.#engine;
    if (hasEntries(object, stateKey)) return true;
    return registry.handlers.some((handler) => {
      if (handler.causes.includes('delete') && !handler.options.optional && matches(handler, object)) return true;
      const leavesEntry = handler.targets.some(
        (target) => makesEntries(target) && (target.type === 'related' || ownersFor(target, object).length > 0),
      );
      // An entry outlasts the match that made it.
      return leavesEntry && (hasFinalizer(object, finalizer) || matches(handler, object));
    });
  }

  async #reconcile(pass: Pass<UntypedObject>): Promise<void> {
    const engine = this.#engine;
    const { object } = pass;
    const memory = engine.memoryOf(object);
    const syncWorkers = engine.has('timer', 'daemon') ? this.#workers.plan(pass, memory) : undefined;
    const round = new Round(engine, memory, pass);
    await round.reconcile();
    pass.onFlushed((error) => {
      syncWorkers?.();
      // The controller is not woken by its own writes, but they may concern an update handler, a filter or the finalizer.
      const again =
        !error &&
        pass.object !== object &&
        ((round.changed && this.#chains) ||
          hasEntries(object, engine.stateKey) !== hasEntries(pass.object, engine.stateKey));
      if (again) engine.wake(object.metadata);
      this.#forgetIfSettled(object, again || error !== undefined);
    });
  }

  async #finalize(pass: Pass<UntypedObject>): Promise<void> {
    const memory = this.#engine.memoryOf(pass.object);
    // One that was deleted past its finalizer has had its last event.
    const gone = !isCached(this.#objects, pass.object);
    pass.onFlushed((error) =>
      gone ? this.#forget(pass.object) : this.#forgetIfSettled(pass.object, error !== undefined),
    );
    // The delete handlers must not clean up under a daemon that is still working.
    if (this.#workers.stop(memory, DELETED) || (gone && this.#workers.outlive(pass.object)))
      return pass.keepFinalizer();
    await new Round(this.#engine, memory, pass).finalize();
  }

  #forgetIfSettled(object: UntypedObject, unfinished: boolean): void {
    const { memories } = this.#engine;
    const { uid } = object.metadata;
    // If the object went during the pass, its event has come and gone.
    if (!isCached(this.#objects, object) && !this.#engine.has('event')) return this.#forget(object);
    if (!unfinished && !this.#remembers && memories.get(uid)?.blank) memories.delete(uid);
  }

  #onEvent({ type, object, old, initial }: CacheEvent<UntypedObject>): void {
    const engine = this.#engine;
    const { uid, deletionTimestamp } = object.metadata;
    if (initial && engine.has('resume')) engine.toResume.add(uid);
    if (type === 'deleted') engine.toResume.delete(uid);
    // What seems deleted, yet has our finalizer and no deletion under way, may only have left the scope.
    const left = type === 'deleted' && !deletionTimestamp && hasFinalizer(object, engine.finalizer);
    const memory = left ? engine.memoryOf(object) : engine.memories.get(uid);
    if (!memory) return;
    if (old && memory.workers.size > 0 && !jsonEqual(essenceOf(old), essenceOf(object))) memory.changed = Date.now();
    if (type !== 'deleted' && !deletionTimestamp) return;
    memory.interrupt?.(DELETED);
    this.#workers.stop(memory, DELETED);
    if (type === 'deleted') this.#forget(object);
  }

  #forget(object: UntypedObject): void {
    const engine = this.#engine;
    const memory = engine.memories.get(object.metadata.uid);
    if (!memory) return;
    engine.memories.delete(object.metadata.uid);
    this.#workers.stop(memory, DELETED);
    const held = hasFinalizer(object, engine.finalizer) && !object.metadata.deletionTimestamp;
    if (!held && memory.entries.size === 0) return;
    (held ? this.#letGo(object, memory) : removeEntries(object, engine, memory, false)).catch((error: unknown) =>
      engine.runtime.log.warn(
        `${object.kind} ${object.metadata.name} is no longer handled, and may have left entries or a finalizer: ${messageOf(error)}`,
      ),
    );
  }

  /** Takes back the entries and the finalizer of an object that has left the scope, as nobody else will. */
  async #letGo(object: UntypedObject, memory: Memory): Promise<void> {
    const engine = this.#engine;
    const { client } = engine.runtime;
    const { labelSelector = '', fieldSelector } = engine.registry.scope ?? {};
    const kind = await client.resolve(engine.registry.kind);
    const live = await client.find(kind, object.metadata);
    const inScope = ({ metadata }: KubeObject): boolean =>
      this.#objects.get(metadata) !== undefined || (!fieldSelector && selectorMatcher(labelSelector)(metadata.labels));
    // It has come back, or gone to another shard; or a namesake has the entries now.
    if (live && (live.metadata.uid !== object.metadata.uid || inScope(live))) return;
    await removeEntries(object, engine, memory, true);
    if (live)
      await updateObject(client, kind, live, (each) =>
        inScope(each) ? each : withFinalizer(each, engine.finalizer, false),
      );
  }
}
