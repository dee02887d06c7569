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

/**
 * The state with a task for each `create` and `update` handler that owes a run. Undefined if no handler needs state.
 *
 * A task stays until its handler has succeeded, and keeps the `old` value that the handler has yet to deal with. So a
 * change that comes meanwhile is neither lost for the handlers that are done, nor does it cancel a retry.
 */
export function planChanges(
  handlers: readonly Handler[],
  object: KubeObject,
  stored: State | undefined,
): State | undefined {
  const creators = handlers.filter((handler) => handler.causes.includes('create') && matches(handler, object));
  const updaters = handlers.filter(({ causes }) => causes.includes('update'));
  const active = updaters.filter((handler) => matchesFilters(handler.options, object));
  // While nothing matches, the state stands still: a later match then sees all that changed meanwhile.
  if (creators.length === 0 && active.length === 0) return stored && { ...stored, tasks: undefined };

  const { uid } = object.metadata;
  const tasks = new Map<string, Task>();
  for (const handler of new Set([...creators, ...active])) {
    const task = getField(stored?.tasks, handler.id) as Task | undefined;
    if (task && (task.cause === 'create' ? creators : active).includes(handler)) tasks.set(handler.id, task);
  }
  if (!stored) for (const { id } of creators) tasks.set(id, { cause: 'create' });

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
    if (!task || task.outcome) tasks.set(handler.id, { cause: 'update', old });
  }

  for (const handler of creators) {
    // A creation that failed for good gets another chance with a new spec, unless an update handler takes it from here.
    const task = tasks.get(handler.id);
    if (task?.cause !== 'create' || !task.outcome || task.content === inputsOf(handler, object).content) continue;
    if (updated) tasks.delete(handler.id);
    else tasks.set(handler.id, { cause: 'create' });
  }
  return { ...stored, v: 1, uid, seen, tasks: Object.fromEntries(tasks) };
}

function passesValueFilters({ options }: Handler, change: Change): boolean {
  return (
    matchesValue(options.old, change.old) &&
    matchesValue(options.new, change.new) &&
    (matchesValue(options.value, change.old) || matchesValue(options.value, change.new))
  );
}

/** The state with a task for each `delete` handler, in place of all unfinished work. `held`: our finalizer is there. */
export function planDeletion(
  handlers: readonly Handler[],
  object: KubeObject,
  stored: State | undefined,
  held: boolean,
): State | undefined {
  const due = handlers.filter(
    (handler) => handler.causes.includes('delete') && (held || handler.options.optional) && matches(handler, object),
  );
  if (stored?.deleting) {
    const kept = Object.entries(stored.tasks ?? {}).filter(([id]) =>
      handlers.some((handler) => handler.id === id && handler.causes.includes('delete')),
    );
    return { ...stored, tasks: Object.fromEntries(kept) };
  }
  if (due.length === 0) return undefined;
  const tasks = Object.fromEntries(due.map(({ id }): [string, Task] => [id, { cause: 'delete' }]));
  return { v: 1, uid: object.metadata.uid, tasks, deleting: true };
}
