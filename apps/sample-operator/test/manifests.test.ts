import { fileURLToPath } from 'node:url';
import { diffOf, planGenerate } from '@sdk/scaffold';
import { expect, it } from 'vitest';

const dir = fileURLToPath(new URL('..', import.meta.url));

it('has the wiring and the manifests that `opsdk generate` would write', async () => {
  expect(diffOf(await planGenerate({ dir, force: true })), 'run `npx opsdk generate` in apps/sample-operator').toBe('');
});
