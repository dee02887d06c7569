import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { downloadRelease, RELEASE } from './download.js';
import { type Binaries, binariesIn, findProgram } from './locate.js';

/** Options of {@link findBinaries}. */
export interface FindBinariesOptions {
  /** The default is `process.env`. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Told what is being fetched. The default writes to stderr. */
  log?: ((message: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

const CONDA_PROGRAMS = ['micromamba', 'mamba', 'conda'];
const CONDA_PACKAGES = ['kubernetes-server', 'kubernetes-client', 'etcd'];

export function logToStderr(message: string): void {
  process.stderr.write(`${message}\n`);
}

/**
 * Finds etcd and kube-apiserver, or fetches them into the cache folder. The first of these wins: `KUBEBUILDER_ASSETS`,
 * `PATH`, the cache folder, conda-forge, the Kubernetes project's downloads. The error says why each of them failed.
 */
export async function findBinaries(options: FindBinariesOptions = {}): Promise<Binaries> {
  const { env = process.env, log = logToStderr, signal } = options;
  const searchPath = (env.PATH ?? '').split(path.delimiter).filter(Boolean);
  const cacheRoot = env.OPSDK_CACHE_DIR || path.join(env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'opsdk');
  const cache = path.resolve(cacheRoot, `control-plane-${process.platform}-${process.arch}`);
  const cached = (): Binaries | undefined => binariesIn([path.join(cache, 'bin')], searchPath);

  const assets = env.KUBEBUILDER_ASSETS;
  const given = assets ? binariesIn([assets], searchPath) : undefined;
  if (assets && !given) log(`KUBEBUILDER_ASSETS (${assets}) lacks etcd or kube-apiserver. Looking elsewhere.`);
  const present = given ?? binariesIn(searchPath, []) ?? cached();
  if (present) return present;

  /** Returns why it failed. */
  const attempt = async (fill: (prefix: string) => Promise<unknown>): Promise<string> => {
    try {
      await fillCache(cache, fill);
      return 'done';
    } catch (error) {
      signal?.throwIfAborted();
      return (error as Error).message.trim().split('\n').slice(-3).join(' ');
    }
  };

  let condaFailure = 'none of them is on PATH';
  for (const conda of CONDA_PROGRAMS.flatMap((name) => findProgram(name, searchPath) ?? [])) {
    log(`Installing the control plane from conda-forge with ${path.basename(conda)} into ${cache}`);
    condaFailure = await attempt((prefix) => {
      const args = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...CONDA_PACKAGES];
      return promisify(execFile)(conda, args, { env, signal, maxBuffer: 2 ** 26 });
    });
    const installed = cached();
    if (installed) return installed;
  }

  log(`Downloading the control plane of Kubernetes ${RELEASE} into ${cache}`);
  const mirror = env.OPSDK_DOWNLOAD_MIRROR;
  const downloadFailure = await attempt((prefix) => downloadRelease(path.join(prefix, 'bin'), { mirror, signal }));
  const downloaded = cached();
  if (downloaded) return downloaded;

  throw new Error(
    [
      'Cannot find or fetch etcd and kube-apiserver. Any one of these ways will do:',
      `  1. Set KUBEBUILDER_ASSETS to a folder that has them (${assets ? `${assets} does not` : 'it is not set'}).`,
      '  2. Put them on PATH.',
      `  3. Put them in the cache folder, ${path.join(cache, 'bin')}.`,
      `  4. Install micromamba, mamba or conda, to get them from conda-forge (${condaFailure}).`,
      `  5. Allow downloads from github.com and dl.k8s.io, or set OPSDK_DOWNLOAD_MIRROR (${downloadFailure}).`,
    ].join('\n'),
  );
}

/** Fills a folder beside the cache and renames it, so that no process ever sees half an installation. */
async function fillCache(cache: string, fill: (prefix: string) => Promise<unknown>): Promise<void> {
  const complete = (prefix: string): boolean => binariesIn([path.join(prefix, 'bin')], []) !== undefined;
  fs.mkdirSync(path.dirname(cache), { recursive: true });
  const staging = fs.mkdtempSync(`${cache}.partial-`);
  try {
    const prefix = path.join(staging, 'prefix');
    await fill(prefix);
    if (!complete(prefix)) throw new Error('what came has no etcd or no kube-apiserver');
    if (complete(cache)) return;
    fs.rmSync(cache, { recursive: true, force: true });
    fs.renameSync(prefix, cache);
  } finally {
    fs.rmSync(staging, { recursive: true, force: true });
  }
}
