import { isDeepStrictEqual } from 'node:util';
import { controllerOf, getCondition, type Client, type ObjectName, type ObjectOf } from '@sdk/core';
import { ConfigMap } from '@sdk/core/kinds';
import { AWAY, childrenOf, Fleet, HOME, recordOf, Widget, type WidgetObject } from './resources.js';

/** All that the server holds of the campaign. */
export interface World {
  widgets: WidgetObject[];
  fleets: ObjectOf<typeof Fleet>[];
  configMaps: ObjectOf<typeof ConfigMap>[];
}

/** The names of the objects that are wrong, by what is wrong with them. */
export type Losses = Record<
  | 'not converged'
  | 'stuck finalizers'
  | 'children missing'
  | 'children wrong'
  | 'children left over'
  | 'records missing'
  | 'records left over'
  | 'results missing'
  | 'results left over',
  string[]
>;

export async function readWorld(client: Client): Promise<World> {
  const [widgets, fleets, ...configMaps] = await Promise.all([
    client.list(Widget),
    client.list(Fleet),
    client.list(ConfigMap, { namespace: HOME }),
    client.list(ConfigMap, { namespace: AWAY }),
  ]);
  return {
    widgets,
    fleets,
    configMaps: configMaps.flat().filter(({ metadata }) => !metadata.name.startsWith('kube-')),
  };
}

const keyOf = ({ namespace, name }: ObjectName): string => `${namespace}/${name}`;

/**
 * Children whose reference names a widget that is gone. Deleting those is the garbage collector's part, and after a
 * restart of the API server it can miss an owner that was deleted and made again under the same name.
 */
export function garbageOf({ widgets, configMaps }: World): World['configMaps'] {
  const alive = new Set(widgets.map(({ metadata }) => metadata.uid));
  return configMaps.filter((child) => {
    const owner = controllerOf(child);
    return owner?.apiVersion === Widget.apiVersion && owner.kind === Widget.kind && !alive.has(owner.uid);
  });
}

/** Compares what is there with what the widgets' specs ask for. It trusts nothing that the operator says. */
export function judge(world: World): Losses {
  const { widgets, fleets, configMaps } = world;
  const losses: Losses = {
    'not converged': [],
    'stuck finalizers': [],
    'children missing': [],
    'children wrong': [],
    'children left over': [],
    'records missing': [],
    'records left over': [],
    'results missing': [],
    'results left over': [],
  };
  const unclaimed = new Map(configMaps.map((each) => [keyOf(each.metadata), each]));
  const results = new Map<string, number | undefined>();
  for (const { metadata, status } of fleets)
    for (const [name, { revision }] of Object.entries(status?.members ?? {}))
      results.set(`${metadata.name}/${name}`, revision);

  for (const widget of widgets) {
    const { name, uid, deletionTimestamp, ownerReferences } = widget.metadata;
    if (deletionTimestamp) {
      losses['stuck finalizers'].push(name);
      continue;
    }
    if (!hasConverged(widget)) losses['not converged'].push(name);
    if (!unclaimed.delete(keyOf(recordOf(widget)))) losses['records missing'].push(name);
    const entry = `${ownerReferences?.[0]?.name}/${name}`;
    if (results.get(entry) !== widget.spec.revision) losses['results missing'].push(entry);
    results.delete(entry);
    for (const { metadata, data } of childrenOf(name, widget.spec)) {
      const child = unclaimed.get(keyOf(metadata));
      unclaimed.delete(keyOf(metadata));
      const owner = child && (controllerOf(child)?.uid ?? child.metadata.labels?.['opsdk.dev/owner-uid']);
      if (!child) losses['children missing'].push(metadata.name);
      else if (owner !== uid || !isDeepStrictEqual(child.data, data)) losses['children wrong'].push(metadata.name);
    }
  }
  for (const { metadata } of garbageOf(world)) unclaimed.delete(keyOf(metadata));
  for (const { metadata } of unclaimed.values())
    losses[metadata.name.startsWith('record-') ? 'records left over' : 'children left over'].push(metadata.name);
  losses['results left over'].push(...results.keys());
  return losses;
}

function hasConverged(widget: WidgetObject): boolean {
  const { metadata, spec, status } = widget;
  return (
    status?.revision === spec.revision &&
    status.handled?.revision === spec.revision &&
    status.observedGeneration === metadata.generation &&
    getCondition(widget, 'Ready')?.status === 'True' &&
    Boolean(metadata.finalizers?.includes('chaos.opsdk.dev/widget'))
  );
}
