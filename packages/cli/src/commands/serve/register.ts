import { type Command, Option } from 'commander';
import type { Runs } from '../../frame/action.js';
import { collect, connectionFlags, withFlags } from '../../frame/flags.js';

export function registerServe(program: Command, runs: Runs): void {
  const serve = program
    .command('serve')
    .summary('Run the graph and package controllers')
    .description(
      'Install the CRDs of graphs and packages, and run their controllers until Ctrl-C or SIGTERM. ' +
        "Whoever may write a definition or a package acts with this process's rights.",
    )
    .option('--rules <path>', 'status rules in YAML with CEL: a file or a folder (repeatable)', collect)
    .option('--no-catalog', 'leave out the rules for well-known custom resources')
    .addOption(
      new Option('--readiness <mode>', 'which graphs the status rules apply to').choices(['annotated', 'readers']),
    )
    .option(
      '--allow-kind <kind>',
      'a kind that graphs may create, such as Deployment.apps (repeatable; default: any)',
      collect,
    )
    .option('--watch-namespace <name>', 'a namespace to serve (repeatable; default: all)', collect)
    .option('--leader-elect', 'work only while holding a Lease, so that several replicas can run');
  withFlags(serve, connectionFlags()).action(runs(async () => (await import('./serve.js')).runServe));
}
