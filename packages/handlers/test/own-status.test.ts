import { ConfigMap, Deployment, Secret } from '@sdk/core/kinds';
import { expect } from 'vitest';
import { handlers, PermanentError, to } from '../src/index.js';
import { foreignCrd, Strict, Thing } from './kinds.js';
import { it, until } from './world.js';

const root = to.statusRoot();

it('delivers to the id, to a path and to the root, and to several at once', async ({ world }) => {
  await world.start(
    handlers(Thing)
      .on('create', { id: 'by.id/literal' }, () => ({ a: 1 }))
      .on('create', { id: 'path', to: to.status('a.b') }, () => 'deep')
      .on('create', { id: 'root', to: root }, () => ({ host: 'db' }))
      .on('create', { id: 'many', to: [to.status(), to.status(['x.y'])] }, () => [1])
      .on('create', { id: 'none', to: [] }, () => 'discarded'),
  );
  await world.create(Thing);
  await world.status(Thing, { 'by.id/literal': { a: 1 }, a: { b: 'deep' }, host: 'db', many: [1], 'x.y': [1] });
});

it('stores falsy results, merges maps, keeps on undefined and deletes on null', async ({ world }) => {
  const results = {
    no: [false, undefined],
    zero: [0, undefined],
    empty: ['', undefined],
    gone: ['here', null],
    never: [undefined, null],
    map: [
      { kept: 1, dropped: 1, list: [1, 2] },
      { dropped: null, list: [3] },
    ],
  };
  const set = handlers(Thing).on('update', { id: 'root', to: root }, () => null);
  for (const [id, values] of Object.entries(results))
    set.on(['create', 'update'], { id }, ({ spec }) => values[spec.size - 1]);
  await world.start(set);
  await world.create(Thing);
  await world.status(Thing, {
    no: false,
    zero: 0,
    empty: '',
    gone: 'here',
    map: { kept: 1, dropped: 1, list: [1, 2] },
  });
  await world.patch(Thing, { spec: { size: 2 } });
  await world.status(Thing, { no: false, zero: 0, empty: '', map: { kept: 1, list: [3] } });
});

it('fails for good on a result that the root or JSON cannot take', async ({ world }) => {
  const results = { text: 'db', number: 0, list: [1], map: { a: new Map() }, nan: { a: NaN } };
  const set = handlers(Thing).on('create', { id: 'fine' }, () => true);
  for (const [id, result] of Object.entries(results)) set.on('create', { id, to: root }, () => result as never);
  await world.start(set);
  await world.create(Thing);
  const failed = { outcome: 'failed', attempts: 1 };
  await world.tasks(Thing, Object.fromEntries(Object.keys(results).map((id) => [id, failed])));
  await world.status(Thing, { fine: true });
  await world.warning('InvalidResult', 'Handler "list" returned an array');
  await world.warning('InvalidResult', '"a" is a Map');
  expect(world.logged("use to.status('field')")).toHaveLength(3);
});

it('refuses a result that holds a Secret', async ({ world }) => {
  await world.start(
    handlers(Thing).on('create', { id: 'login', owns: [Secret] }, ({ children, name }) =>
      children.apply(Secret, { metadata: { name }, stringData: { password: 'hunter22' } }),
    ),
  );
  await world.create(Thing);
  await world.tasks(Thing, { login: { reason: 'InvalidResult' } });
  expect(JSON.stringify(await world.get(Thing))).not.toContain(btoa('hunter22'));
});

it('lets a result win over a patch, shows both to later handlers, and stores a patch despite an error', async ({
  world,
}) => {
  await world.start(
    handlers(Thing)
      .on('create', { id: 'first', to: root }, ({ patch }) => {
        patch({ status: { both: 'patch', patched: true }, metadata: { labels: { 'example.com/a': 'b' } } });
        return { both: 'result' };
      })
      .on('create', { id: 'second' }, ({ patch, status }) => {
        patch((thing) => ({ ...thing, spec: { ...thing.spec, note: String(status?.both) } }));
        throw new PermanentError('no');
      }),
  );
  await world.create(Thing);
  await world.tasks(Thing, { second: { outcome: 'failed' } });
  expect(await world.get(Thing)).toMatchObject({
    metadata: { labels: { 'example.com/a': 'b' } },
    spec: { note: 'result' },
    status: { both: 'result', patched: true },
  });
});

it('reports a patch that is assigned to, or whose function returns nothing', async ({ world }) => {
  await world.start(
    handlers(Thing)
      .on('create', { id: 'assigns', retries: 1 }, ({ patch }) => void ((patch as any).status = { a: 1 }))
      .on('create', { id: 'forgets' }, ({ patch }) => patch((() => undefined) as never))
      .on('create', { id: 'fine' }, () => true),
  );
  await world.create(Thing);
  await world.tasks(Thing, {
    assigns: { outcome: 'failed' },
    forgets: { message: expect.stringContaining('must return') },
  });
  await world.status(Thing, { fine: true });
});

