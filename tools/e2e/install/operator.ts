// A user's program. The install check compiles it outside the checkout, and runs it against a real cluster.
import assert from 'node:assert/strict';
import { createOperator, defineResource, toCrd } from '@sdk/core';
import { ConfigMap } from '@sdk/core/kinds';
import { handlers, to } from '@sdk/handlers';
import { createReaders, current, defineReader, inProgress, waitFor } from '@sdk/status';
import { startCluster } from '@sdk/testing';
import { z } from 'zod';

// Exported, so that the compiler must be able to name their types in a declaration file.
export const Widget = defineResource({
  group: 'install.example.com',
  version: 'v1',
  kind: 'Widget',
  spec: z.object({ size: z.int().meta({ description: 'From the zod of the user' }) }),
  status: z.object({ observedSize: z.int().optional() }),
});

export const widgets = handlers(Widget).on(
  'reconcile',
  { id: 'config', owns: [ConfigMap], to: to.statusRoot() },
  async ({ name, spec, children }) => {
    // @ts-expect-error -- The schema's types arrive.
    assert.equal(spec.colour, undefined);
    await children.apply(ConfigMap, { metadata: { name }, data: { size: String(spec.size) } });
    return { observedSize: spec.size };
  },
);

export const readers = createReaders([
  defineReader(Widget, ({ status }) => (status?.observedSize ? current('sized') : inProgress('waiting'))),
]);

assert.match(JSON.stringify(toCrd(Widget)), /From the zod of the user/);
const cluster = await startCluster({ crds: [toCrd(Widget)], controllers: false, node: false });
const { client } = cluster;
const operator = createOperator({ name: 'widgets', namespaces: ['default'], client }).use(widgets);
try {
  await operator.start();
  const metadata = { name: 'one', namespace: 'default' };
  await waitFor(client, [await client.create(Widget, { metadata, spec: { size: 3 } })], { readers, timeout: '2m' });
  assert.deepEqual((await client.get(ConfigMap, metadata)).data, { size: '3' });
} finally {
  await operator.stop();
  await cluster.stop();
}
