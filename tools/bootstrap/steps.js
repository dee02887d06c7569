// This folder runs before anything is installed, so it is plain JavaScript that imports only from Node.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { inputsDigest, isBuilt, markBuilt, prepareOutputs, projectsOf } from './build-state.js';
import { bundle } from './bundle.js';
import { runCommand } from './command.js';
import { isInstalled } from './install.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** @type {(message: string) => void} */
const say = (message) => console.error(`[setup] ${message}`);

/** @type {(program: string, args: string[]) => Promise<void>} */
async function mustRun(program, args) {
  // stdout is left to whatever runs after the set-up.
  const code = await runCommand(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2] });
  if (code !== 0) throw new Error(`${[path.basename(program), ...args].join(' ')} failed with exit code ${code}`);
}

/** @type {() => Promise<void>} */
export async function install() {
  if (isInstalled(ROOT)) return say('Dependencies are installed');
  // `npm ci` would first delete all that is there.
  const verb = fs.existsSync(path.join(ROOT, 'node_modules')) ? 'install' : 'ci';
  say(`Installing dependencies (npm ${verb})`);
  // The flags of the npm command that runs this script reach this one through the environment.
  const here = ['--include=dev', '--no-dry-run', '--no-global', '--prefix', ROOT];
  await mustRun('npm', [verb, ...here, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']);
}

/** @type {() => Promise<void>} */
export async function build() {
  const digest = inputsDigest(ROOT);
  if (isBuilt(ROOT, digest)) return say('The build is up to date');
  say('Building (tsc -b)');
  prepareOutputs(ROOT);
  await mustRun(process.execPath, ['node_modules/typescript/bin/tsc', '-b']);
  for (const project of projectsOf(ROOT)) await bundle(project);
  markBuilt(ROOT, digest);
}

/** @type {() => Promise<void>} */
export async function stage() {
  await mustRun(process.execPath, ['--import', 'tsx', 'tools/pack/main.ts', '--stage-only']);
}

/** @type {() => Promise<void>} */
export async function findControlPlane() {
  /** @type {typeof import('@sdk/testing')} */
  const { findBinaries } = await import(pathToFileURL(path.join(ROOT, 'packages/testing/dist/index.js')).href);
  const { apiServer } = await findBinaries({ log: say });
  say(`The control plane is in ${path.dirname(apiServer)}`);
}

/**
 * Runs the steps in turn. The first that fails ends the process with its message.
 *
 * @param {(() => Promise<void>)[]} steps
 * @returns {Promise<void>}
 */
export async function setUp(...steps) {
  try {
    const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
    if (major * 1000 + minor < 20_019) throw new Error(`Node 20.19 or later is needed. This is ${process.version}.`);
    for (const step of steps) await step();
  } catch (error) {
    say(error instanceof Error ? error.message : String(error));
    process.exit(1);
  }
}
