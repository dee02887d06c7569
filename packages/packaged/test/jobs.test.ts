import { Job } from '@sdk/core/kinds';
import { eventually } from '@sdk/testing';
import { it } from '@sdk/testing/vitest';
import { expect } from 'vitest';
import { apply, deployment, job, writePackage } from './fixture.js';
import { install, serve, settle } from './running.js';

it('does not run a Job again that ended and was deleted while its step went on', async ({
  client,
  cluster,
  namespace,
}) => {
  await cluster.simulate({ namespace, name: 'web' }, 'hang');
  await serve(client);
  const templates = { 'job.yaml': job('migrate'), 'web.yaml': deployment('web') };
  const started = await install(client, writePackage({ tasks: { all: apply('job.yaml', 'web.yaml') }, templates }));
  await eventually(async () => (await client.find(Job, 'migrate'))?.status?.completionTime !== undefined);
  // As `ttlSecondsAfterFinished` does.
  await client.delete(Job, 'migrate', { propagationPolicy: 'Foreground' });
  await eventually(async () => !(await client.find(Job, 'migrate')), { timeout: 100_000 });

  await cluster.simulate({ namespace, name: 'web' }, 'ready');
  await settle(client, started);
  expect(await client.find(Job, 'migrate')).toBeUndefined();
});
