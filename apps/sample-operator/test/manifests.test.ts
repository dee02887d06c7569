import { fileURLToPath } from 'node:url';
import { diffOf, planGenerate } from '@sdk/scaffold';
import { it } from '@sdk/testing/vitest';
import { expect } from 'vitest';

const dir = fileURLToPath(new URL('..', import.meta.url));

it('has the wiring and the manifests that `opsdk generate` would write', async () => {
  expect(diffOf(await planGenerate({ dir, force: true })), 'run `npx opsdk generate` in apps/sample-operator').toBe('');
});

it('has manifests that the server accepts', async ({ kubectl, namespace }) => {
  const { stdout } = await kubectl(['kustomize', `${dir}config/default`]);
  const input = stdout.replaceAll('sample-operator-system', namespace);
  const applied = await kubectl(['apply', '--dry-run=server', '-o', 'name', '-f', '-'], { input });
  expect(applied.stdout).toContain('deployment.apps/sample-operator-controller-manager');
});