it('names the path that the server pruned', async ({ world }) => {
  await world.start(handlers(Strict).on('create', { id: 'a', to: root }, () => ({ size: 1, hots: 'db' }) as never));
  await world.create(Strict);
  await world.warning('StatusPruned', 'status.hots');
  expect(world.logged('status.hots')).toHaveLength(1);
  expect((await world.get(Strict)).status.size).toBe(1);
});

it('warns once of two handlers that write one root key', async ({ world }) => {
  await world.start(
    handlers(Thing)
      .on('create', { id: 'one', to: root }, () => ({ phase: 1, own: 1 }))
      .on('create', { id: 'two', to: root }, () => ({ phase: 2 })),
  );
  for (const name of ['a', 'b']) {
    await world.create(Thing, { metadata: { name } });
    await world.status(Thing, { phase: 2, own: 1 }, name);
  }
  expect(world.logged('both write')).toEqual([expect.stringContaining('"one" and "two" both write status.phase')]);
});

it('writes again after a failed write, without running the handler again', async ({ world, proxy }) => {
  let runs = 0;
  const faults = ['status', ''].map((subresource) =>
    proxy.inject(
      { type: 'status', code: 500 },
      { match: { verb: 'patch', resource: 'things', subresource }, times: 2 },
    ),
  );
  await world.start(
    handlers(Thing).on('create', { id: 'runs' }, () => ++runs),
    { client: proxy.client },
  );
  await world.create(Thing);
  await world.tasks(Thing, {});
  await world.status(Thing, { runs: 1 });
  expect([runs, ...faults.map(({ hits }) => hits)]).toEqual([1, 2, 2]);
});

it('stores a refused result as a failure, spares its neighbour, and tries again with a new spec', async ({ world }) => {
  const set = handlers(Strict)
    .on('create', { id: 'size' }, ({ spec }) => (spec.size === 1 ? ('big' as never) : spec.size))
    .on('create', { id: 'host' }, () => 'db');
  await world.start(set);
  await world.create(Strict);
  await world.tasks(Strict, { size: { outcome: 'failed', reason: 'ResultRefused' } });
  await world.ready({ status: 'False', reason: 'ResultRefused' });
  await world.stop();
  await world.start(set);
  await world.patch(Strict, { spec: { size: 2 } });
  await world.ready({ status: 'True' });
  expect((await world.get(Strict)).status).toMatchObject({ size: 2, host: 'db' });
});

it.for([
  ['WithStatus', { status: {} }],
  ['WithoutStatus', {}],
] as const)("works on another project's CRD: %s", async ([name, subresources], { world, cluster }) => {
  await cluster.installCrds(foreignCrd(name, subresources));
  const kind = { apiVersion: 'foreign.example.com/v1', kind: name };
  const causes: string[] = [];
  await world.start(
    handlers(kind).on(['create', 'update', 'delete'], { id: 'copy', to: root }, ({ spec, cause }) => {
      causes.push(cause);
      return spec as object;
    }),
  );
  await world.create(kind, { spec: { size: 1 } });
  await world.status(kind, { size: 1 });
  await world.patch(kind, { spec: { size: 2 } });
  await world.status(kind, { size: 2 });
  await world.remove(kind);
  expect(causes).toEqual(['create', 'update', 'delete']);
});

it('works on a built-in kind without a status, and says that a result is lost there', async ({ world }) => {
  const seen: unknown[] = [];
  await world.start(
    handlers(ConfigMap).on(['create', 'update', 'delete'], { id: 'h', labels: { on: true } }, ({ cause, object }) => {
      seen.push([cause, object.data?.a]);
      return 'lost' as never;
    }),
  );
  await world.create(ConfigMap, { metadata: { labels: { on: '' } }, data: { a: '1' } });
  await world.tasks(ConfigMap, {});
  await world.warning('StatusPruned', 'dropped status');
  await world.patch(ConfigMap, { data: { a: '2' } });
  await until(() => seen.length === 2);
  await world.remove(ConfigMap);
  expect(seen).toEqual([
    ['create', '1'],
    ['update', '2'],
    ['delete', '2'],
  ]);
});

it('does not take the state that a Deployment copies to its ReplicaSet for its own', async ({
  world,
  client,
  namespace,
}) => {
  const ReplicaSet = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };
  const labels = { app: 'a' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'a', image: 'a' }] } };
  await world.start(handlers(Deployment, { name: 'workload' }).on('create', { id: 'h' }, () => undefined));
  await world.create(Deployment, { spec: { replicas: 0, selector: { matchLabels: labels }, template } });
  await until(async () =>
    expect((await client.list(ReplicaSet, { namespace }))[0]?.metadata.annotations).toHaveProperty([
      'op.opsdk.dev/workload-state',
    ]),
  );
  await world.stop();
  let created = false;
  await world.start(handlers(ReplicaSet, { name: 'workload' }).on('create', { id: 'h' }, () => void (created = true)));
  await until(() => created);
});
