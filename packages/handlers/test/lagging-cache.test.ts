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
