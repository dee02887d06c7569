import type { Manifest } from '@sdk/core';
import { objectsFrom, readStatus, type ObjectStatus, type Readers } from '@sdk/status';
import type { Context } from '../../frame/context.js';
import type { ConnectionFlags, FileFlags, Format } from '../../frame/flags.js';
import { printData } from '../../output/data.js';
import { printTable } from '../../output/table.js';
import { objectsIn, readersFrom, withClient, type ReaderFlags } from './inputs.js';
import { statusData, statusHeader, statusRow } from './rows.js';

interface StatusFlags extends FileFlags, ConnectionFlags, ReaderFlags {
  offline?: boolean;
  output?: Format;
}

export async function runStatus(context: Context, flags: StatusFlags): Promise<void> {
  const { signal } = context;
  const readers = await readersFrom(flags);
  const objects = await objectsIn(context, flags);
  const statuses = flags.offline
    ? await judge(objects, readers, signal)
    : await withClient(flags, context.note, (client) => readStatus(client, objects, { readers, signal }));
  if (flags.output) await printData(context, flags.output, statuses.map(statusData));
  else if (statuses.length === 0) context.note('No objects found.');
  else printTable(context.stdout, statusHeader, statuses.map(statusRow));
}

async function judge(manifests: readonly Manifest[], readers: Readers, signal: AbortSignal): Promise<ObjectStatus[]> {
  const objects = objectsFrom(manifests);
  const statuses: ObjectStatus[] = [];
  for (const object of manifests) {
    const { apiVersion, kind, metadata } = object;
    const verdict = await readers.read(object, { objects, signal });
    statuses.push({ apiVersion, kind, namespace: metadata.namespace ?? '', name: metadata.name ?? '', ...verdict });
  }
  return statuses;
}
