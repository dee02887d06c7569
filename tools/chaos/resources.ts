import { defineResource, type ObjectOf } from '@sdk/core';
import { z } from 'zod';

/** The widgets, their fleets, their parts and the Lease. */
export const HOME = 'chaos';
/** What no owner reference covers: mirrors, which are children, and records, which are not. */
export const AWAY = 'chaos-away';

const group = 'chaos.example.com';
const revision = z.object({ revision: z.int() });

export const Fleet = defineResource({
  group,
  version: 'v1',
  kind: 'Fleet',
  spec: z.object({}),
  status: z.object({ members: z.record(z.string(), revision).optional() }),
});

export const Widget = defineResource({
  group,
  version: 'v1',
  kind: 'Widget',
  conditions: true,
  spec: z.object({ revision: z.int(), parts: z.array(z.string()), mirror: z.boolean(), note: z.string().optional() }),
  status: z.object({ revision: z.int().optional(), handled: revision.optional() }),
});

export type WidgetObject = ObjectOf<typeof Widget>;

/** The ConfigMaps that a widget should have. */
export function childrenOf(
  name: string,
  { revision, parts, mirror, note }: WidgetObject['spec'],
): { metadata: { name: string; namespace: string }; data: Record<string, string> }[] {
  const data = { revision: String(revision), ...(note !== undefined && { note }) };
  return [
    ...parts.map((part) => ({ metadata: { name: `${name}-${part}`, namespace: HOME }, data })),
    ...(mirror ? [{ metadata: { name: `${name}-mirror`, namespace: AWAY }, data }] : []),
  ];
}

/** Stands for something outside the cluster: only the handlers make it and remove it. */
export function recordOf({ metadata }: WidgetObject): { name: string; namespace: string } {
  return { name: `record-${metadata.uid}`, namespace: AWAY };
}
