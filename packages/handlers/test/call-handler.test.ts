import { NotFoundError } from '@sdk/core';
import { ConfigMap, Deployment, Namespace } from '@sdk/core/kinds';
import { expect, it } from 'vitest';
import { callHandler, handlers, PermanentError, to } from '../src/index.js';
import { Thing } from './kinds.js';

it('gives the result and all writes', async () => {
  const owners = to.owners({ field: 'status.children.{}' });
  const set = handlers(Thing).on(
    'reconcile',
    { id: 'h', owns: [ConfigMap], to: [to.statusRoot(), owners] },
    async (context) => {
      const { name, spec, children, patch, event, requeueAfter, setCondition, sub } = context;
      await children.apply(ConfigMap, { metadata: { name }, data: { size: String(spec.size) } });
      await sub({ id: 'step' }, () => 1);
      patch({ metadata: { labels: { a: 'b' } }, status: { size: 0 } });
      setCondition({ type: 'Up', status: true, reason: 'Started' });
      event({ reason: 'Made', message: name });
      requeueAfter('5m');
      return { size: spec.size };
    },
  );
  expect(await callHandler(set, 'h', { object: { metadata: { name: 'a.b' } } })).toMatchObject({
    result: { size: 1 },
    error: undefined,
    patch: {
      metadata: { labels: { a: 'b' } },
      status: { size: 1, 'h/step': 1, conditions: [{ type: 'Up', status: 'True' }] },
    },
    children: [{ kind: 'ConfigMap', metadata: { name: 'a.b', namespace: 'default' }, data: { size: '1' } }],
    deliveries: [{ target: owners, path: ['status', 'children', 'a.b'], value: { size: 1 } }],
    events: [{ reason: 'Made', message: 'a.b' }],
    requeueAfter: 300_000,
  });
});

it('runs an update if given the old object', async () => {
  const set = handlers(Thing).on(['create', 'update'], { id: 'h', field: 'spec.size' }, ({ cause, old, diff }) => ({
    cause,
    old,
    diff,
  }));
  const { result } = await callHandler(set, 'h', { object: { spec: { size: 2 } }, old: { spec: { size: 1 } } });
  expect(result).toEqual({ cause: 'update', old: 1, diff: [{ op: 'change', path: [], old: 1, new: 2 }] });
});

it('shows existing children, and no patch where nothing changes', async () => {
  const set = handlers(Thing).on(
    'reconcile',
    { id: 'ready', owns: [Deployment] },
    async ({ children }) => (await children.apply(Deployment, { metadata: { name: 'web' } })).status?.readyReplicas,
  );
  const children = [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' }, status: { readyReplicas: 2 } },
  ];
  expect(await callHandler(set, 'ready', { object: { status: { ready: 2 } }, children })).toMatchObject({
    result: 2,
    patch: undefined,
  });
});

it('returns what was thrown, and says what a call lacks', async () => {
  const set = handlers(Thing)
    .on('create', { id: 'root', to: to.statusRoot() }, () => 'text' as never)
    .timer({ id: 'reads', interval: '1m' }, ({ client }) => client.list(ConfigMap));
  expect((await callHandler(set, 'root', { object: {} })).error).toBeInstanceOf(PermanentError);
  expect(String((await callHandler(set, 'reads', { object: {} })).error)).toContain('uses "client"');
  await expect(callHandler(set, 'roots', { object: {} })).rejects.toThrow('Did you mean "root"?');
  await expect(callHandler(set, 'root', { object: {}, cause: 'delete' })).rejects.toThrow('runs for create');
  await expect(callHandler(set, 'root', { spec: {} } as never)).rejects.toThrow('no option "spec"');
});

const settings = (namespace: string | undefined, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'settings', ...(namespace && { namespace }), labels },
  data: { from: namespace ?? 'home' },
});

it('tells children of one name in different namespaces apart', async () => {
  const set = handlers(Thing).on('reconcile', { id: 'h', owns: [ConfigMap], to: [] }, async ({ children }) => ({
    count: (await children.list(ConfigMap)).length,
    home: (await children.get(ConfigMap, 'settings'))?.data?.from,
    a: (await children.get(ConfigMap, { name: 'settings', namespace: 'a' }))?.data?.from,
    c: await children.get(ConfigMap, { name: 'settings', namespace: 'c' }),
  }));
  const children = [settings(undefined), settings('a'), settings('b')];
  expect((await callHandler(set, 'h', { object: {}, children })).result).toEqual({ count: 3, home: 'home', a: 'a' });
});

it('serves the given objects through the cache and the client', async () => {
  const objects = [
    settings(undefined),
    settings('a', { team: 'x' }),
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'a' } },
  ];
  let seen: unknown;
  const set = handlers(Thing).on('reconcile', { id: 'h' }, async ({ cache, client }) => {
    const view = cache.watch(ConfigMap);
    await view.whenSynced();
    seen = {
      cached: view.get({ name: 'settings', namespace: 'shop' })?.data?.from,
      withoutNamespace: view.get({ name: 'settings' }),
      selected: view.list({ labelSelector: 'team=x' }).map(({ data }) => data?.from),
      scoped: cache.watch(ConfigMap, { namespaces: ['shop'] }).list().length,
      indexed: view.index(({ data }) => data?.from)('a').length,
      namespace: (await client.get(Namespace, 'a')).metadata,
      read: (await client.get(ConfigMap, 'settings')).data?.from,
      listed: [(await client.list(ConfigMap)).length, (await client.list(ConfigMap, { namespace: 'a' })).length],
      absent: await client.get(ConfigMap, 'other').catch((error: unknown) => error instanceof NotFoundError),
    };
    await client.delete(ConfigMap, 'settings');
  });
  const { error } = await callHandler(set, 'h', { object: { metadata: { namespace: 'shop' } }, objects });
  expect(seen).toEqual({
    cached: 'home',
    selected: ['a'],
    scoped: 1,
    indexed: 1,
    namespace: { name: 'a' },
    read: 'home',
    listed: [2, 1],
    absent: true,
  });
  expect(String(error)).toContain('uses "client", for delete');
  await expect(callHandler(set, 'h', { object: {}, objects: [{ metadata: {} } as never] })).rejects.toThrow(
    'objects[0] needs',
  );
});
