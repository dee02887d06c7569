import { ConfigMap } from '@sdk/core/kinds';
import { it } from '@sdk/testing/vitest';
import { expect } from 'vitest';
import { indexRepository, Instance, OperatorVersion, packPackage } from '../src/index.js';
import { apply, configMap, serial, tempFolder, writePackage } from './fixture.js';
import { install, installed, installOurCrds, serve } from './running.js';

it('installs a package again after a repository got a newer dependency, and keeps the first pin', async ({
  client,
}) => {
  await serve(client);
  const destination = tempFolder();
  const publish = async (operatorVersion: string) => {
    const templates = { 'a.yaml': configMap('{{ .Name }}', '{{ .OperatorVersion }}') };
    await packPackage(writePackage({ name: 'db', operatorVersion, tasks: { a: apply('a.yaml') }, templates }), {
      destination,
    });
    await indexRepository(destination);
  };
  const parent = (operatorVersion?: string) =>
    writePackage({ tasks: { db: { kind: 'KudoOperator', package: 'db', operatorVersion } } });
  const repositories = [destination];
  await publish('1.0.0');
  await installed(client, parent(), { repositories });
  await publish('2.0.0');

  const { warnings } = await install(client, parent(), { repositories, instance: 'second', dryRun: true });
  expect(warnings.map(({ message }) => message)).toEqual([
    'app-1.0.0 is in use, so the stored one is kept, with db-1.0.0',
  ]);
  await installed(client, parent(), { repositories, instance: 'second' });
  expect((await client.get(ConfigMap, 'second-db')).data).toEqual({ value: '1.0.0' });
  await expect(install(client, parent('2.0.0'), { repositories, instance: 'third' })).rejects.toThrow(
    'Raise operatorVersion',
  );
});

it('takes a release that KUDO stored in its own spelling for the same one', async ({ client }) => {
  await installOurCrds(client);
  const stored = await client.create(OperatorVersion, {
    metadata: { name: 'app-1.0.0' },
    spec: {
      operator: { name: 'app', kind: 'Operator' },
      version: '1.0.0',
      templates: { 'a.yaml': configMap('a') },
      tasks: [{ name: 'a', kind: 'Apply', spec: { resources: ['a.yaml'] } }],
      plans: { deploy: serial(['a']) },
      parameters: [
        { name: 'SIZE', default: '1e+06', required: true, immutable: false, type: 'string' },
        { name: 'HOSTS', default: '[]\n', required: true, immutable: false, type: 'array' },
      ],
    },
  });
  await client.create(Instance, { metadata: { name: 'old' }, spec: { operatorVersion: { name: 'app-1.0.0' } } });
  const source = (size: number, text = configMap('a')) =>
    writePackage({
      tasks: { a: apply('a.yaml') },
      templates: { 'a.yaml': text },
      parameters: [
        { name: 'SIZE', default: size },
        { name: 'HOSTS', type: 'array' },
      ],
    });

  await expect(install(client, source(5))).rejects.toThrow('Raise operatorVersion');
  await expect(install(client, source(1_000_000, configMap('b')))).rejects.toThrow('Raise operatorVersion');
  await install(client, source(1_000_000));
  expect(await client.get(OperatorVersion, 'app-1.0.0')).toEqual(stored);
});
