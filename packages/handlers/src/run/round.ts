import type { Pass, UntypedObject } from '@sdk/core';
import { getField, hasFinalizer, isResource } from '@sdk/core/internal';
import { changeFor, inputsOf, planChanges, planDeletion } from '../change/plan.js';
import { readState, storeState, type Progress, type State, type Task } from '../change/state.js';
import { matches, type Handler } from '../define/handler.js';
import { isRemote } from '../delivery/target.js';
import { attempt } from './attempt.js';
import type { Engine } from './engine.js';
import type { Memory } from './memory.js';
import { deliverParcels, removeEntries, retryOutputs, stageOutputs } from './outbox.js';
import { PassScene } from './pass-scene.js';
import { keepReady } from './ready.js';
import { timeOf, waitOf } from './retry.js';

type Tasks = Map<string, Task>;

const LARGEST_STORED_RESULT = 8 * 1024;

/** One pass of the handlers over one object: plan the tasks, run those that are due, deliver, and record what is left. */
export class Round {
  readonly #engine: Engine;
  readonly #memory: Memory;
  readonly #pass: Pass<UntypedObject>;
  readonly #scene: PassScene;
  /** The object that the tasks are planned and run on. What happens to it meanwhile is the next pass's business. */
  readonly #object: UntypedObject;
  #ran = false;

  constructor(engine: Engine, memory: Memory, pass: Pass<UntypedObject>) {
    this.#engine = engine;
    this.#memory = memory;
    this.#pass = pass;
    this.#object = pass.object;
    this.#scene = new PassScene(engine, memory, pass, pass.object);
  }

