import path from 'node:path';
import { checkDocs } from './docs.js';
import { checkLayers } from './layers.js';

const CHECKS = new Map([
  ['docs', checkDocs],
  ['layers', checkLayers],
]);

const [name = '', root = '.'] = process.argv.slice(2);
const problems = CHECKS.get(name)?.(path.resolve(root));
if (problems) {
  console.log(
    [...problems, `${name}: ${problems.length} ${problems.length === 1 ? 'problem' : 'problems'}`].join('\n'),
  );
  process.exitCode = problems.length > 0 ? 1 : 0;
} else {
  console.error(`usage: main.ts ${[...CHECKS.keys()].join('|')} [ROOT]`);
  process.exitCode = 2;
}
