import path from 'node:path';
import { runCommand } from './command.js';
import { build, findControlPlane, install, ROOT, setUp } from './steps.js';

await setUp(install, build, findControlPlane);

// The root project's own `test` is this script.
const args = ['run-many', '--target=test', '--exclude=opsdk', '--output-style=stream', ...process.argv.slice(2)];
process.exitCode = await runCommand(path.join(ROOT, 'node_modules/.bin/nx'), args, { cwd: ROOT });
