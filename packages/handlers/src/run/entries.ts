import { ApiError, ConnectionError, NotFoundError, TemporaryError, type UntypedObject } from '@sdk/core';
import { groupKindOf, jsonEqual, keyOf, messageOf } from '@sdk/core/internal';
import type { State, StoredEntry } from '../change/state.js';
import { entryId, type Entry } from '../delivery/courier.js';
import { makesEntries, placeOf } from '../delivery/target.js';
import type { Engine } from './engine.js';
import type { Memory } from './memory.js';

/** A selector can find any number of receivers. Past this, they are found again at deletion and not stored. */
const MOST_STORED = 20;

/** Whether an error may pass by itself, unlike a bug in a `via` function. */
export function mayPass(error: unknown): boolean {
  if (error instanceof NotFoundError) return false;
  return error instanceof ApiError || error instanceof ConnectionError || error instanceof TemporaryError;
}

/** Notes where a handler's result now is, and takes it back from where else it was. */
export async function replaceEntries(engine: Engine, memory: Memory, id: string, entries: Entry[]): Promise<void> {
  const wanted = new Set(entries.map(entryId));
  await engine.courier.remove(memory.entries.get(id)?.filter((entry) => !wanted.has(entryId(entry))) ?? []);
  if (entries.length > 0) memory.entries.set(id, entries);
  else memory.entries.delete(id);
}

/** The entries of `create` and `update` handlers. These do not run after a restart, so nothing else would tell of them. */
export function entriesToStore(engine: Engine, memory: Memory): State['entries'] {
  const kept = [...memory.entries].filter(([id, { length }]) => length <= MOST_STORED && engine.keepsState(id));
  if (kept.length === 0) return undefined;
  const toStored = ({ receiver: { kind, namespace, name, uid }, place }: Entry): StoredEntry => ({
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    namespace,
    name,
    uid,
    place,
  });
  return Object.fromEntries(kept.map(([id, entries]) => [id, entries.map(toStored)]));
}

/** Takes the stored entries into memory. */
export async function recallEntries(
  object: UntypedObject,
  state: State,
  engine: Engine,
  memory: Memory,
): Promise<void> {
  for (const [id, stored] of Object.entries(state.entries ?? {})) {
    if (memory.entries.has(id) || !engine.keepsState(id)) continue;
    const plausible = stored.filter((entry) => isPlausible(entry, id, object, engine));
    const entries = (await Promise.all(plausible.map((entry) => engine.courier.recall(entry)))).flat();
    if (entries.length > 0) memory.entries.set(id, entries);
  }
}

/** Whoever may edit the object may edit its state, and must not get the operator's rights elsewhere by that. */
function isPlausible(entry: StoredEntry, id: string, { metadata }: UntypedObject, engine: Engine): boolean {
  const [root, ...keys] = entry.place;
  const targets = engine.registry.handlers.find((handler) => handler.id === id)?.targets;
  // A sub-handler's targets are not known until it runs.
  if (!targets)
    return (
      root === 'status' &&
      entry.namespace === metadata.namespace &&
      keys.some((key) => wordsOf(key).includes(wordsOf(metadata.name)))
    );
  return targets
    .filter(makesEntries)
    .some(
      (target) =>
        jsonEqual(placeOf(target, id, metadata.name), entry.place) &&
        (target.type === 'owners'
          ? (entry.namespace ?? metadata.namespace) === metadata.namespace
          : groupKindOf(target.kind) === groupKindOf(entry)),
    );
}

const wordsOf = (text: string): string => ` ${text.replace(/[^a-z0-9]+/gi, ' ')} `;

/** Removes a deleted object's entries: those that are known, and with `held` those that an earlier process would have made. */
export async function removeEntries(
  object: UntypedObject,
  engine: Engine,
  memory: Memory,
  held: boolean,
): Promise<void> {
  const entries = [...memory.entries.values()].flat();
  for (const { id, targets } of held ? engine.registry.handlers : []) {
    for (const target of targets.filter(makesEntries)) {
      // A `via` that cannot cope with this object must not block its deletion.
      const found = await engine.courier.entriesFor(object, id, target).catch((error: unknown) => {
        if (mayPass(error)) throw error;
        const fields = { kind: object.kind, object: keyOf(object.metadata), handler: id };
        engine.runtime.log.warn(fields, `${id}: its receivers were not looked up again: ${messageOf(error)}`);
        return [];
      });
      entries.push(...found);
    }
  }
  await engine.courier.remove([...new Map(entries.map((entry) => [entryId(entry), entry])).values()]);
  memory.entries.clear();
}
