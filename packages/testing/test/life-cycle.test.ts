import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Pod } from '@sdk/core/kinds';
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { eventually, findBinaries, startCluster } from '../src/index.js';
import { crdOf } from './crd.js';

afterEach(() => void vi.unstubAllEnvs());

function scratch(): string {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'opsdk life '));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

/** Live processes, without those that have ended and wait to be collected. */
function processes(): { pid: number; parent: number; command: string }[] {
  return execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat=,args='], { encoding: 'utf8' })
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => state && !state.startsWith('Z'))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(' ') }));
}

it('leaves no process and no folder when its parent is killed', async () => {
  const code = "console.log((await (await import('@sdk/testing')).startCluster()).folder)";
  const args = ['--conditions=@sdk/source', '--import', 'tsx', '--input-type=module', '-e', code];
  const parent = spawn(process.execPath, args, { detached: true, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void parent.kill('SIGKILL'));
  const folder = String(await once(parent.stdout, 'data')).trim();
  const children = processes().filter((one) => one.parent === parent.pid);
  expect(children.filter(({ command }) => /etcd|kube-apiserver/.test(command))).toHaveLength(2);
  expect(fs.statSync(folder).mode & 0o777).toBe(0o700);

  process.kill(-parent.pid!, 'SIGKILL');
  await eventually(() =>
    expect(processes().filter(({ pid }) => children.some((child) => child.pid === pid))).toEqual([]),
  );
  expect(fs.existsSync(folder)).toBe(false);
});

it('survives a lost port, a missing controller manager and a restart, and reports a crash', async () => {
  const { etcd, apiServer } = await findBinaries();
  const assets = scratch();
  fs.symlinkSync(etcd, path.join(assets, 'etcd'));
  const losesOnce = `[ -e tried ] || { : >tried; echo 'bind: address already in use'; exit 1; }; echo $$ >pid; exec '${apiServer}' "$@"`;
  fs.writeFileSync(path.join(assets, 'kube-apiserver'), `#!/bin/sh\n${losesOnce}\n`, { mode: 0o755 });
  vi.stubEnv('KUBEBUILDER_ASSETS', assets);
  vi.stubEnv('PATH', '');
  const said: string[] = [];
  const cluster = await startCluster({ crds: [crdOf('Gadget')], log: (line) => said.push(line) });
  onTestFinished(cluster.stop);
  expect(said).toEqual([expect.stringContaining('no kube-controller-manager')]);
  await expect(cluster.kubectl(['version'])).rejects.toThrow('There is no kubectl');

  const { client } = cluster;
  const namespace = await cluster.createNamespace();
  const gadget = await client.create({ apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { name: 'a' } });
  await cluster.restartApiServer(() => expect(client.create(gadget)).rejects.toThrow(/127\.0\.0\.1/));
  await eventually(async () => expect(await client.get(gadget, 'a')).toEqual(gadget));
  const pod = await client.create(Pod, {
    metadata: { name: 'a', namespace },
    spec: { containers: [{ name: 'a', image: 'a' }] },
  });
  await eventually(async () => (await client.get(Pod, pod)).status?.phase === 'Running');

  process.kill(Number(fs.readFileSync(path.join(cluster.folder, 'pid'), 'utf8')), 'SIGKILL');
  expect((await cluster.crashed).message).toContain('kube-apiserver ended (SIGKILL)');
  await cluster.stop();
  expect(fs.existsSync(cluster.folder)).toBe(false);
});

it('quotes a program that cannot start, and cleans up', async () => {
  const temporary = scratch();
  vi.stubEnv('TMPDIR', temporary);
  await expect(startCluster({ apiServerFlags: ['--no-such-flag'] })).rejects.toThrow('unknown flag: --no-such-flag');
  await expect(startCluster({ signal: AbortSignal.timeout(100) })).rejects.toMatchObject({ name: 'TimeoutError' });
  expect(fs.readdirSync(temporary)).toEqual([]);
});
