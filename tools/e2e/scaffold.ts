// From an empty folder outside the checkout to a deployed operator, with the built CLI and nothing edited.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { startCluster } from '@sdk/testing';
import { checkChart, checkDeployment } from './scaffold-cluster.js';

const cli = fileURLToPath(new URL('../../packages/cli/bin/opsdk.js', import.meta.url));
const root = fs.mkdtempSync(path.join(os.tmpdir(), 'opsdk-e2e-'));
const project = path.join(root, 'shop');
// Under `npm run`, these would point the project's npm at the checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?:package|lifecycle|config_(?:local_)?prefix)/.test(name)),
);

async function run(program: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { cwd: project, env, maxBuffer: 2 ** 26 })).stdout;
  } catch (error) {
    const { message, stdout = '' } = error as Error & { stdout?: string };
    throw new Error(`${message}\n${stdout}`, { cause: error });
  }
}

async function step(name: string, work: () => Promise<unknown>): Promise<void> {
  const began = performance.now();
  await work();
  console.log(`ok ${((performance.now() - began) / 1000).toFixed(0).padStart(4)} s  ${name}`);
}

async function findHelm(): Promise<string> {
  const folders = [...(process.env.PATH ?? '').split(path.delimiter), process.env.KUBEBUILDER_ASSETS ?? ''];
  const found = folders
    .map((folder) => path.join(folder, 'helm'))
    .find((file) => path.isAbsolute(file) && fs.existsSync(file));
  if (found) return found;
  const prefix = path.join(root, 'helm');
  await run('micromamba', 'create', '-y', '-p', prefix, '-c', 'conda-forge', 'kubernetes-helm').catch(
    (cause: unknown) => {
      throw new Error('helm is not on PATH, and micromamba could not install it', { cause });
    },
  );
  return path.join(prefix, 'bin', 'helm');
}

function filesOf(folder: string, skipped: readonly string[] = []): Map<string, Buffer> {
  const tops = fs.readdirSync(folder).filter((name) => !skipped.includes(name));
  const below = (name: string): string[] =>
    fs.statSync(path.join(folder, name)).isDirectory()
      ? fs.readdirSync(path.join(folder, name)).flatMap((inner) => below(path.join(name, inner)))
      : [name];
  return new Map(tops.flatMap(below).map((name) => [name, fs.readFileSync(path.join(folder, name))]));
}

const COMMANDS = [
  'init --domain example.com --plugins helm',
  'create api --group shop --version v1 --kind Order',
  'create api --group shop --version v2 --kind Order',
  'create api --group shop --version v1 --kind Warehouse --namespaced=false',
  'create api --group apps --version v1 --kind Deployment --resource=false --controller',
  'create webhook --group shop --version v1 --kind Order --defaulting --programmatic-validation --conversion --spoke v2',
  'create webhook --version v1 --kind Pod --defaulting',
];

try {
  fs.mkdirSync(project);
  await step('scaffold', async () => {
    for (const command of COMMANDS) await run(process.execPath, cli, ...command.split(' '));
  });
  await step('npm install', async () => {
    await run('npm', 'install', '--no-audit', '--no-fund', '--prefer-offline');
    const lock = fs.readFileSync(path.join(project, 'package-lock.json'), 'utf8');
    const { packages } = JSON.parse(lock) as { packages: Record<string, { resolved?: string }> };
    const ours = Object.entries(packages).filter(([name]) => /@sdk\/[^/]+$/.test(name));
    assert.equal(ours.length, fs.readdirSync(path.join(project, 'vendor')).length);
    for (const [name, { resolved = '' }] of ours) assert.match(resolved, /^file:vendor\//, name);
  });
  await step('typecheck and build', () => Promise.all([run('npm', 'run', 'typecheck'), run('npm', 'run', 'build')]));
  await step('npm test', () => run('npm', 'test'));
  await step("generate --check and regenerate, with the project's own opsdk", async () => {
    await run('npm', 'run', 'generate', '--', '--check');
    const copy = path.join(root, 'copy');
    await run(path.join(project, 'node_modules/.bin/opsdk'), 'regenerate', '--output-dir', copy);
    const [made, again] = [filesOf(project, ['node_modules', 'dist', 'package-lock.json']), filesOf(copy)];
    assert.deepEqual([...again.keys()], [...made.keys()]);
    for (const [name, content] of made) assert.ok(content.equals(again.get(name)!), `${name} differs`);
  });
  const cluster = await startCluster();
  try {
    await step('deploy, and reconcile under the generated RBAC', () => checkDeployment(cluster, project));
    const helm = await findHelm();
    await step('helm', () => checkChart(cluster, (...args) => run(helm, ...args)));
  } finally {
    await cluster.stop();
  }
  fs.rmSync(root, { recursive: true });
} catch (error) {
  console.error(error instanceof Error ? error.message : error, `\nThe project is kept in ${project}`);
  process.exitCode = 1;
}