  async reconcile(): Promise<void> {
    const memory = this.#memory;
    const stored = await this.#begin();
    const state = this.#engine.has('create', 'update')
      ? planChanges(this.#engine.registry.handlers, this.#object, stored)
      : stored;
    const tasks: Tasks = new Map(Object.entries(this.#engine.has('create', 'update') ? (state?.tasks ?? {}) : {}));
    const wasOpen = this.#open(new Map(Object.entries(stored?.tasks ?? {}))).length > 0;
    this.#planResumes(tasks, !stored && tasks.size > 0);
    this.#planReconciles();

    memory.interrupt = this.#scene.interrupt;
    try {
      for (const handler of this.#engine.registry.handlers) {
        if (tasks.get(handler.id)?.cause === 'create') await this.#run(handler, tasks);
        await this.#run(handler, memory.resumes);
      }
      const creating = [...tasks.values()].some(({ cause, outcome }) => cause === 'create' && !outcome);
      for (const handler of this.#engine.registry.handlers) {
        if (!creating && tasks.get(handler.id)?.cause === 'update') await this.#run(handler, tasks);
        await this.#run(handler, memory.reconciles);
      }
      const stale = this.#ran || wasOpen || memory.readyIsStale;
      memory.readyIsStale = false;
      await this.#end(state, tasks, creating, memory.readyBy ? 'always' : stale ? 'never' : 'if-custom');
    } finally {
      memory.interrupt = undefined;
      this.#scene.close();
    }
  }

  async finalize(): Promise<void> {
    const [engine, memory, pass] = [this.#engine, this.#memory, this.#pass];
    const held = hasFinalizer(this.#object, engine.finalizer);
    const state = planDeletion(engine.registry.handlers, this.#object, await this.#begin(), held);
    const tasks: Tasks = new Map(Object.entries(state?.tasks ?? {}));
    memory.reconciles.clear();
    memory.failures.clear();
    this.#planResumes(tasks, false);
    try {
      for (const handler of engine.registry.handlers) {
        if (handler.options.deleted) await this.#run(handler, memory.resumes);
        else memory.resumes.delete(handler.id);
      }
      for (const handler of engine.registry.handlers) await this.#run(handler, tasks);
      await this.#end(state, tasks, false, 'never');
    } finally {
      this.#scene.close();
    }
    if (this.#open(tasks).some(([, { outcome }]) => !outcome)) return pass.keepFinalizer();
    await removeEntries(this.#object, engine, memory, held);
  }

  /** Catches up on failed writes, and gives the newest state. */
  async #begin(): Promise<State | undefined> {
    const { stateKey, registry } = this.#engine;
    const memory = this.#memory;
    if (memory.outputs.length > 0) {
      await retryOutputs(this.#pass, memory);
      this.#scene.object = { ...this.#object, status: this.#pass.object.status };
    }
    if (memory.state) return memory.state;
    const stored = readState(this.#object, stateKey);
    if (stored === 'damaged')
      return void this.#pass.log.warn(`The annotation ${stateKey} is damaged, so the object is handled as new`);
    for (const { id, targets } of stored?.undelivered ? registry.handlers : []) {
      const result = getField(stored?.undelivered, id);
      if (result !== undefined && !memory.parcels.has(id))
        memory.parcels.set(id, { targets: targets.filter(isRemote), result, progress: {} });
    }
    return stored;
  }

  #planResumes(tasks: Tasks, isNew: boolean): void {
    const { resumes } = this.#memory;
    const first = this.#engine.toResume.delete(this.#object.metadata.uid) && !isNew;
    for (const handler of this.#engine.handlersOf('resume')) {
      const task = resumes.get(handler.id);
      const another = tasks.has(handler.id) && !tasks.get(handler.id)?.outcome;
      const anew = task?.outcome && task.content !== inputsOf(handler, this.#object).content;
      if (!first && !task) continue;
      if (another || !matches(handler, this.#object)) resumes.delete(handler.id);
      else if (first || anew) resumes.set(handler.id, { cause: 'resume' });
    }
  }

  #planReconciles(): void {
    const memory = this.#memory;
    if (this.#pass.lastChange <= memory.reconciled) return;
    const due = this.#engine.handlersOf('reconcile').filter((handler) => matches(handler, this.#object));
    const earlier = new Map(memory.reconciles);
    memory.reconciled = this.#pass.lastChange;
    memory.reconciles.clear();
    for (const { id } of due) {
      // A change cuts the wait short, but a handler that is still failing keeps its count, and so its backoff.
      const { attempts, started, outcome } = earlier.get(id) ?? {};
      memory.reconciles.set(id, { cause: 'reconcile', ...(attempts && !outcome && { attempts, started }) });
    }
  }

  /** Runs a handler if it has a task here that is due, and leaves in its place what remains to be done. */
  async #run(handler: Handler, tasks: Tasks): Promise<void> {
    const { id } = handler;
    const task = tasks.get(id);
    if (!task || task.outcome || this.#scene.interrupted) return;
    const { cause, old, input, content, ...before } = task;
    const inputs = cause === 'reconcile' ? {} : inputsOf(handler, this.#object);
    // A new spec may be the cure, so it ends the wait.
    if (waitOf(before, Date.now()) > 0 && content === inputs.content) return;
    // Sub-handlers that are done have dealt with an older object.
    if (input !== inputs.input && cause !== 'delete') before.subs = undefined;

    const memory = this.#memory;
    const isOwn = (other: string | undefined): boolean => other === id || Boolean(other?.startsWith(`${id}/`));
    if (isOwn(memory.readyBy)) memory.readyBy = undefined;
    for (const other of memory.failures.keys()) if (isOwn(other)) memory.failures.delete(other);
    let requeue = Infinity;
    this.#ran = true;
    this.#scene.catchUp();
    const { progress } = await attempt(handler, before, this.#scene, {
      change: {
        cause,
        change: () => changeFor(handler, task, this.#object),
        children: (set) => this.#pass.childSet(set),
        requeueAfter: (millis) => void (requeue = Math.min(requeue, millis)),
      },
    });
    if (progress.outcome !== 'done')
      tasks.set(id, { cause, old: progress.outcome ? undefined : old, ...inputs, ...progress });
    else if (requeue < Infinity) tasks.set(id, { cause, next: timeOf(Date.now() + requeue) });
    else tasks.delete(id);
  }

  /** What keeps the object from being ready. A `reconcile` handler that only asked to run again does not. */
  #open(tasks: Tasks): [string, Progress][] {
    const { resumes, reconciles, failures, parcels } = this.#memory;
    return [
      ...tasks,
      ...resumes,
      ...[...reconciles].filter(([, { next, message }]) => message !== undefined || next === undefined),
      ...failures,
      ...Array.from(parcels, ([id, { progress }]): [string, Progress] => [id, progress]).filter(
        ([, { message }]) => message,
      ),
    ];
  }

  async #end(
    planned: State | undefined,
    tasks: Tasks,
    creating: boolean,
    keepStored: Parameters<typeof keepReady>[2],
  ): Promise<void> {
    const [engine, memory, pass] = [this.#engine, this.#memory, this.#pass];
    // In memory first: if anything below fails, the handlers that have run must not run again.
    const state = planned && (memory.state = { ...planned, tasks: Object.fromEntries(tasks) });
    if (memory.parcels.size > 0 || memory.entries.size > 0) await deliverParcels(pass, engine, memory);

    const open = this.#open(tasks);
    const conditions = isResource(pass.kind) && pass.kind.conditions;
    if (conditions && open.length === 0) keepReady(pass, open, keepStored);
    stageOutputs(pass, memory, () => engine.wake(pass.object.metadata));
    if (conditions && open.length > 0) keepReady(pass, open, keepStored);
    if (state) this.#store(state);

    const waiting = [...tasks.values()].filter(({ cause }) => !creating || cause !== 'update');
    const parcels = Array.from(memory.parcels.values(), ({ progress }) => progress);
    const now = Date.now();
    const wait = Math.min(
      ...[...waiting, ...memory.resumes.values(), ...memory.reconciles.values(), ...parcels].map((each) =>
        waitOf(each, now),
      ),
    );
    if (wait < Infinity) pass.requeueAfter(wait);
  }

  /** A result that is not delivered yet is stored with the state. If it cannot be, its handler must not be stored as done. */
  #store(state: State): void {
    const [{ registry, stateKey }, memory, pass] = [this.#engine, this.#memory, this.#pass];
    const undelivered: [string, unknown][] = [];
    for (const [id, { result }] of memory.parcels) {
      const handler =
        registry.handlers.find((each) => each.id === id) ??
        registry.handlers.find((each) => id.startsWith(`${each.id}/`));
      if (!handler?.causes.some((cause) => cause === 'create' || cause === 'update' || cause === 'delete')) continue;
      const storable =
        handler.id === id && pass.kind.kind !== 'Secret' && JSON.stringify(result).length <= LARGEST_STORED_RESULT;
      if (!storable) return;
      undelivered.push([id, result]);
    }
    const next = { ...state, undelivered: Object.fromEntries(undelivered) };
    pass.edit(storeState(next, stateKey));
    pass.onFlushed((error) => {
      if (!error) memory.state = undefined;
    });
  }
}
