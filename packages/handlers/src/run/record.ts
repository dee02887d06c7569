import type { Pass, UntypedObject } from '@sdk/core';
import { getField } from '@sdk/core/internal';
import { readState, storeState, type State, type Task } from '../change/state.js';
import { isRemote } from '../delivery/target.js';
import type { Engine } from './engine.js';
import { entriesToStore, recallEntries } from './entries.js';
import type { Memory } from './memory.js';

const LARGEST_STORED_RESULT = 8 * 1024;

/** The newest state of an object. What an earlier process left undelivered, or delivered, goes into memory. */
export async function loadState(
  pass: Pass<UntypedObject>,
  object: UntypedObject,
  engine: Engine,
  memory: Memory,
): Promise<State | undefined> {
  if (memory.state) {
    const tasks = new Map(Object.entries(memory.state.tasks ?? {}));
    failRefused(memory, tasks);
    return (memory.state = { ...memory.state, tasks: Object.fromEntries(tasks) });
  }
  const stored = readState(object, engine.stateKey);
  if (stored === 'damaged') {
    pass.log.warn(`The annotation ${engine.stateKey} is damaged, so the object is handled as new`);
    return undefined;
  }
  for (const { id, targets } of stored?.undelivered ? engine.registry.handlers : []) {
    const result = getField(stored?.undelivered, id);
    if (result !== undefined && !memory.parcels.has(id))
      memory.parcels.set(id, { targets: targets.filter(isRemote), result, progress: {} });
  }
  if (stored?.entries) await recallEntries(object, stored, engine, memory);
  return stored;
}

/** Turns a task that seemed done into a failed one, if the server has refused its output. So the failure is stored. */
export function failRefused(memory: Memory, tasks: Map<string, Task>): void {
  for (const [id, task] of memory.finished ?? []) {
    const failure = memory.failures.get(id);
    if (!failure) continue;
    tasks.set(id, { ...task, ...failure });
    memory.failures.delete(id);
  }
}

/**
 * Puts the state into the pass's write, with the results that are not delivered yet. If one of those cannot be stored,
 * nothing is, because its handler must not be stored as done.
 */
export function saveState(pass: Pass<UntypedObject>, state: State, engine: Engine, memory: Memory): void {
  const undelivered: [string, unknown][] = [];
  for (const [id, { result }] of memory.parcels) {
    if (!engine.keepsState(id)) continue;
    const storable =
      engine.handlerOf(id)?.id === id &&
      pass.kind.kind !== 'Secret' &&
      JSON.stringify(result).length <= LARGEST_STORED_RESULT;
    if (!storable) return;
    undelivered.push([id, result]);
  }
  const next = { ...state, undelivered: Object.fromEntries(undelivered), entries: entriesToStore(engine, memory) };
  pass.edit(storeState(next, engine.stateKey));
  pass.onFlushed((error) => {
    if (!error) memory.state = memory.finished = undefined;
  });
}
