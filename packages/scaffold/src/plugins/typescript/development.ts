import { pascal } from '../../code/text.js';
import type { PluginFile, ScaffoldContext } from '../plugin.js';

export const FIXTURES_MODULE = 'test/fixtures.ts';
export const WIRING_MODULE = 'src/extensions.gen.ts';

/** The function that makes the project's operator: `createShopOperator`. */
export function factoryName(name: string): string {
  return `create${pascal(name).replace(/Operator$/, '') || 'Project'}Operator`;
}

/** What tests and `npm run dev` are made of. */
export function developmentFiles({ name }: ScaffoldContext): PluginFile[] {
  const factory = factoryName(name);
  return [
    { path: 'vitest.config.ts', content: VITEST_CONFIG },
    { path: 'scripts/local.ts', content: LOCAL },
    { path: 'scripts/dev.ts', content: dev(factory) },
    { path: FIXTURES_MODULE, content: fixtures(factory) },
    { path: 'test/operator.test.ts', content: OPERATOR_TEST },
  ];
}

const VITEST_CONFIG = `import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{src,test}/**/*.test.ts'],
    // A real etcd and kube-apiserver, started once.
    globalSetup: ['@sdk/testing/vitest/global-setup'],
    // A cluster has one set of CRDs and webhooks, so all files share one operator.
    fileParallelism: false,
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
`;

const LOCAL = `import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { toCrd, type ManifestOptions } from '@sdk/core';
import type { ClusterAccess } from '@sdk/testing';
import { externalKinds } from '../src/extensions.gen.js';

/** Readies a local cluster, and gives the settings for an operator that runs beside it. */
export async function prepareLocally(cluster: ClusterAccess): Promise<ManifestOptions> {
  await cluster.installCrds(...externalKinds.map((kind) => toCrd(kind)));
  const address = \`127.0.0.1:\${await freePort()}\`;
  return { namespace: 'default', installCrds: true, webhooks: { address, url: \`https://\${address}\`, install: true } };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
`;

function dev(factory: string): string {
  return `// Runs the operator against a throw-away local cluster, and restarts it whenever a source file is saved.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { startCluster } from '@sdk/testing';
import { ${factory} } from '../src/operator.js';
import { prepareLocally } from './local.js';

const cluster = await startCluster({ audit: false });
try {
  const { env: settings } = await ${factory}().manifests(await prepareLocally(cluster));
  const env = { ...process.env, ...Object.fromEntries(settings.map(({ name, value }) => [name, value])) };
  console.log(\`The cluster is ready. In another terminal:\\n\\n  export KUBECONFIG=\${cluster.kubeconfig}\\n\`);

  const tsx = fileURLToPath(import.meta.resolve('tsx/cli'));
  const watcher = spawn(process.execPath, [tsx, 'watch', '--clear-screen=false', 'src/main.ts'], {
    env: { ...env, KUBECONFIG: cluster.kubeconfig },
    stdio: 'inherit',
  });
  // The operator stops before the cluster does. Ctrl-C reaches it without our help.
  process.on('SIGINT', () => {}).on('SIGTERM', () => watcher.kill());
  await once(watcher, 'exit');
} finally {
  await cluster.stop();
}
`;
}

function fixtures(factory: string): string {
  return `import { readFileSync } from 'node:fs';
import { createLogger, type InputOf, type Kind, type Operator } from '@sdk/core';
import type { PolicyRule } from '@sdk/testing';
import { it as base, sharedCluster } from '@sdk/testing/vitest';
import { parse } from 'yaml';
import { prepareLocally } from '../scripts/local.js';
import { ${factory} } from '../src/operator.js';

/** vitest's \`it\`, with the operator running. A test gets a \`namespace\` of its own, and a \`client\` for it. */
export const it = base.extend<{ operator: Operator }>({
  operator: [
    async ({}, use) => {
      const cluster = await sharedCluster();
      const settings = await prepareLocally(cluster);
      // It gets only the rights that its code declares, so a missing one fails here and not in production.
      const { rbac } = await ${factory}().manifests(settings);
      const rules = rbac.flatMap((object) => (object.rules as PolicyRule[] | undefined) ?? []);
      const { client } = await cluster.createServiceAccount({ rules });

      const operator = ${factory}({ ...settings, client, log: createLogger({ level: 'warn' }) });
      await operator.start();
      await use(operator);
      await operator.stop();
      await cluster.disconnect();
    },
    { scope: 'worker', auto: true },
  ],
});

/** The object in a file, with a name that no other test uses. */
export function readSample<K extends Kind>(kind: K, file: string): InputOf<K> {
  const sample = parse(readFileSync(new URL(\`../\${file}\`, import.meta.url), 'utf8')) as InputOf<K>;
  const metadata = { ...sample.metadata, name: undefined, generateName: \`\${kind.kind.toLowerCase()}-\` };
  return { ...sample, metadata };
}
`;
}

const OPERATOR_TEST = `import { expect } from 'vitest';
import { it } from './fixtures.js';

it('starts with the rights that it declares', ({ operator }) => {
  expect(operator.state).toBe('working');
});
`;
