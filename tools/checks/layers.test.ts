import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { expect, it } from 'vitest';
import { tree } from '../test/tree.js';
import { checkLayers } from './layers.js';

const workspace = (files: Record<string, string>) =>
  tree({
    'packages/core/package.json': { exports: { '.': 'x' }, dependencies: { yaml: '2' } },
    'packages/status/package.json': { exports: { '.': 'x' }, dependencies: { '@sdk/core': '1' } },
    'packages/core/src/index.ts': '',
    ...files,
  });

it('passes imports along the arrows, anything in a test, and imports inside strings', () => {
  const root = workspace({
    'packages/status/src/a.ts': "import '@sdk/core'; import 'node:fs'; export const code = `import '@sdk/graph';`;",
    'packages/core/src/a.test.ts': "import '@sdk/testing';",
  });
  expect(checkLayers(root)).toEqual([]);
});

it.each([
  ['core', "import type { X } from '@sdk/status';", 'core may not import status'],
  ['core', "await import('@sdk/status');", 'core may not import status'],
  ['core', "type T = import('@sdk/status').T;", 'core may not import status'],
  ['unlisted', "import '@sdk/core';", 'unlisted may not import core'],
  ['status', "export * from '@sdk/core/src/index.js';", 'is not in the exports'],
  ['status', "import '../../core/src/index.js';", 'leaves packages/status/src'],
  ['status', "import './a.test.js';", 'is not a source file'],
  ['status', "import 'yaml';", 'is not declared'],
])('refuses in %s: %s', (name, code, fault) => {
  const problems = checkLayers(workspace({ [`packages/${name}/src/a.ts`]: `\n${code}` }));
  expect(problems).toEqual([expect.stringMatching(`^packages/${name}/src/a.ts:2 .*${fault}`)]);
});

it('names the files of a cycle, and exits with 1', () => {
  const root = workspace({
    'packages/core/src/a.ts': "import './deep/b.js';",
    'packages/core/src/deep/b.ts': "import type { A } from '../a.js';",
  });
  const main = path.join(import.meta.dirname, 'main.ts');
  const { status, stdout } = spawnSync(process.execPath, ['--import', 'tsx', main, 'layers', root], {
    encoding: 'utf8',
  });
  expect(stdout).toContain('packages/core/src/a.ts -> packages/core/src/deep/b.ts -> packages/core/src/a.ts');
  expect(status).toBe(1);
});
