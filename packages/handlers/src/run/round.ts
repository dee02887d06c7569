import type { Pass, UntypedObject } from '@sdk/core';
import { after, hasFinalizer } from '@sdk/core/internal';
import { changeFor, inputsOf, planChanges, planDeletion, type Plan } from '../change/plan.js';
import type { Progress, State, Task } from '../change/state.js';
import { matches, type Handler } from '../define/handler.js';
import { attempt } from './attempt.js';
import type { Engine } from './engine.js';
import { removeEntries } from './entries.js';
import type { Memory } from './memory.js';
import { deliverParcels, retryOutputs, stageOutputs } from './outbox.js';
import { PassScene } from './pass-scene.js';
import { keepReady, showOpen } from './ready.js';
import { failRefused, loadState, saveState } from './record.js';
import { timeOf, waitOf } from './retry.js';

type Tasks = Map<string, Task>;

/** Once a handler has run for this long, what those before it have done is stored without waiting for it. */
const CHECKPOINT_AFTER = 1000;

/** One pass of the handlers over one object: plan the tasks, run those that are due, deliver, and record what is left. */
export class Round {
  /** Handlers have changed the object. */
  changed = false;
  readonly #engine: Engine;
  readonly #memory: Memory;
  readonly #pass: Pass<UntypedObject>;
  readonly #scene: PassScene;
  /** The object that the tasks are planned and run on. What happens to it meanwhile is the next pass's business. */
  readonly #object: UntypedObject;
  #plan: Plan = { state: undefined, tasks: new Map() };
  #ran = false;
  /** A task of the plan has got further than is stored. */
  #unsaved = false;

  constructor(engine: Engine, memory: Memory, pass: Pass<UntypedObject>) {
    this.#engine = engine;
    this.#memory = memory;
    this.#pass = pass;
    this.#object = pass.object;
    this.#scene = new PassScene(engine, memory, pass, pass.object);
  }

