// `npm run check:api` compares the API reports and the CLI reference with the code. `npm run api` rewrites them.
import path from 'node:path';
import { loadProgram } from './api-commands.js';
import { checkApi } from './api-report.js';

const root = path.resolve(import.meta.dirname, '../..');
const problems = await checkApi(root, await loadProgram(), { update: process.argv.includes('--update') });
console.log([...problems, `api: ${problems.length} ${problems.length === 1 ? 'problem' : 'problems'}`].join('\n'));
process.exitCode = problems.length > 0 ? 1 : 0;
