// Installs opsdk in each way that docs/installing.md gives, outside the checkout, and uses it there.
// The install from Git takes the last commit. All else takes the working tree.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { tarballName } from '../pack/manifest.js';
import { entryPointsOf, packagesOf, readManifest, SCOPE, SOURCE_CONDITION } from '../pack/workspace.js';
import { Project, ROOT } from './install/project.js';

const { version } = readManifest(ROOT);
const temporary = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'opsdk-install-')));
const tarballs = path.join(temporary, 'tarballs');
const tarball = (name: string): string => path.join(tarballs, tarballName(name, version));
const packages = packagesOf(ROOT).map(({ manifest }) => manifest.name);
/** These two need vitest, and are tried by the tests of the generated project. */
const entryPoints = entryPointsOf(ROOT).filter(({ name }) => !name.includes('vitest'));
/** The oldest that the packages accept, and so not the one that npm would choose for them. */
const USERS_ZOD = 'zod@4.1.0';

// Stands in for the registry of the `@sdk` scope, which no install may ask for anything.
const asked: string[] = [];
const registry = http.createServer((request, response) => {
  asked.push(request.url ?? '');
  response.writeHead(404).end();
});
await once(registry.listen(0, '127.0.0.1'), 'listening');
const env = { 'npm_config_@sdk:registry': `http://127.0.0.1:${(registry.address() as AddressInfo).port}` };
const projectIn = (name: string): Project => new Project(path.join(temporary, name), env);

const results = { passed: 0, failed: 0 };
async function check(name: string, work: () => Promise<unknown>): Promise<boolean> {
  const began = Date.now();
  const failure = await work().then(
    () => '',
    (error: Error) => `\n${error.message}`,
  );
  results[failure ? 'failed' : 'passed']++;
  console.log(`${failure ? 'FAILED' : 'ok'}  ${name} (${Math.round((Date.now() - began) / 1000)} s)${failure}`);
  return !failure;
}

function assertOneZod(project: Project): void {
  assert.deepEqual(
    project.installed().filter((place) => place.endsWith('/zod')),
    ['node_modules/zod'],
  );
}

/** The command starts and loads a package, and every entry point can be imported. Leaves them all in `entries.ts`. */
async function useCommandAndEntryPoints(project: Project, prefix: string): Promise<void> {
  assert.equal((await project.run('npx', '--no', '--', 'opsdk', '--version')).stdout, `${version}\n`);
  project.write('settings.yaml', 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: settings }\n');
  const { stdout } = await project.run('node_modules/.bin/opsdk', 'status', '--offline', '-f', 'settings.yaml');
  assert.match(stdout, /settings.*Current/);
  const imports = entryPoints.map(({ name }, index) => `export * as entry${index} from '${prefix}${name}';\n`);
  for (const file of ['entries.js', 'entries.ts']) project.write(file, imports.join(''));
  await project.run('node', 'entries.js');
}

async function useFromTypeScript(project: Project, prefix: '@sdk/' | 'opsdk/', resolution: 'nodenext' | 'bundler') {
  project.addProgram('operator.ts', prefix);
  project.addProgram('readiness.ts', prefix);
  await project.compile(resolution, 'entries.ts', 'operator.ts', 'readiness.ts');
  await project.run('node', 'out/operator.js');
}

async function installFromGit(): Promise<void> {
  const project = projectIn('git');
  await project.install(`git+${pathToFileURL(ROOT).href}`);
  await useCommandAndEntryPoints(project, 'opsdk/');
  await useFromTypeScript(project, 'opsdk/', 'bundler');
}

async function installRootTarball(): Promise<void> {
  const project = projectIn('root');
  await project.install(tarball('opsdk'), USERS_ZOD);
  assertOneZod(project);
  await useCommandAndEntryPoints(project, 'opsdk/');
  await useFromTypeScript(project, 'opsdk/', 'nodenext');
}

