import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { eventually, startCluster } from '@sdk/testing';
import { expect, it, onTestFinished } from 'vitest';

const script = fileURLToPath(new URL('../src/demo.ts', import.meta.url));

function demo(...args) {
  // If the demo ever used KUBECONFIG unasked, it would fail on this one.
  const env = { ...process.env, KUBECONFIG: '/no/such/kubeconfig' };
  const child = spawn(process.execPath, ['--conditions=@sdk/source', '--import', 'tsx', script, ...args], { env });
  const run = { child, stdout: '', stderr: '', code: once(child, 'close').then(([code]) => code) };
  child.stdout.on('data', (text) => (run.stdout += text));
  child.stderr.on('data', (text) => (run.stderr += text));
  onTestFinished(() => void child.kill('SIGKILL'));
  return run;
}

it('runs on a cluster of its own until Ctrl-C, and leaves nothing behind', async () => {
  const run = demo();
  await eventually(() => expect(run.stdout + run.stderr).toContain('Press Ctrl-C'), { timeout: 110_000 });
  expect(run.stdout).toMatch(/Shop\/demo +Current/);
  const [, kubeconfig] = /export KUBECONFIG=(.*)/.exec(run.stdout);
  expect(existsSync(kubeconfig)).toBe(true);

  run.child.kill('SIGINT');
  expect(await run.code).toBe(0);
  expect(existsSync(kubeconfig)).toBe(false);
});

it('with --once, exits 1 with the reason if the example fails, and 0 once it is ready', async () => {
  const cluster = await startCluster({ audit: false });
  onTestFinished(cluster.stop);
  await cluster.client.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'opsdk-sample' } });
  await cluster.simulate({ namespace: 'opsdk-sample', name: 'demo-migrate' }, 'fail');
  const failing = demo('--once', '--kubeconfig', cluster.kubeconfig);
  expect(await failing.code).toBe(1);
  expect(failing.stderr).toMatch(/Shop.*demo.*migrat/s);

  await cluster.simulate({ namespace: 'opsdk-sample', name: 'demo-migrate' }, 'complete');
  await cluster.kubectl(['-n', 'opsdk-sample', 'delete', 'job', '-l', 'kro.run/node-id=migration']);
  const passing = demo('--once', '--kubeconfig', cluster.kubeconfig);
  expect(await passing.code, passing.stderr).toBe(0);
  expect(passing.stdout).toContain('The example is ready.');
});

it('says what is wrong with a call or a kubeconfig, without a stack trace', async () => {
  const [flag, file] = [demo('--onse'), demo('--once', '--kubeconfig', '/no/such/file')];
  expect(await flag.code).toBe(2);
  expect(flag.stderr).toContain('--onse');
  expect(await file.code).toBe(1);
  expect(file.stderr).toBe('Cannot read the kubeconfig /no/such/file: it does not exist.\n');
});
