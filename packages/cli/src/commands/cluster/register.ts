import type { Command } from 'commander';
import type { Runs } from '../../frame/action.js';

export function registerCluster(program: Command, runs: Runs): void {
  program
    .command('cluster')
    .summary('Run a local control plane with a simulated node')
    .description(
      'Run a real etcd, API server and controller manager on loopback, until Ctrl-C or SIGTERM. ' +
        'A simulated node makes Pods ready: no container runs.',
    )
    .requiredOption('--kubeconfig <file>', 'where to write the kubeconfig once the cluster is ready')
    .option('--force', 'replace the file even if it is not from an earlier local cluster')
    .action(runs(async () => (await import('./cluster.js')).runCluster));
}
