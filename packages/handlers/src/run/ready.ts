import { getCondition, type Pass, type UntypedObject } from '@sdk/core';
import { setFailed } from '@sdk/core/internal';
import type { Progress } from '../change/state.js';
import type { Handler } from '../define/handler.js';
import type { Memory } from './memory.js';

/** The reasons that the controller gives for a failure outside of the handlers. */
const CONTROLLER_REASONS = new Set(['InvalidSpec', 'ReconcileFailed', 'UnknownStateVersion']);
const MOST_SHOWN = 3;

/** Makes `Ready` tell of the handlers that are failing or unfinished. */
export function showOpen(
  pass: Pass<UntypedObject>,
  memory: Memory,
  open: readonly (readonly [string, Progress])[],
): void {
  const stored = getCondition(pass.object, 'Ready');
  const current = stored?.status === 'False' && stored.observedGeneration === pass.object.metadata.generation;
  if (current && memory.shown !== undefined && memory.shown !== stored.message && !isControllers(stored.reason)) {
    // Another operator has put its failure in place of ours. Answering would wake it, and so on without end.
    pass.setCondition(stored);
    const stalled = getCondition(pass.object, 'Stalled');
    return stalled && pass.setCondition(stalled);
  }
  const shown = open.slice(0, MOST_SHOWN).map(([id, { message = 'not finished' }]) => `${id}: ${message}`);
  const message = shown.join('; ') + (open.length > MOST_SHOWN ? `; and ${open.length - MOST_SHOWN} more` : '');
  const permanent = open.some(([, { outcome }]) => outcome === 'failed');
  setFailed(pass, { reason: open[0]?.[1].reason ?? 'InProgress', message, permanent });
  pass.onFlushed((error) => void (memory.shown = error ? undefined : message));
}

/** Keeps a `Ready` that a handler set in an earlier pass or process. Without this, the controller sets it to True. */
export function keepReady(pass: Pass<UntypedObject>, memory: Memory, handlers: readonly Handler[]): void {
  const stored = getCondition(pass.object, 'Ready');
  if (!stored) return;
  const { reason, message } = stored;
  const pastFailure =
    isControllers(reason) || handlers.some(({ id }) => message.startsWith(`${id}: `) || message.startsWith(`${id}/`));
  if (memory.readyBy || !pastFailure) pass.setCondition(stored);
}

const isControllers = (reason: string): boolean => CONTROLLER_REASONS.has(reason);
