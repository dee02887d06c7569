import { createClient, createLogger, createOperator, type Extension } from '@sdk/core';
import { graphs, type GraphsOptions } from '@sdk/graph';
import { packages } from '@sdk/packaged';
import type { Context } from '../../frame/context.js';
import { UsageError } from '../../frame/exit.js';
import type { ConnectionFlags } from '../../frame/flags.js';
import { type ReaderFlags, readersFrom } from '../status/inputs.js';

interface ServeFlags extends ConnectionFlags, ReaderFlags, Pick<GraphsOptions, 'readiness'> {
  allowKind?: string[];
  watchNamespace?: string[];
  leaderElect?: boolean;
}

export async function runServe(context: Context, flags: ServeFlags): Promise<void> {
  const { signal } = context;
  const readers = await readersFrom(flags);
  const extensions = [
    graphsFrom({ readers, readiness: flags.readiness, allowedKinds: flags.allowKind }),
    packages({ readers }),
  ];
  const log = createLogger({ level: context.verbose ? 'debug' : 'info', destination: context.stderr });
  const client = await createClient({
    kubeconfig: flags.kubeconfig,
    context: flags.context,
    namespace: flags.namespace,
  });
  const operator = createOperator({
    name: 'opsdk',
    client,
    log,
    installCrds: true,
    namespaces: flags.watchNamespace,
    leaderElection: flags.leaderElect,
  }).use(...extensions);
  if (signal.aborted) return;
  signal.addEventListener('abort', () => void operator.stop());
  try {
    await operator.start();
    // A leader that has lost its Lease must exit, to be restarted as a standby.
    const lost = await operator.stopped;
    if (lost) throw lost;
  } finally {
    client.close();
  }
}

function graphsFrom(options: GraphsOptions): Extension {
  try {
    return graphs(options);
  } catch (cause) {
    throw new UsageError((cause as Error).message.replace(/^graphs:/, '--allow-kind:'), { cause });
  }
}
