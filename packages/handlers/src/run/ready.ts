import { getCondition, type Pass, type UntypedObject } from '@sdk/core';
import { setFailed } from '@sdk/core/internal';
import type { Progress } from '../change/state.js';

/** The reasons that the runtime gives when no handler has said anything. */
const RUNTIME_REASONS = new Set(['InvalidSpec', 'ReconcileFailed', 'HandlerFailed', 'DeliveryFailed', 'ResultRefused']);
const MOST_SHOWN = 3;

/** Makes `Ready` tell of every handler that is failing or unfinished. If there is none, the controller sets it to True. */
export function keepReady(
  pass: Pass<UntypedObject>,
  open: readonly (readonly [string, Progress])[],
  keepStored: 'always' | 'if-custom' | 'never',
): void {
  const [first] = open;
  if (first) {
    const shown = open.slice(0, MOST_SHOWN).map(([id, { message = 'not finished' }]) => `${id}: ${message}`);
    const more = open.length > MOST_SHOWN ? `; and ${open.length - MOST_SHOWN} more` : '';
    const permanent = open.some(([, { outcome }]) => outcome === 'failed');
    return setFailed(pass, { reason: first[1].reason ?? 'InProgress', message: shown.join('; ') + more, permanent });
  }
  // A handler may have set it in an earlier pass, or an earlier process.
  const stored = keepStored === 'never' ? undefined : getCondition(pass.object, 'Ready');
  if (stored && (keepStored === 'always' || !RUNTIME_REASONS.has(stored.reason))) pass.setCondition(stored);
}
