import type { KubeObject } from '@sdk/core';
import { digest, getField, valueAt } from '@sdk/core/internal';
import { matchesFilters, matchesValue } from '../define/filters.js';
import { matches, type Handler } from '../define/handler.js';
import { contentOf, essenceOf, type Difference } from './essence.js';
import { compare, takeSnapshot, type Snapshot } from './snapshot.js';
import type { State, Task } from './state.js';

/** What a handler is told of the change that it runs for. */
export interface Change {
  old: unknown;
  new: unknown;
  diff: Difference[];
}

/** What a handler watches: its field, or else the essence. */
function watchedBy({ field }: Handler, object: KubeObject): unknown {
  if (!field) return essenceOf(object);
  // Through the essence, so that a handler of all annotations does not see its own state change.
  const inEssence =
    field[0] === 'metadata' && (field.length === 1 || (field[1] === 'annotations' && field.length === 2));
  return valueAt(inEssence ? essenceOf(object) : object, field) ?? undefined;
}

export function changeFor(handler: Handler, task: Pick<Task, 'cause' | 'old'>, object: KubeObject): Change {
  const now = watchedBy(handler, object);
  if (task.cause !== 'create' && task.cause !== 'update') return { old: undefined, new: now, diff: [] };
  return { ...compare(task.old, now, object.metadata.uid), new: now };
}

/** Digests of what a task is run on. */
export function inputsOf(handler: Handler, object: KubeObject): Pick<Task, 'input' | 'content'> {
  const { uid } = object.metadata;
  const field = handler.field && watchedBy(handler, object);
  return { input: digest([uid, watchedBy(handler, object)]), content: digest([uid, contentOf(object), field]) };
}

/** What there is to do for one object. */
export interface Plan {
  /** Undefined if no handler needs state. Its tasks are those that rest while the object does not pass their filters. */
  state: State | undefined;
  /** By handler id. */
  tasks: Map<string, Task>;
}

/**
 * A task for each `create` and `update` handler that owes a run.
 *
 * A task stays until its handler has succeeded, and keeps the `old` value that the handler has yet to deal with. So a
 * change that comes meanwhile is neither lost for the handlers that are done, nor does it cancel a retry.
 */
export function planChanges(handlers: readonly Handler[], object: KubeObject, stored: State | undefined): Plan {
  const creators = handlers.filter((handler) => handler.causes.includes('create') && matches(handler, object));
  const updaters = handlers.filter(({ causes }) => causes.includes('update'));
  const active = updaters.filter((handler) => matchesFilters(handler.options, object));

  const tasks = new Map<string, Task>();
  const resting: Record<string, Task> = {};
  for (const handler of stored?.tasks ? handlers : []) {
    const task = getField(stored?.tasks, handler.id) as Task | undefined;
    if (!task || task.cause === 'delete' || !handler.causes.includes(task.cause)) continue;
    if (!(task.cause === 'create' ? creators : active).includes(handler)) resting[handler.id] = task;
    // A handler for one value must not be retried once the field has another.
    else if (task.cause === 'create' || passesValueFilters(handler, changeFor(handler, task, object)))
      tasks.set(handler.id, task);
  }
  // While nothing matches, the state stands still: a later match then sees all that changed meanwhile.
  if (creators.length === 0 && active.length === 0) return { state: stored && { ...stored, tasks: resting }, tasks };
  if (!stored) for (const { id } of creators) tasks.set(id, { cause: 'create' });

  const { uid } = object.metadata;
  const seen: Record<string, Snapshot> = {};
  let updated = false;
  for (const handler of updaters) {
    const path = handler.field ? JSON.stringify(handler.field) : '';
    const old = stored?.seen?.[path];
    const change = old === undefined ? undefined : changeFor(handler, { cause: 'update', old }, object);
    seen[path] =
      change?.diff.length === 0 ? old : takeSnapshot(watchedBy(handler, object), uid, object.kind === 'Secret');
    if (!change?.diff.length || !active.includes(handler) || !passesValueFilters(handler, change)) continue;
    updated = true;
    const task = tasks.get(handler.id);
    // What an update that failed for good should have done is still to do, so its `old` stays.
    if (!task || task.outcome)
      tasks.set(handler.id, { cause: 'update', old: task?.old === undefined ? old : task.old });
  }

  for (const handler of creators) {
    // A creation that failed for good gets another chance with a new spec, unless an update handler takes it from here.
    const task = tasks.get(handler.id);
    if (task?.cause !== 'create' || !task.outcome || task.content === inputsOf(handler, object).content) continue;
    if (updated) tasks.delete(handler.id);
    else tasks.set(handler.id, { cause: 'create' });
  }
  return { state: { ...stored, v: 1, uid, seen, tasks: resting }, tasks };
}

function passesValueFilters({ options }: Handler, change: Change): boolean {
  return (
    matchesValue(options.old, change.old) &&
    matchesValue(options.new, change.new) &&
    (matchesValue(options.value, change.old) || matchesValue(options.value, change.new))
  );
}

/** A task for each `delete` handler, in place of all unfinished work. `held`: our finalizer is there. */
export function planDeletion(
  handlers: readonly Handler[],
  object: KubeObject,
  stored: State | undefined,
  held: boolean,
): Plan {
  const deleters = handlers.filter(({ causes }) => causes.includes('delete'));
  const state: State = { v: 1, uid: object.metadata.uid, deleting: true };
  if (stored?.deleting) {
    const kept = Object.entries(stored.tasks ?? {}).filter(([id]) => deleters.some((handler) => handler.id === id));
    return { state, tasks: new Map(kept) };
  }
  const due = deleters.filter((handler) => (held || handler.options.optional) && matches(handler, object));
  return { state: due.length > 0 ? state : undefined, tasks: new Map(due.map(({ id }) => [id, { cause: 'delete' }])) };
}
