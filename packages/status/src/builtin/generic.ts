import type { UntypedObject } from '@sdk/core';
import { current, failed, inProgress, verdict, type Verdict } from '../readers/verdict.js';
import { conditionsOf, explain, field, integer, text } from './fields.js';

export function terminating(object: UntypedObject): Verdict | undefined {
  if (!text(object, 'metadata', 'deletionTimestamp')) return undefined;
  const finalizers = object.metadata.finalizers;
  const held = Array.isArray(finalizers) && finalizers.length > 0 ? `; held by ${finalizers.join(', ')}` : '';
  return verdict('Terminating', `being deleted${held}`);
}

export function notObserved(object: UntypedObject): Verdict {
  return inProgress(`its controller has not seen generation ${object.metadata.generation ?? 1} yet`, {
    reason: 'LatestGenerationNotObserved',
  });
}

/** In progress if both generations are integers and differ. Some controllers keep a hash or a string there. */
export function unobserved(object: UntypedObject): Verdict | undefined {
  const generation = integer(object, 'metadata', 'generation');
  const observed = integer(object, 'status', 'observedGeneration');
  return generation !== undefined && observed !== undefined && generation !== observed
    ? notObserved(object)
    : undefined;
}

export function requireIntegerGenerations(object: UntypedObject): void {
  for (const path of [
    ['metadata', 'generation'],
    ['status', 'observedGeneration'],
  ]) {
    const value = field(object, ...path);
    if (value === undefined) return;
    if (!Number.isInteger(value)) {
      throw new Error(`${path.join('.')} is ${JSON.stringify(value)}, not an integer; give this kind a rule or reader`);
    }
  }
}

export function reconcilingOrStalled(object: UntypedObject): Verdict | undefined {
  const entry = conditionsOf(object).find(
    ({ type, status }) => status === 'True' && (type === 'Reconciling' || type === 'Stalled'),
  );
  return entry && (entry.type === 'Stalled' ? failed : inProgress)(explain(entry), { reason: entry.reason });
}

export function byReadyCondition(object: UntypedObject): Verdict {
  const ready = conditionsOf(object).find(
    ({ type, status }) => type === 'Ready' && (status === 'True' || status === 'False' || status === 'Unknown'),
  );
  if (!ready) return current('exists');
  if (ready.status === 'True') return current(ready.message || 'ready');
  return inProgress(explain(ready), { reason: ready.reason });
}

/** Kubernetes' own kinds, and most others, pause by one of these two fields. */
export function isPaused(object: UntypedObject): boolean {
  return field(object, 'spec', 'suspend') === true || field(object, 'spec', 'paused') === true;
}
