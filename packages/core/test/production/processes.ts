import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { eventually } from '@sdk/testing';
import { expect, onTestFinished } from 'vitest';

/** Runs replica.ts as a process, which is killed after the test. */
export function replica(kubeconfig: string, namespace: string, env: Record<string, string>) {
  const script = fileURLToPath(new URL('replica.ts', import.meta.url));
  const child = spawn(process.execPath, ['--conditions=@sdk/source', '--import', 'tsx', script], {
    env: { ...process.env, KUBECONFIG: kubeconfig, OPSDK_NAMESPACES: namespace, OPSDK_LEADER_ELECTION: 'true', ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  return {
    child,
    exited: once(child, 'close'),
    output: () => output,
    says: (text: string) => eventually(() => expect(output).toContain(text), { interval: 20 }),
  };
}
