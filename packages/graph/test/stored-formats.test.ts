// stored/0.1.0.json is what release 0.1.0 left in a cluster. Every later release must open it: never edit it. A release
// that stores something else adds a file of its own.
import { readFileSync } from 'node:fs';
import { ConfigMap, CustomResourceDefinition } from '@sdk/core/kinds';
import { eventually } from '@sdk/testing';
import { describe, expect, it } from 'vitest';
import { ResourceGraphDefinition } from '../src/index.js';
import { useWorld } from './world.js';

const world = useWorld();
let text = readFileSync(new URL('stored/0.1.0.json', import.meta.url), 'utf8');
const stored = () => JSON.parse(text);
const Ledger = { apiVersion: 'kro.run/v1', kind: 'Ledger' };
const client = () => world.cluster.client.with({ namespace: 'stored' });

/** Puts an object back. The server chooses a new uid, which then replaces the old one wherever that is mentioned. */
async function restore({ status, metadata: { uid, generation, ...metadata }, ...object }: any, fieldManager?: string) {
  const live = await eventually(() => client().apply({ ...object, metadata }, { fieldManager }));
  text = text.replaceAll(uid, live.metadata.uid);
  if (status) await client().patch(live, live, { status }, { subresource: 'status' });
  expect(live.metadata.generation).toBe(generation);
}

/** All that the controller keeps on an object, apart from digests of what it applied, which depend on the uids. */
function marks({ metadata: { uid, labels, annotations, finalizers }, status, data }: any) {
  const { 'opsdk.dev/applied-hash': hash, ...others } = annotations ?? {};
  return { uid, labels, annotations: others, hashed: typeof hash, finalizers, status, data };
}

describe('what release 0.1.0 stored', () => {
  it('is opened, and stays as it is', async () => {
    await world.restart({}, async () => {
      await client().create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'stored' } });
      // The definition is at its second generation, which is broken. Only `status.lastAccepted` has the first.
      const { apiVersion, kind, metadata, spec } = stored().definition;
      await client().apply({ apiVersion, kind, metadata: { name: metadata.name }, spec: { ...spec, resources: [] } });
      await restore(stored().definition);
      await restore(stored().crd, 'kro.run/definition');
      await restore(stored().instance);
      for (const index of stored().children.keys()) await restore(stored().children[index], 'kro.run/applyset');
      // Its repair shows that the controller has made a whole pass.
      await client().patch(ConfigMap, 'page-b', { data: { page: 'changed' } });
    });
    await eventually(async () => (await client().get(ConfigMap, 'page-b')).data?.page === 'b');
    await world.restart({ onlyDefinitions: true });

    const { definition, crd, instance, children } = stored();
    for (const object of [definition, instance, ...children])
      expect(marks(await client().get(object, object))).toEqual(marks(object));
    expect(marks({ metadata: (await client().get(CustomResourceDefinition, crd)).metadata })).toEqual(marks(crd));
  });

  it('is deleted in its stored order', async () => {
    const audit = world.user.audit();
    await world.restart({}, () => audit.clear());
    await client().delete(ResourceGraphDefinition, 'ledger');
    await client().delete(Ledger, 'one');
    await eventually(async () => !(await client().find(ResourceGraphDefinition, 'ledger')));
    const deleted = (await audit.writes()).filter(({ verb }) => verb === 'delete').map(({ name }) => name);
    expect([deleted.slice(0, 2).sort(), deleted.slice(2)]).toEqual([['page-a', 'page-b'], ['cover']]);
  });
});
