import fs from 'node:fs';
import path from 'node:path';
import { expect, it } from 'vitest';
import { opsdk, tempFolder } from '../../../test/opsdk.js';

const ORDER = '--group shop --version v1 --kind Order';

function project() {
  const cwd = tempFolder();
  return { cwd, run: (line: string, stdin?: string) => opsdk(line.split(' '), { cwd, stdin }) };
}

it("takes kubebuilder's flags, and shows what they recorded", async () => {
  const { run } = project();
  for (const line of [
    'init --domain example.com --project-name shop',
    `create api ${ORDER} --resource --controller=false --namespaced=false`,
    `create api ${ORDER} --resource=false --controller`,
    `create webhook ${ORDER} --programmatic-validation`,
    'create api --group apps --version v1 --kind Deployment --no-resource',
    'edit --multigroup=true',
  ]) {
    expect(await run(`${line} --make=false`)).toMatchObject({ code: 0 });
  }
  const shown = JSON.parse((await run('project show -o json')).stdout);
  expect(shown).toMatchObject({ version: '3', domain: 'example.com', multigroup: true });
  expect(shown.resources).toMatchObject([
    {
      qualifiedGroup: 'shop.example.com',
      version: 'v1',
      kind: 'Order',
      controller: true,
      webhooks: { validation: true },
    },
    { qualifiedGroup: 'apps', kind: 'Deployment', core: true },
  ]);
  expect(shown.resources[0].api).toEqual({ crdVersion: 'v1' });
  expect((await run('project show')).stdout).toMatch(/^apps +v1 +Deployment +built-in +deployment +-$/m);
});

it('prints a diff for --dry-run and --check, and changes nothing', async () => {
  const { cwd, run } = project();
  await run('init --make=false');
  const dry = await run(`create api ${ORDER} --dry-run --make=false`);
  expect(dry.stdout).toContain('--- /dev/null\n+++ b/src/api/v1/order.ts\n');
  expect(await run('generate --check')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('config/rbac/operator.yaml'),
  });
  expect(['src/api', 'config/rbac'].filter((name) => fs.existsSync(path.join(cwd, name)))).toEqual([]);
  await run('generate');
  expect(await run('generate --check')).toMatchObject({ code: 0, stdout: '' });
});

it('leaves the current folder alone when it regenerates another', async () => {
  const { cwd, run } = project();
  fs.mkdirSync(path.join(cwd, 'other'));
  fs.writeFileSync(path.join(cwd, 'other/PROJECT'), 'version: "3"\ndomain: example.com\n');
  fs.writeFileSync(path.join(cwd, 'notes.txt'), 'mine');
  expect(await run('regenerate --input-dir other --force --make=false')).toMatchObject({ code: 0 });
  expect(fs.readdirSync(cwd).sort()).toEqual(['notes.txt', 'other']);
  expect(fs.existsSync(path.join(cwd, 'other/src/operator.ts'))).toBe(true);
});

it('prints an imported CRD outside a project', async () => {
  const crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: a.io
  scope: Cluster
  names: {kind: A, plural: as}
  versions: [{name: v1, schema: {openAPIV3Schema: {type: object}}}]`;
  expect((await project().run('import crd -f -', crd)).stdout).toContain('export const A = defineResource({');
});

it.each([
  [`create api ${ORDER}`, 1, 'Start a project with opsdk init'],
  [`create api ${ORDER} --resource=maybe`, 2, 'Expected true or false'],
  ['create api --group shop', 2, '--version'],
  [`create webhook ${ORDER}`, 2, 'choose --defaulting'],
  ['init --plugins go/v4', 1, 'opsdk has only helm'],
  ['init --plugins hlem', 1, 'Did you mean "helm"?'],
])('answers %s with %i', async (line, code, message) => {
  expect(await project().run(line)).toMatchObject({ code, stderr: expect.stringContaining(message) });
});
