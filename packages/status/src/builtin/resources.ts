import type { UntypedObject } from '@sdk/core';
import { current, failed, inProgress, type Verdict } from '../readers/verdict.js';
import { conditionsOf, explain, text } from './fields.js';

export function claim(object: UntypedObject): Verdict {
  const phase = text(object, 'status', 'phase');
  return phase === 'Bound' ? current('bound') : inProgress(`not bound${phase && `: ${phase}`}`, { reason: 'NotBound' });
}

export function service(object: UntypedObject): Verdict {
  return text(object, 'spec', 'type') === 'LoadBalancer' && !text(object, 'spec', 'clusterIP')
    ? inProgress('it has no cluster IP yet', { reason: 'NoIPAssigned' })
    : current('exists');
}

export function customResourceDefinition(object: UntypedObject): Verdict {
  for (const entry of conditionsOf(object)) {
    const { type, status, reason } = entry;
    if (type === 'Established' && status === 'True') return current('established');
    if (status === 'False' && (type === 'NamesAccepted' || (type === 'Established' && reason !== 'Installing'))) {
      return failed(explain(entry), { reason });
    }
  }
  return inProgress('not established yet', { reason: 'Installing' });
}
