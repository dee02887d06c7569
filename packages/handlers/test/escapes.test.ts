import { TemporaryError } from '@sdk/core';
import { expect } from 'vitest';
import { beginDeleting } from '../../core/test/controller/deletion-race.js';
import { handlers } from '../src/index.js';
import { Thing } from './kinds.js';
import { aborted, gate, it, until } from './world.js';

it('runs the delete handlers of an object that went past its finalizer, with the result that was never stored', async ({
  world,
  client,
}) => {
  const endDeleting = await beginDeleting(client, await world.create(Thing, { spec: {} }));
  const calls: unknown[] = [];
  const things = handlers(Thing)
    .on('create', { id: 'bucket' }, async ({ spec }) => {
      calls.push(`create ${spec.size}`);
      if (spec.size > 1) return 'bucket-8';
      await endDeleting();
      await world.create(Thing, { spec: { size: 2 } });
      return 'bucket-7';
    })
    .on('delete', { id: 'empty' }, ({ object }) => void calls.push(`empty ${String(object.status?.bucket)}`))
    .on('delete', { id: 'drop' }, ({ retry }) => {
      calls.push(`drop ${retry}`);
      if (retry === 0) throw new TemporaryError('not yet', { delay: 10 });
    });
  await world.start(things);
  await world.status(Thing, { bucket: 'bucket-8' });
  expect(calls).toEqual(['create 1', 'empty bucket-7', 'drop 0', 'drop 1', 'create 2']);
});

it('runs them only when its daemons have ended', async ({ world, client }) => {
  const endDeleting = await beginDeleting(client, await world.create(Thing, { spec: {} }));
  const calls: string[] = [];
  const mayEnd = gate();
  const things = handlers(Thing, { concurrency: 1 })
    .on('create', { id: 'seen' }, () => true)
    .daemon({ id: 'serve', stopTimeout: '1h' }, async ({ name, signal }) => {
      if (name !== 'a') return;
      calls.push('daemon starts');
      await aborted(signal);
      await mayEnd.opened;
      calls.push('daemon ends');
    })
    .on('delete', { id: 'drop' }, () => void calls.push('delete'));
  await world.start(things);
  await until(() => calls.length === 1);
  await endDeleting();
  // Its pass comes after the first one for the deleted object.
  await world.create(Thing, { metadata: { name: 'b' }, spec: {} });
  await world.status(Thing, { seen: true }, 'b');
  mayEnd.open();
  await until(() => calls.length === 3);
  expect(calls).toEqual(['daemon starts', 'daemon ends', 'delete']);
});
