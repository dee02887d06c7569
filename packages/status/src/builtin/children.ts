import type { KindName, UntypedObject } from '@sdk/core';
import { isMap, selectorMatcher } from '@sdk/core/internal';
import type { ReaderContext } from '../readers/reader.js';
import { failed, type Verdict } from '../readers/verdict.js';
import { field } from './fields.js';

export const podKind: KindName = { apiVersion: 'v1', kind: 'Pod' };
export const replicaSetKind: KindName = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };

/** What the parent's selector picks in its namespace, less what another object controls. */
export async function childrenOf(
  parent: UntypedObject,
  kind: KindName,
  { list }: ReaderContext,
): Promise<UntypedObject[]> {
  const selector = field(parent, 'spec', 'selector');
  if (!isMap(selector)) return [];
  const matches = selectorMatcher(selector);
  const { namespace, uid } = parent.metadata;
  const labels = field(selector, 'matchLabels') as Record<string, string> | undefined;
  return (await list(kind, { namespace, labels })).filter(({ metadata }) => {
    const controller = metadata.ownerReferences?.find((owner) => owner.controller);
    return (
      metadata.namespace === namespace && (!controller || !uid || controller.uid === uid) && matches(metadata.labels)
    );
  });
}

/**
 * Adds the most troubled child to the message of a parent that is not done. A failed Pod also fails a ReplicaSet or
 * StatefulSet, but never a Deployment, which has a deadline of its own.
 */
export async function withChildren(
  parent: UntypedObject,
  own: Verdict,
  kind: KindName,
  context: ReaderContext,
): Promise<Verdict> {
  let children: UntypedObject[];
  try {
    children = await childrenOf(parent, kind, context);
  } catch {
    // The right to read a Deployment does not come with the right to list Pods, and the counters stand without them.
    context.signal?.throwIfAborted();
    return own;
  }
  let worst: { child: UntypedObject; verdict: Verdict } | undefined;
  for (const child of children) {
    const verdict = await context.read(child);
    if (verdict.status === 'Failed' || (!worst && verdict.status !== 'Current')) worst = { child, verdict };
    if (verdict.status === 'Failed') break;
  }
  if (!worst) return own;
  const { child, verdict } = worst;
  // A ReplicaSet's counters repeat its Deployment's, so go straight to the Pod if it names one.
  const cause = /; (Pod .*)/s.exec(verdict.message)?.[1] ?? `${child.kind} ${child.metadata.name}: ${verdict.message}`;
  const message = `${own.message}; ${cause}`;
  return kind === podKind && verdict.status === 'Failed'
    ? failed(message, { reason: 'PodFailed' })
    : { ...own, message };
}
