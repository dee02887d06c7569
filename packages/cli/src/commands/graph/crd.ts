import type { Context } from '../../frame/context.js';
import type { Format } from '../../frame/flags.js';
import { printData, printObjects } from '../../output/data.js';
import { type GraphFlags, loadGraphs } from './load.js';

export async function runCrd(context: Context, flags: GraphFlags & { output?: Format }): Promise<void> {
  const crds = (await loadGraphs(context, flags)).graphs.map(({ crd }) => crd);
  if (flags.output !== 'json') return printObjects(context, 'yaml', crds);
  return printData(context, 'json', crds.length === 1 ? crds[0] : { apiVersion: 'v1', kind: 'List', items: crds });
}