  async reconcile(): Promise<void> {
    const memory = this.#memory;
    const { handlers } = this.#engine.registry;
    const stored = await this.#begin();
    if (stored || this.#engine.has('create', 'update')) this.#plan = planChanges(handlers, this.#object, stored);
    const { tasks } = this.#plan;
    const wasOpen = this.#open(Object.entries(stored?.tasks ?? {})).length > 0;
    this.#planResumes(tasks, !stored && tasks.size > 0);
    this.#planReconciles();

    memory.interrupt = this.#scene.interrupt;
    try {
      for (const handler of handlers) {
        if (tasks.get(handler.id)?.cause === 'create') await this.#run(handler, tasks);
        if (memory.resumes.has(handler.id)) await this.#run(handler, memory.resumes);
      }
      const creating = [...tasks.values()].some(({ cause, outcome }) => cause === 'create' && !outcome);
      for (const handler of handlers) {
        if (!creating && tasks.get(handler.id)?.cause === 'update') await this.#run(handler, tasks);
        if (memory.reconciles.has(handler.id)) await this.#run(handler, memory.reconciles);
      }
      const stale = this.#ran || wasOpen || memory.readyIsStale;
      memory.readyIsStale = false;
      await this.#end(creating, Boolean(memory.readyBy) || !stale);
    } finally {
      memory.interrupt = undefined;
      this.#scene.close();
    }
  }

  async finalize(): Promise<void> {
    const [engine, memory, pass] = [this.#engine, this.#memory, this.#pass];
    const held = hasFinalizer(this.#object, engine.finalizer);
    const stored = await this.#begin();
    const { tasks } = (this.#plan = planDeletion(engine.registry.handlers, this.#object, stored, held));
    memory.reconciles.clear();
    memory.failures.clear();
    memory.finished = undefined;
    this.#planResumes(tasks, false);
    try {
      for (const handler of engine.registry.handlers) {
        if (handler.options.deleted) await this.#run(handler, memory.resumes);
        else memory.resumes.delete(handler.id);
      }
      for (const handler of engine.registry.handlers) await this.#run(handler, tasks);
      await this.#end(false, false);
    } finally {
      this.#scene.close();
    }
    if (this.#open(tasks).some(([, { outcome }]) => !outcome)) return pass.keepFinalizer();
    await removeEntries(this.#object, engine, memory, held);
  }

  /** Catches up on failed writes, and gives the newest state. */
  async #begin(): Promise<State | undefined> {
    if (this.#memory.outputs.length > 0) {
      this.changed = true;
      await retryOutputs(this.#pass, this.#memory);
      this.#scene.object = { ...this.#object, status: this.#pass.object.status };
    }
    return loadState(this.#pass, this.#object, this.#engine, this.#memory);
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
    const passes = (handler: Handler): boolean => matches(handler, this.#object);
    if (this.#pass.lastChange <= memory.reconciled) {
      // Our own write is no reason to run again, but it may have made the object pass a filter.
      const late = memory.unmatched?.filter(passes) ?? [];
      for (const { id } of late) memory.reconciles.set(id, { cause: 'reconcile' });
      if (late.length > 0) memory.unmatched = memory.unmatched?.filter((handler) => !late.includes(handler));
      return;
    }
    const all = this.#engine.handlersOf('reconcile');
    const due = all.filter(passes);
    const { generation } = this.#object.metadata;
    const earlier = new Map(generation === memory.reconciledGeneration ? memory.reconciles : []);
    memory.reconciledGeneration = generation;
    memory.unmatched = due.length < all.length ? all.filter((handler) => !due.includes(handler)) : undefined;
    memory.reconciled = this.#pass.lastChange;
    memory.reconciles.clear();
    for (const { id } of due) {
      // A change cuts the wait short, but a handler that is still failing at one spec keeps its count and backoff.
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
    // Nor has it used up any attempts or time.
    if (content !== inputs.content) before.attempts = before.started = undefined;
    // Sub-handlers that are done have dealt with an older object.
    if (cause === 'update' ? input !== inputs.input : cause !== 'delete' && content !== inputs.content)
      before.subs = undefined;

    const memory = this.#memory;
    const isOwn = (other: string | undefined): boolean => other === id || Boolean(other?.startsWith(`${id}/`));
    if (isOwn(memory.readyBy)) memory.readyBy = undefined;
    for (const other of memory.failures.keys()) if (isOwn(other)) memory.failures.delete(other);
    let requeue = Infinity;
    this.#ran = true;
    this.#scene.catchUp();
    let saving: Promise<void> | undefined;
    const cancel = this.#unsaved ? after(CHECKPOINT_AFTER, () => void (saving = this.#checkpoint())) : undefined;
    const { progress } = await attempt(handler, before, this.#scene, {
      change: {
        cause,
        change: () => changeFor(handler, task, this.#object),
        children: (set) => this.#pass.childSet(set),
        requeueAfter: (millis) => void (requeue = Math.min(requeue, millis)),
      },
    });
    cancel?.();
    if (saving) await saving;
    if (progress.outcome !== 'done') tasks.set(id, { cause, old, ...inputs, ...progress });
    else if (requeue < Infinity) tasks.set(id, { cause, next: timeOf(Date.now() + requeue) });
    else tasks.delete(id);
    if (tasks !== this.#plan.tasks) return;
    this.#unsaved = true;
    if (!tasks.has(id)) (memory.finished ??= new Map()).set(id, { cause, old, ...inputs });
  }

  /** What keeps the object from being ready. A `reconcile` handler that only asked to run again does not. */
  #open(tasks: Iterable<[string, Task]>): [string, Progress][] {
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

  /** Delivers to other objects, and gives the state as it then is. */
  async #deliver(): Promise<State | undefined> {
    const memory = this.#memory;
    const { state, tasks } = this.#plan;
    const remember = (): State | undefined =>
      state && (memory.state = { ...state, tasks: { ...state.tasks, ...Object.fromEntries(tasks) } });
    // In memory first: if anything from here on fails, the handlers that have run must not run again.
    const remembered = remember();
    if (memory.parcels.size === 0 && memory.entries.size === 0) return remembered;
    await deliverParcels(this.#pass, this.#engine, memory);
    failRefused(memory, tasks);
    return remember();
  }

  #stage(state: State | undefined): void {
    const [engine, memory, pass] = [this.#engine, this.#memory, this.#pass];
    this.changed ||= memory.outputs.length > 0;
    stageOutputs(pass, memory, () => engine.wake(pass.object.metadata));
    if (state) saveState(pass, state, engine, memory);
  }

  async #checkpoint(): Promise<void> {
    this.#unsaved = false;
    try {
      const state = await this.#deliver();
      this.#scene.catchUp();
      this.#stage(state);
      await this.#pass.flush();
    } catch {
      // All of it is still in memory, and the end of the pass tries again.
    }
  }

  async #end(creating: boolean, readyStands: boolean): Promise<void> {
    const [engine, memory, pass] = [this.#engine, this.#memory, this.#pass];
    const { tasks } = this.#plan;
    const state = await this.#deliver();
    const open = this.#open(tasks);
    // Work that our own stop cut short says nothing about the object.
    const conditions = engine.conditions && !pass.signal.aborted;
    if (open.length === 0) memory.shown = undefined;
    if (conditions && open.length === 0 && readyStands) keepReady(pass, memory, engine.registry.handlers);
    this.#stage(state);
    if (conditions && open.length > 0) showOpen(pass, memory, open);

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
}
