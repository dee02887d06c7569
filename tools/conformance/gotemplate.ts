// Compares @sdk/gotemplate with answers recorded from Go's text/template.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { renderTemplate, TemplateError } from '@sdk/gotemplate';

interface Case {
  name: string;
  template: string;
  data: unknown;
  output?: string;
  error?: boolean;
}

function miss({ template, data, output, error }: Case): string | undefined {
  const expected = error ? 'an error' : JSON.stringify(output);
  try {
    const actual = renderTemplate(template, data);
    return !error && actual === output ? undefined : `expected ${expected}, got ${JSON.stringify(actual)}`;
  } catch (thrown) {
    return error && thrown instanceof TemplateError ? undefined : `expected ${expected}, got ${String(thrown)}`;
  }
}

const corpus = process.argv[2];
if (!corpus) throw new Error('Usage: gotemplate.ts CORPUS_FOLDER');
const cases = JSON.parse(readFileSync(join(corpus, 'gotemplate', 'cases.json'), 'utf8')) as Case[];
let failed = 0;
for (const item of cases) {
  const problem = miss(item);
  if (problem === undefined) continue;
  failed++;
  console.error(`${item.name}: ${problem}`);
}
console.log(`gotemplate: ${cases.length - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 || cases.length === 0 ? 1 : 0;