async function installEveryPackage(): Promise<void> {
  const project = projectIn('packages');
  assert.doesNotMatch(await project.install(...packages.map(tarball), USERS_ZOD), /@sdk/);
  assertOneZod(project);
  await useCommandAndEntryPoints(project, SCOPE);
  await useFromTypeScript(project, SCOPE, 'bundler');
  for (const name of packages) {
    const folder = path.join(project.folder, 'node_modules', name);
    const files = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
    for (const file of ['LICENSE', 'README.md']) assert(files.includes(file), `${name} has no ${file}`);
    assert.deepEqual(
      files.filter((file) => /^(?:src|test)$|\.test(?:-d)?\.(?:d\.ts|js)$|tsbuildinfo$/.test(file)),
      [],
    );
    assert(!JSON.stringify(readManifest(folder)).includes(SOURCE_CONDITION), `${name} points at its sources`);
  }
}

async function installStatusAlone(): Promise<void> {
  const project = projectIn('status');
  await project.install(tarball('@sdk/status'));
  assert.deepEqual(
    project.installed().filter((place) => /@sdk|@kubernetes|commander/.test(place)),
    ['node_modules/@sdk/cel', 'node_modules/@sdk/core', 'node_modules/@sdk/status'],
  );
  project.addProgram('readiness.ts', SCOPE);
  await project.compile('nodenext', 'readiness.ts');
  await project.run('node', 'out/readiness.js');

  // What a legacy auth-provider says without its optional library. The credential fails before any connection.
  const kubeconfig = {
    'current-context': 'old',
    contexts: [{ name: 'old', context: { cluster: 'old', user: 'old' } }],
    clusters: [{ name: 'old', cluster: { server: env['npm_config_@sdk:registry'] } }],
    users: [{ name: 'old', user: { 'auth-provider': { name: 'gcp' } } }],
  };
  project.write('kubeconfig', JSON.stringify(kubeconfig));
  project.write(
    'legacy.js',
    `import { createClient } from '@sdk/core';
     import { Pod } from '@sdk/core/kinds';
     await (await createClient({ kubeconfig: 'kubeconfig' })).list(Pod);`,
  );
  await assert.rejects(project.run('node', 'legacy.js'), /auth-provider "gcp".*npm install @kubernetes\/client-node/);
}

async function forgetATarball(): Promise<void> {
  const project = projectIn('forgotten');
  fs.copyFileSync(tarball('@sdk/handlers'), path.join(project.folder, 'handlers.tgz'));
  await assert.rejects(project.install('./handlers.tgz'), new RegExp(`ENOENT.*${tarballName('@sdk/core', version)}`));
}

async function lintTarballs(): Promise<void> {
  const project = projectIn('tarballs');
  for (const file of ['opsdk', ...packages].map(tarball)) {
    await project.tool('publint', 'run', '--strict', file);
    await project.tool('attw', '--profile', 'esm-only', '--no-definitely-typed', '--format', 'ascii', file);
  }
}

async function fromTarballs(): Promise<void> {
  const packed = await check('npm run pack, and npm pack', async () => {
    const checkout = new Project(ROOT, env);
    await checkout.run('npm', 'run', 'pack', '--', tarballs);
    await checkout.run('npm', 'pack', '--pack-destination', tarballs);
  });
  if (!packed) return;
  await check('the root tarball', installRootTarball);
  await check('the tarballs of all packages', installEveryPackage);
  await check('status alone', installStatusAlone);
  await check('a forgotten tarball', forgetATarball);
  await check('publint and attw', lintTarballs);
}

await Promise.all([check('from Git', installFromGit), fromTarballs()]);
await check('no registry was asked for @sdk', async () => assert.deepEqual(asked, []));
registry.close();

if (results.failed > 0) console.log(`The projects are kept in ${temporary}`);
else fs.rmSync(temporary, { recursive: true });
console.log(`install: ${results.passed} passed, ${results.failed} failed`);
process.exitCode = results.failed > 0 ? 1 : 0;
