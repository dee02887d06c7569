import { runProcess } from './frame/process.js';

await runProcess(process.argv.slice(2));
