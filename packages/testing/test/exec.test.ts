import { ForbiddenError, NotFoundError, type Client } from '@sdk/core';
import { Pod } from '@sdk/core/kinds';
import { expect } from 'vitest';
import { eventually } from '../src/index.js';
import { it } from '../src/vitest/index.js';

async function runningPod(client: Client, annotations = {}) {
  await client.create(Pod, {
    metadata: { name: 'box', annotations },
    spec: { containers: [{ name: 'main', image: 'box' }] },
  });
  await eventually(async () => (await client.get(Pod, 'box')).status?.phase === 'Running');
}

it('gives the output and the exit code of a command', async ({ client, cluster, namespace }) => {
  await cluster.simulate({ namespace }, 'ready', {
    files: { '/a b&c': 'é', '/none': null, '/big': { size: 300_000 } },
  });
  await runningPod(client, { 'opsdk.dev/simulate-files': '{"/raw": {"base64": "/wAB"}}' });
  const cat = (...paths: string[]) => client.exec('box', { command: ['cat', ...paths] });

  expect(await cat('/a b&c', '/raw')).toEqual({
    exitCode: 0,
    stdout: Buffer.of(0xc3, 0xa9, 255, 0, 1),
    stderr: Buffer.of(),
  });
  expect((await cat('/big')).stdout).toHaveLength(300_000);
  expect(String((await cat('/etc/hostname')).stdout)).toContain('Simulated content of /etc/hostname');
  const missing = await cat('/none');
  expect([missing.exitCode, String(missing.stderr)]).toEqual([1, expect.stringContaining('No such file')]);
  expect((await client.exec('box', { command: ['sh'] })).exitCode).toBe(127);

  const stdin = 'line\n'.repeat(20_000);
  expect(String((await client.exec('box', { command: ['cat'], stdin })).stdout)).toBe(stdin);
  await expect(client.exec('box', { command: ['cat', '/big'], maxOutput: 1000 })).rejects.toThrow(RangeError);
});

it('answers kubectl too', async ({ client, kubectl }) => {
  await runningPod(client);
  expect((await kubectl(['exec', 'box', '--', 'echo', 'hello'])).stdout).toBe('hello\n');
});

it('reports what keeps a command from running', async ({ client, cluster, namespace }) => {
  const options = { command: ['true'] };
  await expect(client.exec('box', options)).rejects.toThrow(NotFoundError);
  await runningPod(client);
  await expect(client.exec('box', { ...options, container: 'other' })).rejects.toThrow('other is not valid');
  await expect(client.exec('box', { ...options, signal: AbortSignal.abort(new Error('stop')) })).rejects.toThrow(
    'stop',
  );
  const stranger = await cluster.createUser({ namespace, rules: [] });
  await expect(stranger.client.exec('box', options)).rejects.toThrow(ForbiddenError);
});
