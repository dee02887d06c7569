import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { eventually } from '../src/index.js';
import { it } from '../src/vitest/index.js';
import { crdOf } from './crd.js';

const ConfigMap = { apiVersion: 'v1', kind: 'ConfigMap' };

it("points the client and kubectl at the test's own namespace", async ({ client, kubectl, namespace }) => {
  await kubectl(['apply', '-f', '-'], { input: [{ ...ConfigMap, metadata: { name: 'a' } }] });
  expect((await client.get(ConfigMap, 'a')).metadata.namespace).toBe(namespace);
  await expect(kubectl(['get', 'configmap', 'b'])).rejects.toThrow(/exited with 1: .*"b" not found/);
  expect(await kubectl(['get', 'configmap', 'b'], { allowFailure: true })).toMatchObject({ code: 1, stdout: '' });
});

it('serves a CRD as soon as it is installed', async ({ cluster, client }) => {
  await cluster.installCrds(crdOf('Gadget'));
  const created = await client.create({ apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { name: 'a' } });
  expect(created.metadata.generation).toBe(1);
  await expect(cluster.installCrds({ kind: 'Gadget' })).rejects.toThrow('Pass toCrd(Resource)');
});

it('gives a user exactly the rights asked for, and counts their requests', async ({ cluster, namespace }) => {
  const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create', 'watch'] }];
  const user = await cluster.createUser({ name: `zoë "${namespace}"`, namespace, rules });
  const kind = await user.client.resolve(ConfigMap);
  const log = user.audit();
  await user.client.create(kind, { metadata: { name: 'a' } });
  await cluster.client.get(kind, { name: 'a', namespace });
  await expect(user.client.delete(kind, 'a')).rejects.toThrow(/forbidden/i);
  const watch = user.client.watch(kind, { namespace });
  await watch.next();
  expect(await log.requests()).toMatchObject([
    { user: user.user, verb: 'create', resource: 'configmaps', subresource: '', name: 'a', namespace, code: 201 },
    { verb: 'delete', name: 'a', code: 403 },
    { verb: 'watch', code: 200 },
  ]);
  expect(await log.writes()).toHaveLength(2);
  expect(await log.requests({ code: 403 })).toHaveLength(1);
  log.clear();
  await watch.return();
  expect(await log.requests()).toEqual([]);
});

it('misses none of many requests made at once', async ({ cluster, namespace }) => {
  const { client, audit } = await cluster.createUser({ namespace });
  const log = audit({ resource: 'configmaps' });
  await Promise.all(Array.from({ length: 50 }, (_, i) => client.create(ConfigMap, { metadata: { name: `n${i}` } })));
  expect(await log.writes()).toHaveLength(50);
});

it("rotates a ServiceAccount's token file and revokes the old token", async ({ cluster, namespace }) => {
  const account = await cluster.createServiceAccount({ name: 'operator', namespace, rules: [] });
  const whoami = ['auth', 'whoami', '-o', 'jsonpath={.status.userInfo.username}'];
  const old = account.token();
  expect((await account.kubectl(whoami)).stdout).toBe(`system:serviceaccount:${namespace}:operator`);
  await account.rotateToken();
  expect(readFileSync(account.tokenFile, 'utf8')).toBe(account.token());
  expect((await account.kubectl(whoami)).stdout).toBe(account.user);
  await expect(cluster.kubectl([...whoami, '--token', old])).rejects.toThrow(/Unauthorized/);
});

it('lets the API server call a webhook on loopback', async ({ cluster, client, namespace }) => {
  const { cert, key, ca } = cluster.servingCertificate();
  const server = https.createServer({ cert, key }, (request, response) => {
    void json(request).then((review: any) => {
      const answer = { uid: review.request.uid, allowed: false, status: { message: 'not today' } };
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response: answer }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  await client.create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: namespace },
    webhooks: [
      {
        name: 'refuse.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] }],
        clientConfig: { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, caBundle: btoa(ca) },
      },
    ],
  });
  await eventually(() =>
    expect(client.create(ConfigMap, { metadata: { name: 'a' } }, { dryRun: true })).rejects.toThrow('not today'),
  );
});
