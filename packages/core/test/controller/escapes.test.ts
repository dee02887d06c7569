import { eventually, type Cluster } from '@sdk/testing';
import { expect } from 'vitest';
import { toCrd, validator, type Client, type Kind } from '../../src/index.js';
import { ConfigMap, Namespace, ValidatingWebhookConfiguration } from '../../src/kinds/index.js';
import { atEnd, testOperator, webhookPlace, widgetKind } from '../production/operators.js';
import { Gadget, gate, it, unique } from './world.js';

const nothing = () => undefined;

/** Begins a DELETE, and holds it in a webhook: the server has looked for finalizers by then. Gives a way to let it end. */
async function beginDeleting(client: Client, name: string) {
  const [arrived, released] = [gate(), gate()];
  let called = false;
  const webhooks = { ...(await webhookPlace()), install: true };
  const operator = testOperator({ client, namespaces: [client.namespace], webhooks });
  atEnd(() => client.delete(ValidatingWebhookConfiguration, `${operator.name}-validating-webhook-configuration`));
  const hold = validator({
    id: 'hold',
    for: Gadget,
    operations: ['DELETE'],
    timeout: '30s',
    validate: ({ dryRun }) => (dryRun ? void (called = true) : (arrived.open(), released)),
  });
  await operator.use(hold).start();
  await eventually(async () => (await client.delete(Gadget, name, { dryRun: true })) && called);
  const deleted = client.delete(Gadget, name);
  await arrived;
  return () => (released.open(), deleted);
}

/** Deletes an object unknown to the operator, as a DELETE that ignores finalizers would look after a relist. */
async function removeUnseen(
  proxy: Awaited<ReturnType<Cluster['createProxy']>>,
  client: Client,
  kind: Kind,
  then = nothing as () => unknown,
) {
  const stall = proxy.stallWatches();
  await client.patch(kind, 'a', { metadata: { finalizers: null } });
  await client.delete(kind, 'a');
  await then();
  proxy.endWatches('expire');
  stall.remove();
}

it('finalizes an object whose DELETE began before its finalizer, with the status that came too late', async ({
  world,
  client,
}) => {
  await world.create('a');
  const endDeleting = await beginDeleting(client, 'a');
  const finalized: unknown[] = [];
  const { quiet, logs } = await world.start({
    filter: ({ type }) => type === 'added',
    async reconcile({ patchStatus }) {
      await endDeleting();
      patchStatus({ notes: ['bucket-7'] });
    },
    finalize({ object }) {
      finalized.push([object.status?.notes, Boolean(object.metadata.deletionTimestamp)]);
      if (finalized.length === 1) throw new Error('the bucket is not empty');
    },
  });
  await eventually(() => finalized.length === 2);
  await quiet();
  expect(finalized).toEqual([1, 2].map(() => [['bucket-7'], true]));
  expect(logs.filter((line) => line.includes('without waiting for its finalizer'))).toHaveLength(1);
  expect(await client.find(Gadget, 'a')).toBeUndefined();
});

it('deletes the children elsewhere of such an object', async ({ world, client, cluster, proxy }) => {
  const child = { name: 'copy', namespace: unique('away') };
  await cluster.client.create(Namespace, { metadata: { name: child.namespace } });
  await world.create('a');
  const endDeleting = await beginDeleting(client, 'a');
  await world.start({
    client: proxy.client,
    owns: [ConfigMap],
    reconcile: ({ children }) => children.apply(ConfigMap, { metadata: child }),
  });
  await world.ready('a');
  expect(await client.find(ConfigMap, child)).toBeDefined();
  await endDeleting();
  await world.gone(ConfigMap, child);
});

it('finalizes one that a relist finds gone before it reconciles the namesake', async ({ world, client, proxy }) => {
  const steps: string[] = [];
  await world.start({
    client: proxy.client,
    concurrency: 4,
    reconcile: ({ spec }) => steps.push(`reconcile ${spec.size}`),
    finalize({ spec, requeueAfter }) {
      if (steps.push(`finalize ${spec.size}`) === 2) requeueAfter(10);
    },
  });
  await world.create('a');
  await world.ready('a');
  proxy.inject(
    { type: 'status', code: 500 },
    { match: (request) => request.verb === 'list' && Boolean(request.query.get('fieldSelector')), times: 1 },
  );
  await removeUnseen(proxy, client, Gadget, () => world.create('a', { size: 2 }));
  await world.ready('a');
  expect(steps).toEqual(['reconcile 1', 'finalize 1', 'finalize 1', 'reconcile 2']);
});

it('leaves alone an object whose finalizer an earlier process added', async ({ world, client, proxy }) => {
  const finalized: string[] = [];
  await world.create('a', {}, { finalizers: ['op.opsdk.dev/gadget'] });
  await world.start({ client: proxy.client, reconcile: nothing, finalize: ({ name }) => finalized.push(name) });
  await world.ready('a');
  await removeUnseen(proxy, client, Gadget, () => world.create('a', { size: 2 }));
  await world.ready('a');
  expect(finalized).toEqual([]);
});

it('leaves alone an object whose finalizer was seen to be removed by force', async ({ world, client }) => {
  const finalized: string[] = [];
  const stuck = gate();
  const { passes, runtime } = await world.start({
    reconcile: ({ spec }) => spec.size === 1 && stuck,
    finalize: ({ name }) => finalized.push(name),
  });
  await world.create('a');
  await eventually(() => passes.length === 1);
  await client.patch(Gadget, 'a', { metadata: { finalizers: null } });
  await client.delete(Gadget, 'a');
  const { metadata } = await world.create('a', { size: 2 });
  await eventually(() => runtime.cache.watch(Gadget).get(metadata)?.metadata.uid === metadata.uid);
  stuck.open();
  await world.ready('a');
  expect(finalized).toEqual([]);
});

it('leaves alone an object that has only left the scope', async ({ world, client, proxy }) => {
  const finalized: string[] = [];
  const labels = { shard: 'one' };
  await world.start({
    client: proxy.client,
    scope: { labelSelector: labels },
    reconcile: nothing,
    finalize: ({ name }) => finalized.push(name),
  });
  await world.create('a', {}, { labels });
  await world.ready('a');
  await client.patch(Gadget, 'a', { metadata: { labels: { shard: 'two' } } });
  await world.create('b', {}, { labels });
  await world.ready('b');
  expect(finalized).toEqual([]);
});

it('leaves alone an object whose version is no longer served', async ({ world, client, cluster }) => {
  const Widget = widgetKind();
  const crd = toCrd(Widget);
  await cluster.installCrds(crd);
  const finalized: string[] = [];
  const serve = (value: boolean) =>
    client.patch(crd, crd.metadata.name, [{ op: 'replace', path: '/spec/versions/0/served', value }]);
  const { passes, runtime } = await world.start({
    for: Widget,
    reconcile: nothing,
    finalize: ({ name }) => finalized.push(name),
  });
  const { metadata } = await client.create(Widget, { metadata: { name: 'a' }, spec: { size: 1 } });
  await eventually(async () => (await client.get(Widget, 'a')).status?.observedGeneration === 1);
  await serve(false);
  await eventually(() => !runtime.cache.watch(Widget).get(metadata));
  await serve(true);
  await eventually(() => passes.length === 2);
  expect(finalized).toEqual([]);
});
