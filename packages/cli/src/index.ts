export type { Streams } from './frame/context.js';
export { runCli, type RunOptions } from './frame/run.js';
