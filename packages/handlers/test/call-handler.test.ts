import { ConfigMap, Deployment } from '@sdk/core/kinds';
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
