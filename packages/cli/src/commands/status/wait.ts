import { WaitError, waitFor, type ObjectStatus } from '@sdk/status';
import type { Context } from '../../frame/context.js';
import type { ConnectionFlags, FileFlags, Format } from '../../frame/flags.js';
import { printData } from '../../output/data.js';
import { liveTable } from '../../output/live-table.js';
import { readersFrom, someObjectsIn, withClient, type ReaderFlags } from './inputs.js';
import { rowKey, statusData, statusHeader, statusRow } from './rows.js';

export interface PatienceFlags {
  timeout: number;
  failFast?: boolean;
  suspended?: 'wait' | 'accept' | 'fail';
}

interface WaitFlags extends FileFlags, ConnectionFlags, ReaderFlags, PatienceFlags {
  for: 'current' | 'deleted';
  output?: Format;
}

export async function runWait(context: Context, flags: WaitFlags): Promise<void> {
  const { timeout, failFast, suspended, output } = flags;
  const readers = await readersFrom(flags);
  const objects = await someObjectsIn(context, flags);
  const table = liveTable(context.stderr, statusHeader);
  const onStatus = (status: ObjectStatus): void => table.set(rowKey(status), statusRow(status));
  const options = { for: flags.for, readers, timeout, failFast, suspended, onStatus, signal: context.signal };
  try {
    const warn = (line: string): void => table.note(line);
    const statuses = await withClient(flags, warn, (client) => waitFor(client, objects, options)).finally(() =>
      table.close(),
    );
    if (output) await printData(context, output, statuses.map(statusData));
    else context.print(`${statuses.length} ${statuses.length === 1 ? 'object is' : 'objects are'} ${flags.for}`);
  } catch (error) {
    if (output && error instanceof WaitError) await printData(context, output, error.statuses.map(statusData));
    throw error;
  }
}
