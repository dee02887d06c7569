import type { KindName, Manifest } from '@sdk/core';
import { keyOf, mapConcurrently } from '@sdk/core/internal';
import { ANNOTATION, LABEL } from '../api/names.js';
import type { Outcome } from '../plan/step.js';
import { modernize } from '../removed-apis/catalog.js';
import { podTemplateOf } from '../render/pod-template.js';
import { describe, rivalOf, worstOf } from './apply.js';
import { idOf } from './site.js';
import type { Site } from './site.js';

const AT_ONCE = 8;

/** Whether an instance that stays also applied this object at cluster scope, as each copy of a package does its CRDs. */
function isShared(site: Site, kind: KindName, name: string): boolean {
  const self = keyOf(site.instance.metadata);
  return site.shared
    .claimants(idOf(kind, name))
    .some(({ metadata }) => keyOf(metadata) !== self && !metadata.deletionTimestamp);
}

async function deleteOne(site: Site, object: Manifest): Promise<Outcome> {
  const name = object.metadata.name ?? '';
  const view = await site.servedView(object);
  const live = view && (await site.find(view, name));
  site.forget(object, name);
  if (!view || !live || rivalOf(site, live) || isShared(site, object, name)) return { state: 'done' };
  if (!live.metadata.deletionTimestamp) {
    // A workload is gone only when its Pods are.
    const propagationPolicy = podTemplateOf(object) ? 'Foreground' : 'Background';
    if (!(await site.pass.client.delete(view.kind, live, { propagationPolicy }))) return { state: 'done' };
  }
  const watched = view.kind.namespaced && live.metadata.labels?.[LABEL.instance] === site.instance.metadata.name;
  if (watched && !site.cached(view, name)) return { state: 'done' };
  site.polls ||= !watched;
  return { state: 'waiting', message: `${describe(object)} is being deleted` };
}

/** Deletes a task's objects, and is done when all are gone. One that another instance has is left to it. */
export async function deleteObjects(site: Site, objects: readonly Manifest[]): Promise<Outcome> {
  return worstOf(await mapConcurrently(objects, AT_ONCE, (object) => deleteOne(site, modernize(object).object)));
}

/** Deletes what an instance made at cluster scope, unless another instance still has it. */
export async function deleteClusterScoped(site: Site): Promise<void> {
  const entries = site.tracked.filter((entry) => entry.role === 'cluster' && !isShared(site, entry, entry.name));
  await mapConcurrently(entries, AT_ONCE, async (entry) => {
    const view = await site.servedView(entry);
    const live = view && site.cached(view, entry.name);
    if (!live || live.metadata.deletionTimestamp || live.metadata.annotations?.[ANNOTATION.adopted]) return;
    await site.pass.client.delete(view.kind, live);
  });
}
