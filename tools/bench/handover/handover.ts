import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigMap } from '@sdk/core/kinds';
import { onFreshCluster, until } from '../harness/cluster.js';
import { fromRoot } from '../harness/measured.js';
import { median, printTable } from '../harness/report.js';

const RETRY_PERIOD = 2000;

interface Replica {
  kill(signal: NodeJS.Signals): void;
  says(text: string): Promise<void>;
}

function replica(kubeconfig: string): Replica {
  const child = spawn(process.execPath, [fromRoot('tools/bench/handover/replica.js')], {
    env: { ...process.env, KUBECONFIG: kubeconfig },
  });
  const end = (): boolean => child.kill('SIGKILL');
  process.once('exit', end);
  child.once('exit', () => process.off('exit', end));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk: Buffer) => (output += chunk.toString()));
  const said = (text: string): boolean => {
    if (child.exitCode !== null) throw new Error(`A replica ended:\n${output}`);
    return output.includes(text);
  };
  return { kill: (signal) => void child.kill(signal), says: (text) => until(text, () => said(text), 1) };
}

/** The time from a signal to the leader until the standby's first pass. */
export async function handover(rounds: number): Promise<void> {
  const rows = await onFreshCluster({ audit: false }, async ({ client, kubeconfig }) => {
    await client.create(ConfigMap, { metadata: { name: 'work', namespace: 'default' } });
    let leader = replica(kubeconfig);
    await leader.says('Reconciled');
    const results: (string | number)[][] = [];
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      const seconds: number[] = [];
      for (let round = 1; round <= rounds; round++) {
        const standby = replica(kubeconfig);
        await standby.says('is running');
        // The signal may come at any point between two renewals.
        await sleep(RETRY_PERIOD * (1 + Math.random()));
        const began = performance.now();
        leader.kill(signal);
        await standby.says('Reconciled');
        seconds.push((performance.now() - began) / 1000);
        console.error(`round ${round}, ${signal}: ${seconds.at(-1)?.toFixed(3)} s`);
        leader = standby;
      }
      results.push([signal, median(seconds), Math.max(...seconds)]);
    }
    leader.kill('SIGKILL');
    return results;
  });
  printTable('Handover', [['Signal', 'Median, s', 'Slowest, s'], ...rows]);
}
