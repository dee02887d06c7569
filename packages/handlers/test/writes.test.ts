import { ConfigMap, Secret } from '@sdk/core/kinds';
import { createOperator } from '@sdk/core';
import { expect } from 'vitest';
import { handlers, PermanentError, to } from '../src/index.js';
import { Owner, Strict, Thing } from './kinds.js';
import { it, ownedBy, until } from './world.js';

const names = (count: number) => Array.from({ length: count }, (_, i) => `c${i}`);
const entry = to.owners({ kind: Owner, field: 'status.children.{}' });
const places = (writes: { resource: string; subresource: string }[]) =>
  writes.map(({ resource, subresource }) => [resource, subresource].filter(Boolean).join('/'));

it('joins the results of 200 children into few writes to their owner', async ({
  world,
  cluster,
  client,
  namespace,
}) => {
  const user = await cluster.createServiceAccount({ namespace });
  const audit = user.audit();
  const owner = await world.create(Owner);
  const holds = (some: string[]) =>
    world.status(Owner, { children: Object.fromEntries(some.map((name) => [name, name])) });
  await world.start(
    handlers(Thing).on('create', { id: 'h', to: entry }, ({ name }) => name),
    { client: user.client },
  );
  await Promise.all(names(200).map((name) => world.create(Thing, { metadata: { name, ...ownedBy(owner) } })));
  await holds(names(200));
  expect((await audit.writes({ resource: 'owners' })).length).toBeLessThan(70);

  await Promise.all(
    names(200)
      .slice(100)
      .map((name) => client.delete(Thing, name)),
  );
  await holds(names(100));
  await until(async () => (await client.list(Thing, { namespace })).length === 100);
});

it('spends two writes on a create handler with a result, conditions included', async ({
  world,
  cluster,
  namespace,
}) => {
  const user = await cluster.createServiceAccount({ namespace });
  const audit = user.audit();
  const set = handlers(Strict).on(['create', 'update'], { id: 'size' }, ({ spec }) => spec.size);
  await world.start(set, { client: user.client });
  await world.create(Strict);
  await world.tasks(Strict, {});
  await world.stop();
  expect(places(await audit.writes())).toEqual(['stricts/status', 'stricts']);
});

it('spends one write on a reconcile handler beside its children, and stores no state', async ({
  world,
  cluster,
  namespace,
}) => {
  const user = await cluster.createServiceAccount({ namespace });
  const audit = user.audit();
  let runs = 0;
  const set = handlers(Strict).on('reconcile', { id: 'size', owns: [ConfigMap] }, async ({ name, children }) => {
    await children.apply(ConfigMap, { metadata: { name }, data: { a: 'b' } });
    return ++runs;
  });
  await world.start(set, { client: user.client });
  await world.create(Strict);
  await world.ready({ status: 'True' });
  await world.stop();
  expect(places(await audit.writes())).toEqual(['configmaps', 'stricts/status']);
  expect(Object.keys((await world.get(Strict)).metadata)).not.toContain('annotations');
  expect(runs).toBe(1);
});

it('writes nothing after a restart, with no more than the generated rights', async ({ world, cluster, namespace }) => {
  const reconciled = new Set<string>();
  const sets = [
    handlers(Strict)
      .on(['create', 'resume'], { id: 'host', to: [to.status(), entry] }, ({ name }) => name)
      .on('update', { id: 'update' }, () => undefined)
      .on('update', { id: 'field', field: 'spec.size' }, () => undefined)
      .on('create', { id: 'fails', when: ({ name }) => name === 'c0' }, () => Promise.reject(new PermanentError('no')))
      .on('delete', { id: 'delete' }, () => undefined),
    handlers(Strict).on(
      'reconcile',
      { id: 'size', owns: [ConfigMap], uses: [{ kind: Secret, verbs: ['get'] }] },
      async ({ name, children, spec, client }) => {
        await client.find(Secret, name);
        await children.apply(ConfigMap, { metadata: { name } });
        reconciled.add(name);
        return spec.size;
      },
    ),
  ];
  const { rbac } = await createOperator({ name: 'op', env: {} })
    .use(...sets)
    .manifests({ namespace });
  const user = await cluster.createServiceAccount({ namespace, rules: rbac.flatMap(({ rules }: any) => rules ?? []) });
  const owner = await world.create(Owner);
  await world.start(sets, { client: user.client });
  for (const name of names(3)) await world.create(Strict, { metadata: { name, ...ownedBy(owner) } });
  await world.tasks(Strict, { fails: { outcome: 'failed' } }, 'c0');
  for (const name of ['c1', 'c2']) await world.ready({ status: 'True' }, name);
  await world.stop();

  reconciled.clear();
  const audit = user.audit();
  await world.start(sets, { client: user.client });
  await until(() => reconciled.size === 3);
  await world.stop();
  expect(await audit.writes()).toEqual([]);
  expect(await audit.requests({ resource: 'owners', verb: 'get' })).toEqual([]);
});
