import { ApiError, InvalidError, PermanentError, type Pass, type UntypedObject } from '@sdk/core';
import { describeFailure, messageOf } from '@sdk/core/internal';
import { report } from './attempt.js';
import type { Engine } from './engine.js';
import { mayPass, replaceEntries } from './entries.js';
import type { Memory, Output, Parcel } from './memory.js';
import { afterFailure, waitOf } from './retry.js';

type ObjectPass = Pass<UntypedObject>;

function stage(pass: ObjectPass, { id, change }: Output): void {
  if (typeof change !== 'function') return pass.setCondition(change);
  pass.edit((object) => {
    try {
      return change(object);
    } catch (cause) {
      throw new PermanentError(`${id}: its patch function failed: ${messageOf(cause)}`, { cause });
    }
  });
}

/** Puts all waiting changes to the object into the pass's write. They stay in memory until that has succeeded. */
export function stageOutputs(pass: ObjectPass, memory: Memory, onFailure: () => void): void {
  const outputs = new Set(memory.outputs);
  if (outputs.size === 0) return;
  for (const output of outputs) stage(pass, output);
  pass.onFlushed((error) => {
    if (!error) memory.outputs = memory.outputs.filter((output) => !outputs.has(output));
    else for (const output of outputs) output.failed = true;
    if (error instanceof PermanentError) onFailure();
  });
}

/**
 * Writes again, one handler's at a time, the changes whose write has failed. One that the server refuses as invalid is
 * dropped and counts as that handler's failure, so that it cannot block the others, or a deletion, for ever.
 */
export async function retryOutputs(pass: ObjectPass, memory: Memory): Promise<void> {
  for (let first; (first = memory.outputs[0])?.failed;) {
    const { id } = first;
    const end = memory.outputs.findIndex((output) => output.id !== id || !output.failed);
    const outputs = memory.outputs.slice(0, end < 0 ? undefined : end);
    for (const output of outputs) stage(pass, output);
    try {
      await pass.flush();
    } catch (error) {
      if (!isRefusal(error, pass)) throw error;
      refuse(pass, memory, id, error);
    }
    memory.outputs = memory.outputs.filter((output) => !outputs.includes(output));
  }
}

/** Whether sending it again is pointless. A missing right may yet be granted, but a deletion does not wait for that. */
function isRefusal(error: unknown, { object }: ObjectPass): boolean {
  if (error instanceof InvalidError || error instanceof PermanentError) return true;
  const code = error instanceof ApiError ? error.code : undefined;
  if (code === 400 || code === 413) return true;
  return Boolean(object.metadata.deletionTimestamp) && (code === 403 || !mayPass(error));
}

function refuse(pass: ObjectPass, memory: Memory, id: string, error: unknown): void {
  const failure = { ...describeFailure(error, pass.object, 'ResultRefused'), permanent: true };
  const progress = afterFailure({}, {}, failure, Date.now(), Date.now());
  memory.failures.set(id, progress);
  report(id, pass, failure, progress);
}

/** Delivers the results that are due to other objects, and takes back entries from objects that no longer receive them. */
export async function deliverParcels(pass: ObjectPass, engine: Engine, memory: Memory): Promise<void> {
  const due = [...memory.parcels].filter(([, { progress }]) => waitOf(progress, Date.now()) === 0);
  await Promise.all(due.map(([id, parcel]) => deliver(pass, engine, memory, id, parcel)));

  const owners = new Set(pass.object.metadata.ownerReferences?.map(({ uid }) => uid));
  for (const [id, entries] of memory.entries) {
    const kept = entries.filter(({ owned, receiver }) => !owned || owners.has(receiver.uid ?? ''));
    if (kept.length < entries.length) await replaceEntries(engine, memory, id, kept);
  }
}

async function deliver(pass: ObjectPass, engine: Engine, memory: Memory, id: string, parcel: Parcel): Promise<void> {
  try {
    await replaceEntries(engine, memory, id, await engine.courier.deliver(pass, id, parcel.targets, parcel.result));
  } catch (error) {
    if (isRefusal(error, pass)) refuse(pass, memory, id, error);
    else {
      const failure = { ...describeFailure(error, pass.object, 'DeliveryFailed'), permanent: false };
      parcel.progress = afterFailure({}, parcel.progress, failure, Date.now(), Date.now());
      if (!pass.signal.aborted) report(id, pass, failure, parcel.progress);
      return;
    }
  }
  // A timer may have left a newer result meanwhile.
  if (memory.parcels.get(id) === parcel) memory.parcels.delete(id);
}
