// Loaded into a measured process. On each message it collects garbage and answers with what is still alive.
import { readdirSync } from 'node:fs';

process.on('message', () => {
  globalThis.gc?.();
  const handles = process.getActiveResourcesInfo().length + readdirSync('/proc/self/fd').length;
  process.send?.({ heapBytes: process.memoryUsage().heapUsed, handles });
});
