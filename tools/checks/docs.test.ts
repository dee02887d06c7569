import { expect, it } from 'vitest';
import { tree } from '../test/tree.js';
import { checkDocs } from './docs.js';

const check = (files: Record<string, string>) =>
  checkDocs(
    tree({ 'tsconfig.base.json': { compilerOptions: { module: 'nodenext', lib: ['es5'], types: [] } }, ...files }),
  );

it('compiles each block alone, and names the line of the page', () => {
  const good = '```ts\nconst a = 1;\n```\n';
  expect(
    check({
      'README.md': `${good}${good}\`\`\`sh\nnot code\n\`\`\`\n`,
      'packages/core/README.md': `${good}1. Then:\n   \`\`\`ts\n   const b = 2;\n   a + b;\n   \`\`\`\n`,
    }),
  ).toEqual(["packages/core/README.md:7 Cannot find name 'a'."]);
});

it('follows relative links to files and headings', () => {
  expect(
    check({
      'README.md': '[a](docs/a.md#the-x-flag) [web](https://example.com/x) `[code](gone.md)`\n[b](docs/b.md)',
      'docs/a.md': '## The `x` flag\n[up](../README.md) [self](#the-x-flag)\n\n[ref]: #other',
    }),
  ).toEqual(['README.md:2 docs/b.md: no such file', 'docs/a.md:4 #other: no such heading']);
});
