import type { UntypedObject } from '@sdk/core';
import type { ReaderContext } from '../readers/reader.js';
import { current, failed, inProgress, type Verdict } from '../readers/verdict.js';
import { findCondition, integer, items, text } from './fields.js';

// An autoscaler or a volume binder often makes room within seconds.
const schedulingGrace = 15_000;

export function pod(object: UntypedObject, context: ReaderContext): Verdict {
  const phase = text(object, 'status', 'phase');
  switch (phase) {
    case 'Succeeded':
      return current('completed');
    case 'Failed':
      return current(podFailure(object));
    case 'Running':
      return running(object);
    case 'Pending':
      return pending(object, context);
    case '':
      return inProgress('it has no phase yet', { reason: 'PodNotObserved' });
    default:
      throw new Error(`the Pod's phase is ${phase}`);
  }
}

function running(object: UntypedObject): Verdict {
  if (findCondition(object, 'Ready', 'True')) return current('ready');
  const containers = items(object, 'status', 'containerStatuses');
  const crashing = containers.filter(isCrashLooping);
  return crashing.length > 0
    ? failed(whyWaiting(crashing), { reason: 'ContainerCrashLooping' })
    : inProgress(whyWaiting(containers) || 'running but not ready', { reason: 'PodRunningNotReady' });
}

function pending(object: UntypedObject, { now, recheckAfter }: ReaderContext): Verdict {
  const scheduled = findCondition(object, 'PodScheduled', 'False');
  if (scheduled?.reason !== 'Unschedulable') {
    return inProgress(whyWaiting(containersOf(object)) || 'pending', { reason: 'PodPending' });
  }
  const message = `cannot be scheduled${scheduled.message ? `: ${scheduled.message}` : ''}`;
  const left = Date.parse(text(object, 'metadata', 'creationTimestamp')) + schedulingGrace - now;
  if (!(left > 0)) return failed(message, { reason: 'PodUnschedulable' });
  recheckAfter(left);
  return inProgress(message, { reason: 'PodNotScheduled' });
}

export function containersOf(object: UntypedObject): unknown[] {
  return [...items(object, 'status', 'initContainerStatuses'), ...items(object, 'status', 'containerStatuses')];
}

export function isCrashLooping(container: unknown): boolean {
  return text(container, 'state', 'waiting', 'reason') === 'CrashLoopBackOff';
}

// A termination message is left out on purpose: it may be the tail of the container's log.
function exitOf(container: unknown, state: 'state' | 'lastState'): string {
  const code = integer(container, state, 'terminated', 'exitCode');
  const reason = text(container, state, 'terminated', 'reason');
  return code ? `exit code ${code}${reason && reason !== 'Error' ? `, ${reason}` : ''}` : '';
}

export function whyWaiting(containers: readonly unknown[]): string {
  return containers
    .flatMap((container) => {
      const reason = text(container, 'state', 'waiting', 'reason');
      if (!reason || reason === 'PodInitializing') return [];
      const detail = exitOf(container, 'lastState') || text(container, 'state', 'waiting', 'message');
      return `container ${text(container, 'name')} is in ${reason}${detail ? ` (${detail})` : ''}`;
    })
    .join(', ');
}

export function podFailure(object: UntypedObject): string {
  const exits = containersOf(object)
    .filter((container) => exitOf(container, 'state'))
    .map((container) => `container ${text(container, 'name')} ended with ${exitOf(container, 'state')}`);
  const cause = text(object, 'status', 'message') || exits.join(', ') || text(object, 'status', 'reason');
  return cause ? `failed: ${cause}` : 'failed';
}
