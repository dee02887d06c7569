import { TemporaryError } from '@sdk/core';
import { expect } from 'vitest';
import { handlers, to } from '../src/index.js';
import { Owner, Thing } from './kinds.js';
import { it, ownedBy } from './world.js';

it('takes back an entry that its cache of the owner has never shown', async ({ world, proxy }) => {
  const owner = await world.create(Owner);
  proxy.inject({ type: 'stall' }, { match: { verb: 'watch', resource: 'owners' } });
  proxy.inject({ type: 'lose-reply' }, { match: { verb: 'patch', resource: 'owners' }, times: 1 });
  const things = handlers(Thing).on('reconcile', { id: 'size', to: to.owners({ kind: Owner }) }, () => 1);
  await world.start(things, { client: proxy.client });
  await world.create(Thing, { metadata: ownedBy(owner), spec: {} });
  await world.status(Owner, { size: { a: 1 } });
  await world.remove(Thing);
  expect((await world.get(Owner)).status).toEqual({ size: {} });
});

it('runs the delete handlers of an object that went past its finalizer, with the result that was never stored', async ({
  world,
  client,
  proxy,
}) => {
  const calls: unknown[] = [];
  const things = handlers(Thing)
    .on('create', { id: 'bucket' }, async ({ spec }) => {
      calls.push(`create ${spec.size}`);
      if (spec.size > 1) return 'bucket-8';
      // The operator sees what it would after a DELETE that had begun before the finalizer was added.
      const stall = proxy.stallWatches();
      await world.patch(Thing, { metadata: { finalizers: null } });
      await client.delete(Thing, 'a');
      await world.create(Thing, { spec: { size: 2 } });
      proxy.endWatches('expire');
      stall.remove();
      return 'bucket-7';
    })
    .on('delete', { id: 'empty' }, ({ object }) => void calls.push(`empty ${object.status?.bucket}`))
    .on('delete', { id: 'drop' }, ({ retry }) => {
      calls.push(`drop ${retry}`);
      if (retry === 0) throw new TemporaryError('not yet', { delay: 10 });
    });
  await world.start(things, { client: proxy.client });
  await world.create(Thing, { spec: {} });
  await world.status(Thing, { bucket: 'bucket-8' });
  expect(calls).toEqual(['create 1', 'empty bucket-7', 'drop 0', 'drop 1', 'create 2']);
});
