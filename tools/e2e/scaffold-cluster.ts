// What a real API server makes of the manifests of the project that scaffold.ts generates.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import path from 'node:path';
import { getCondition, type Manifest } from '@sdk/core';
import { valueAt } from '@sdk/core/internal';
import { parseManifests } from '@sdk/core/internal/input';
import { Deployment } from '@sdk/core/kinds';
import { eventually, type Cluster } from '@sdk/testing';

const namespace = 'shop-system';
const name = 'shop-controller-manager';
const kindOf = (kind: string, version = 'v1') => ({ apiVersion: `shop.example.com/${version}`, kind });
const objectsOf = (text: string): Manifest[] => parseManifests(text).map(({ value }) => value);
const injected = (objects: Manifest[]): string[] =>
  objects
    .filter(({ metadata }) => metadata.annotations?.['cert-manager.io/inject-ca-from'])
    .map(({ metadata }) => metadata.name ?? '')
    .sort();
const INJECTED = [
  'orders.shop.example.com',
  'shop-mutating-webhook-configuration',
  'shop-validating-webhook-configuration',
];

export async function checkDeployment(cluster: Cluster, project: string): Promise<void> {
  const { kubectl, client } = cluster;
  const tree = (folder: string): string => path.join(project, 'config', folder);
  // The namespace warns of a Pod that is not "restricted".
  assert.equal((await kubectl(['apply', '-k', tree('default')])).stderr, '');
  assert.equal((await kubectl(['apply', '--dry-run=server', '-k', tree('network-policy')])).stderr, '');
  const overlay = objectsOf((await kubectl(['kustomize', tree('cert-manager')])).stdout);
  assert.deepEqual(injected(overlay), INJECTED);
  assert.ok(!JSON.stringify(overlay).includes('"secrets"'), 'with cert-manager, the operator may still read Secrets');
  await kubectl(['apply', '--dry-run=server', '-f', '-'], {
    input: overlay.filter(({ apiVersion }) => !apiVersion.startsWith('cert-manager')),
  });

  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const address = `127.0.0.1:${(probe.address() as AddressInfo).port}`;
  await once(probe.close(), 'close');
  // No container runs, so the API server must call a local process in the place of the Service.
  const deployed = objectsOf((await kubectl(['kustomize', tree('default')])).stdout);
  const repointed = JSON.stringify(
    { apiVersion: 'v1', kind: 'List', items: deployed },
    (key, value: { service?: { path: string } }) =>
      key === 'clientConfig' ? { url: `https://${address}${value.service?.path}` } : value,
  );
  await kubectl(['apply', '-f', '-'], { input: repointed });

  const { spec } = await client.get(Deployment, { name, namespace });
  const pod = spec?.template.spec;
  const account = await cluster.createServiceAccount({ name: pod?.serviceAccountName, namespace, rules: [] });
  const audit = account.audit();
  const env = {
    ...Object.fromEntries(pod?.containers[0]?.env?.map((each) => [each.name, each.value]) ?? []),
    KUBECONFIG: account.kubeconfig,
    OPSDK_PROBES_ADDRESS: '127.0.0.1:0',
    OPSDK_METRICS_ADDRESS: '127.0.0.1:0',
    OPSDK_WEBHOOKS_ADDRESS: address,
    OPSDK_WEBHOOKS_URL: `https://${address}`,
  };
  const operator = spawn(process.execPath, ['dist/main.js'], { cwd: project, env });
  const closed = once(operator, 'close');
  let log = '';
  for (const stream of [operator.stdout, operator.stderr])
    stream.on('data', (text: Buffer) => (log += text.toString()));
  try {
    const wait = { timeout: 180_000 };
    await eventually(() => kubectl(['apply', '-k', tree('samples')]), wait);
    for (const kind of [kindOf('Order'), kindOf('Order', 'v2'), kindOf('Warehouse')]) {
      await eventually(async () => {
        const sample = await client.get(kind, `${kind.kind.toLowerCase()}-sample`);
        assert.equal(getCondition(sample, 'Ready')?.status, 'True');
        assert.equal(valueAt(sample, ['status', 'message']), 'Hello, world');
      }, wait);
    }
    const order = await client.get(kindOf('Order'), 'order-sample');
    assert.equal(order.metadata.annotations?.['example.com/owner'], cluster.user);
    await assert.rejects(
      kubectl(['annotate', '--overwrite', 'order', 'order-sample', 'example.com/owner=']),
      /must not be empty/,
    );
    await eventually(() => log.split('\n').some((line) => line.includes('Reconciling') && line.includes(name)), wait);
    assert.deepEqual(
      (await audit.requests()).filter(({ code }) => code === 403),
      [],
    );
  } catch (error) {
    throw new Error(`${(error as Error).message}\nThe operator's log:\n${log}`, { cause: error });
  } finally {
    operator.kill();
    await closed;
  }
  assert.equal(operator.exitCode, 0, log);
}

export async function checkChart(cluster: Cluster, helm: (...args: string[]) => Promise<string>): Promise<void> {
  const render = async (...values: string[]): Promise<Manifest[]> => {
    const flags = values.flatMap((value) => ['--set', value]);
    await helm('lint', '--strict', 'charts/shop', ...flags);
    const objects = objectsOf(await helm('template', 'shop', 'charts/shop', '--namespace', 'default', ...flags));
    const known = objects.filter(
      ({ apiVersion }) => !/^(?:cert-manager\.io|monitoring\.coreos\.com)\//.test(apiVersion),
    );
    await cluster.kubectl(['apply', '--dry-run=server', '--validate=strict', '-f', '-'], { input: known });
    return objects;
  };
  const kinds = (objects: Manifest[]): string[] => objects.map(({ kind }) => kind);
  const usual = await render();
  assert.deepEqual(injected(usual), []);
  assert.ok(kinds(usual).includes('CustomResourceDefinition') && kinds(usual).includes('MutatingWebhookConfiguration'));
  assert.doesNotMatch(JSON.stringify(usual), /shop-system|opsdk-release/);

  const switches = ['certManager', 'prometheus', 'networkPolicy'].map((each) => `${each}.enabled=true`);
  const full = await render(...switches, 'env[0].name=OPSDK_LOG_LEVEL', 'env[0].value=debug', 'nodeSelector.disk=ssd');
  assert.deepEqual(injected(full), INJECTED);
  for (const kind of ['Certificate', 'ServiceMonitor', 'NetworkPolicy']) assert.ok(kinds(full).includes(kind), kind);
  assert.match(JSON.stringify(full), /OPSDK_WEBHOOKS_CERT_DIR.*OPSDK_LOG_LEVEL/);

  const bare = await render('metrics.enabled=false', 'webhook.enabled=false', 'crd.enabled=false');
  assert.doesNotMatch(JSON.stringify(bare), /metrics|"(?:CustomResourceDefinition|\w+WebhookConfiguration)"/i);
}
