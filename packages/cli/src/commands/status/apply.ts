import type { Client } from '@sdk/core';
import { formatProblem, keyOf, printable } from '@sdk/core/internal';
import { apply, ApplyError, destroy, type ApplyEvent, type DestroyOptions, type ObjectResult } from '@sdk/status';
import type { Context } from '../../frame/context.js';
import type { ConnectionFlags, FileFlags, Format } from '../../frame/flags.js';
import { printData } from '../../output/data.js';
import { liveTable, type LiveTable } from '../../output/live-table.js';
import { isTerminal, type Cell } from '../../output/table.js';
import { readersFrom, someObjectsIn, withClient, type ReaderFlags } from './inputs.js';
import { oneLine, rowKey, statusCell } from './rows.js';
import type { PatienceFlags } from './wait.js';

interface DestroyFlags extends ConnectionFlags, ReaderFlags, PatienceFlags {
  inventory: string;
  inventoryId?: string;
  adopt: 'none' | 'unowned' | 'all';
  cascade?: keyof typeof policies;
  wait?: boolean;
  dryRun?: boolean;
  clientDryRun?: boolean;
  output?: Format;
}

interface ApplyFlags extends DestroyFlags, FileFlags {
  prune?: boolean;
  forceConflicts?: boolean;
  fieldManager: string;
  skipInvalid?: boolean;
}

const policies = { background: 'Background', foreground: 'Foreground', orphan: 'Orphan' } as const;

export async function runApply(context: Context, flags: ApplyFlags): Promise<void> {
  const { prune, forceConflicts, fieldManager, skipInvalid, wait = false } = flags;
  const objects = await someObjectsIn(context, flags);
  await report(context, flags, (client, options) =>
    apply(client, objects, { ...options, wait, prune, forceConflicts, fieldManager, skipInvalid }),
  );
}

export async function runDestroy(context: Context, flags: DestroyFlags): Promise<void> {
  await report(context, flags, async (client, options) => {
    const results = await destroy(client, { ...options, wait: flags.wait });
    if (results.length === 0) {
      context.note(
        printable(`Nothing to delete: the inventory ${client.namespace}/${flags.inventory} is absent or empty.`),
      );
    }
    return results;
  });
}

/** Shows the progress on stderr and the results on stdout, also when some objects did not succeed. */
async function report(
  context: Context,
  flags: DestroyFlags,
  work: (client: Client, options: DestroyOptions) => Promise<ObjectResult[]>,
): Promise<void> {
  const { timeout, failFast, suspended, adopt, dryRun, cascade } = flags;
  const table = liveTable(context.stderr, ['KIND', 'NAME', 'ACTION', 'STATUS', 'MESSAGE']);
  const options: DestroyOptions = {
    inventory: { name: flags.inventory, id: flags.inventoryId },
    readers: await readersFrom(flags),
    propagationPolicy: cascade && policies[cascade],
    signal: context.signal,
    onEvent: progress(table),
    timeout,
    failFast,
    suspended,
    adopt,
    dryRun: flags.clientDryRun ? 'client' : dryRun,
  };
  try {
    const warn = (line: string): void => table.note(line);
    await printResults(
      context,
      flags,
      await withClient(flags, warn, (client) => work(client, options)).finally(() => table.close()),
    );
  } catch (error) {
    if (error instanceof ApplyError) await printResults(context, flags, error.results);
    throw error;
  }
}

function progress(table: LiveTable): (event: ApplyEvent) => void {
  const rows = new Map<string, { action: Cell; status: Cell; deleted?: boolean }>();
  return (event) => {
    if (event.type === 'plan' || event.type === 'step') return;
    if (event.type === 'invalid') return event.problems.forEach((problem) => table.note(formatProblem(problem)));
    const key = rowKey(event.object);
    const row = rows.get(key) ?? { action: '', status: '' };
    rows.set(key, row);
    if (event.type === 'status') {
      // The watch may not have seen the deletion yet.
      if (row.deleted && !['Terminating', 'NotFound', 'Unknown'].includes(event.verdict.status)) return;
      row.status = statusCell(event.verdict);
    } else if (event.type === 'wait') {
      if (event.outcome !== 'timedOut') return;
      row.status = { text: 'timed out', color: 'red' };
    } else {
      row.action = {
        text: event.outcome,
        color: event.outcome === 'failed' ? 'red' : event.outcome === 'skipped' ? 'yellow' : undefined,
      };
      row.status = '';
      row.deleted = event.outcome === 'deleted';
    }
    const { message } = event.type === 'status' ? event.verdict : event;
    table.set(key, [event.object.kind, keyOf(event.object), row.action, row.status, oneLine(message)]);
  };
}

async function printResults(
  context: Context,
  { output, dryRun }: DestroyFlags,
  results: readonly ObjectResult[],
): Promise<void> {
  if (output) {
    const data = results.map(({ apiVersion, kind, namespace = '', ...rest }) => ({
      apiVersion,
      kind,
      namespace,
      ...rest,
    }));
    return printData(context, output, data);
  }
  const suffix = dryRun ? ' (dry run)' : '';
  // On a terminal, the table above already has a row for each object.
  if (!isTerminal(context.stdout) || !isTerminal(context.stderr)) {
    context.stdout.write(
      results.map((result) => `${printable(`${result.kind} ${keyOf(result)} ${result.outcome}`)}${suffix}\n`).join(''),
    );
    return;
  }
  const counts = new Map<string, number>();
  for (const { outcome } of results) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  if (counts.size > 0) context.print([...counts].map(([outcome, count]) => `${count} ${outcome}`).join(', ') + suffix);
}
