import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { library } from '../src/functions/library.js';

it('lists every function in the manual', () => {
  const page = readFileSync(new URL('../../../docs/templates.md', import.meta.url), 'utf8');
  expect([...library.keys()].filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
