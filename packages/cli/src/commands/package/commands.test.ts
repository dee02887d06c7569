import { join } from 'node:path';
import { createLogger, createOperator, installCrds } from '@sdk/core';
import { packages } from '@sdk/packaged';
import { it } from '@sdk/testing/vitest';
import { expect, onTestFinished } from 'vitest';
import { opsdk, tempFolder } from '../../../test/opsdk.js';

const operator = (name: string, version: string, task: string) => `name: ${name}
operatorVersion: ${version}
tasks: [{ name: work, ${task} }]
plans:
  deploy: { phases: [{ name: main, steps: [{ name: all, tasks: [work] }] }] }
`;

const parent = (folder: string, version: string) => ({
  [`${folder}/operator.yaml`]: operator(
    'shop',
    version,
    'kind: KudoOperator, spec: { package: ../db, parameterFile: db.yaml }',
  ),
  [`${folder}/params.yaml`]: 'parameters: [{ name: SIZE, default: 1.10, description: "How \\e[31mbig" }]',
  [`${folder}/templates/db.yaml`]: 'SIZE: {{ .Params.SIZE }}',
});

const sources = () =>
  tempFolder({
    ...parent('shop', '1.0.0'),
    ...parent('shop2', '2.0.0'),
    'db/operator.yaml': operator('db', '1.0.0', 'kind: Apply, spec: { resources: [a.yaml] }'),
    'db/params.yaml': 'parameters: [{ name: SIZE }]',
    'db/templates/a.yaml': '{{ if eq .Params.SIZE "0" }}{{ fail "too small" }}{{ end }}',
    'broken/operator.yaml': operator('broken', '1.0.0', 'kind: Apply, spec: { resources: [a.yaml] }'),
    'values.yaml': 'SIZE: 2.50',
  });

it('verifies, lists parameters, renders, packs and indexes without a cluster', async () => {
  const root = sources();
  const [shop, repo] = [join(root, 'shop'), join(root, 'repo')];
  const run = (...args: string[]) => opsdk(['package', ...args], { stdin: 'SIZE: 4' });
  expect(await run('verify', shop)).toMatchObject({ code: 0, stderr: '' });
  expect(await run('verify', join(root, 'broken'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('operator.yaml:3:'),
  });
  expect((await run('params', shop)).stdout).toMatch(/SIZE +string +1\.10 +How \\u001b\[31mbig/);

  expect((await run('pack', shop, '-d', repo)).stdout).toBe(`${join(repo, 'shop-1.0.0.tgz')}\n`);
  expect((await run('repo', 'index', repo)).stdout).toContain('lists 1 release');
  const size = async (...args: string[]) =>
    JSON.parse((await run('render', 'shop', '--repo', repo, '-o', 'json', ...args)).stdout)[0].spec.parameters.SIZE;
  const file = join(root, 'values.yaml');
  expect([await size(), await size('-P', file), await size('-p', 'SIZE=3', '-P', file), await size('-P', '-')]).toEqual(
    ['1.10', '2.50', '3', '4'],
  );
  expect(await size('-p', 'SIZE=a=b')).toBe('a=b');
  expect(await run('render', shop, '-p', 'SIZ=1')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Did you mean "SIZE"?'),
  });
  expect((await run('render', shop, '-p', 'SIZE')).code).toBe(2);
});

it('takes a parent and its child through their whole life', async ({ client, namespace, kubeconfig }) => {
  const root = sources();
  const log = createLogger({ level: 'error' });
  const controller = createOperator({ name: 'test', client, namespaces: [namespace], installCrds: true, log });
  onTestFinished(() => controller.stop());
  await controller.use(packages()).start();
  const run = (args: string[], terminal = false) =>
    opsdk(['package', ...args, '--kubeconfig', kubeconfig], { terminal });
  const list = async () => JSON.parse((await run(['list', '-o', 'json'])).stdout);

  expect((await run(['install', join(root, 'shop'), '--dry-run'])).stdout).toContain('(dry run)');
  expect(await list()).toEqual([]);
  const installed = await run(['install', join(root, 'shop'), '--instance', 'it', '--wait']);
  expect(installed).toMatchObject({ code: 0, stderr: expect.stringContaining('it/it-db/deploy/main/all  COMPLETE\n') });
  expect(await list()).toMatchObject([
    { name: 'it', status: 'COMPLETE' },
    { name: 'it-db', parent: 'it', ready: true },
  ]);

  const failed = await run(['update', '--instance', 'it', '-p', 'SIZE=0', '--wait']);
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/error: it: .*child it-db: .*too small/) });
  expect((await run(['plan', 'status', '--instance', 'it'])).stdout).toMatch(
    /\n {12}└── step all +FATAL_ERROR +task work: a.yaml:1/,
  );
  const upgraded = await run(['upgrade', join(root, 'shop2'), '--instance', 'it', '--unset', 'SIZE', '--wait'], true);
  expect(upgraded).toMatchObject({ code: 0, stderr: expect.stringContaining('└── it-db (db-1.0.0)') });
  expect((await run(['plan', 'trigger', '--instance', 'it', '--name', 'deploy', '--wait'])).code).toBe(0);

  expect((await run(['update', '-p', 'SIZE=1'])).code).toBe(2);
  expect((await run(['uninstall', '--instance', 'its'])).stderr).toContain('Did you mean "it"?');
  expect((await run(['update', 'it-db', '-p', 'SIZE=9'])).stderr).toContain('it-db is a child of it');
  expect((await run(['uninstall', 'it-db', '--force', '--wait'])).code).toBe(0);
  expect(await run(['uninstall', '--instance', 'it', '--wait'])).toMatchObject({
    code: 0,
    stdout: 'instance it deleted\n',
  });
});

it('creates the namespace from its manifest, and gives up waiting at the timeout', async ({
  client,
  namespace,
  kubeconfig,
}) => {
  const root = tempFolder({
    'operator.yaml': `namespaceManifest: ns.yaml\n${operator('app', '1.0.0', 'kind: Dummy')}`,
    'templates/ns.yaml': 'apiVersion: v1\nkind: Namespace\nmetadata: { labels: { of: {{ .Name }} } }',
  });
  await installCrds(client, packages().crds!);
  const fresh = `${namespace}-new`;
  const result = await opsdk([
    'package',
    'install',
    root,
    '-n',
    fresh,
    '--create-namespace',
    '--wait',
    '--timeout',
    '200ms',
    '--kubeconfig',
    kubeconfig,
  ]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('timed out after 200ms') });
  expect(result.stderr).toContain('Is `opsdk serve` running?');
  expect((await client.get({ apiVersion: 'v1', kind: 'Namespace' }, fresh)).metadata.labels).toMatchObject({
    of: 'app-instance',
  });
});
