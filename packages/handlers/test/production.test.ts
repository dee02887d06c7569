import { randomBytes } from 'node:crypto';
import { createServer, type AddressInfo } from 'node:net';
import { createLogger, createOperator } from '@sdk/core';
import { ConfigMap, MutatingWebhookConfiguration, ValidatingWebhookConfiguration } from '@sdk/core/kinds';
import { eventually } from '@sdk/testing';
import { it } from '@sdk/testing/vitest';
import { expect } from 'vitest';
import { handlers, PermanentError, TemporaryError } from '../src/index.js';

const quiet = () => ({ name: `op-${randomBytes(4).toString('hex')}`, env: {}, log: createLogger({ level: 'silent' }) });

async function freeAddress() {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return `127.0.0.1:${port}`;
}

it('validates and mutates the objects that pass the filters', async ({ client, namespace }) => {
  const set = handlers(ConfigMap)
    .mutate({ id: 'stamp', annotations: { stamp: true }, when: ({ object }) => !object.data?.stamp }, ({ patch }) =>
      patch({ data: { stamp: 'yes' } }),
    )
    .validate({ id: 'locked', labels: { locked: 'yes' } }, ({ object, old, reject }) => {
      if (old && old.data?.a !== object.data?.a) reject('data.a', 'is locked');
    });
  const address = await freeAddress();
  const webhooks = { address, url: `https://${address}`, install: true };
  const operator = createOperator({ ...quiet(), client, namespaces: [namespace], webhooks }).use(set);
  await operator.start();
  try {
    const tried = async (object: object) =>
      (await client.create(ConfigMap, { metadata: { name: 'x' }, ...object }, { dryRun: true })).data;
    const metadata = { name: 'x', annotations: { stamp: '' } };
    await eventually(async () => expect(await tried({ metadata })).toEqual({ stamp: 'yes' }));
    expect(await tried({ metadata, data: { stamp: 'mine' } })).toEqual({ stamp: 'mine' });
    expect(await tried({})).toBeUndefined();

    await client.create(ConfigMap, { metadata: { name: 'locked', labels: { locked: 'yes' } }, data: { a: '1' } });
    await client.create(ConfigMap, { metadata: { name: 'free' }, data: { a: '1' } });
    const escape = { metadata: { labels: null }, data: { a: '2' } };
    await eventually(() =>
      expect(client.patch(ConfigMap, 'locked', escape, { dryRun: true })).rejects.toThrow('data.a: is locked'),
    );
    expect((await client.patch(ConfigMap, 'free', escape)).data).toEqual({ a: '2' });
  } finally {
    await operator.stop();
    await client.delete(MutatingWebhookConfiguration, `${operator.name}-mutating-webhook-configuration`);
    await client.delete(ValidatingWebhookConfiguration, `${operator.name}-validating-webhook-configuration`);
  }
});

it('leaves label filters and the scope to the API server, and needs no rights on the kind', async () => {
  const set = handlers(ConfigMap, { scope: { labelSelector: 'team=a', namespaces: ['a'] } });
  set.validate({ id: 'v', labels: { on: true, off: false, tier: 'gold', other: () => true } }, () => undefined);
  const webhooks = { address: 9443, certDir: '/certs' };
  const manifests = await createOperator(quiet()).use(set).manifests({ namespace: 'system', webhooks });
  expect((manifests.webhooks[0] as any).webhooks[0]).toMatchObject({
    namespaceSelector: { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: ['a'] }] },
    objectSelector: {
      matchExpressions: [
        { key: 'team', operator: 'In', values: ['a'] },
        { key: 'on', operator: 'Exists' },
        { key: 'off', operator: 'DoesNotExist' },
        { key: 'tier', operator: 'In', values: ['gold'] },
      ],
    },
  });
  expect(manifests.rbac.map(({ kind }) => kind)).toEqual(['ServiceAccount']);
});

it('refuses a webhook with a misspelt option or a taken id', () => {
  const set = handlers(ConfigMap).validate({ id: 'a' }, () => undefined);
  expect(() => set.validate({ id: 'b', operation: ['CREATE'] } as any, () => undefined)).toThrow(
    'Did you mean "operations"?',
  );
  expect(() => set.validate({ id: 'a' }, () => undefined)).toThrow('two validating webhooks with the id "a"');
});

it("counts each handler's attempts by cause and result", async ({ client, namespace }) => {
  const set = handlers(ConfigMap)
    .on('create', { id: 'flaky', backoff: 1 }, ({ retry }) => {
      if (retry === 0) throw new TemporaryError('not yet', { delay: 1 });
      if (retry === 1) throw new Error('oops');
    })
    .on('create', { id: 'hopeless' }, () => Promise.reject(new PermanentError('no')))
    .daemon(
      { id: 'stay' },
      ({ signal }) => new Promise<void>((resolve) => signal.addEventListener('abort', () => resolve())),
    );
  const operator = createOperator({
    ...quiet(),
    client,
    namespaces: [namespace],
    metrics: { address: '127.0.0.1:0' },
  }).use(set);
  await operator.start();
  try {
    await client.create(ConfigMap, { metadata: { name: 'a' } });
    const of = (handler: string, cause = 'create') => `controller="configmap",handler="${handler}",cause="${cause}"`;
    await eventually(async () =>
      expect((await (await fetch(`${operator.urls.metrics}/metrics`)).text()).split('\n')).toEqual(
        expect.arrayContaining([
          ...['waiting', 'error', 'success'].map(
            (result) => `opsdk_handler_attempts_total{${of('flaky')},result="${result}"} 1`,
          ),
          `opsdk_handler_attempts_total{${of('hopeless')},result="failed"} 1`,
          `opsdk_handler_duration_seconds_count{${of('flaky')}} 3`,
          `opsdk_handler_active{${of('flaky')}} 0`,
          `opsdk_handler_active{${of('stay', 'daemon')}} 1`,
        ]),
      ),
    );
  } finally {
    await operator.stop();
  }
});
