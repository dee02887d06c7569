// npm's `prepare`: it runs after an install in a checkout, before `npm pack`, and for an install from Git.
import fs from 'node:fs';
import path from 'node:path';
import { build, install, ROOT, setUp, stage } from './steps.js';

const command = process.env.npm_command;
// Inside an install, this starts another only if that one left out the compiler.
const needsInstall = command === 'pack' || !fs.existsSync(path.join(ROOT, 'node_modules/typescript'));
// `npx opsdk` in a checkout comes here too. It runs the build itself, and several may run at once.
await setUp(...(needsInstall ? [install] : []), build, ...(command === 'exec' ? [] : [stage]));
