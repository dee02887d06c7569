import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { bundledEntries } from './bundle.js';

/** @type {(root: string) => string} */
const stampFile = (root) => path.join(root, 'node_modules/.cache/opsdk-build');

/** @type {(root: string) => string[]} */
export function projectsOf(root) {
  /** @type {{ references: { path: string }[] }} */
  const { references } = JSON.parse(fs.readFileSync(path.join(root, 'tsconfig.json'), 'utf8'));
  return references.map((reference) => path.join(root, reference.path));
}

/** @type {(folder: string) => string[]} */
function filesIn(folder) {
  if (!fs.existsSync(folder)) return [];
  const names = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
  return names.filter((name) => /\.(?:[jt]s|json)$/.test(name) && !/\.test(?:-d)?\.ts$/.test(name)).sort();
}

/**
 * A digest of all that the build reads.
 *
 * @param {string} root
 * @returns {string}
 */
export function inputsDigest(root) {
  const files = ['package-lock.json', 'tsconfig.json', 'tsconfig.base.json'].map((name) => path.join(root, name));
  for (const project of projectsOf(root)) {
    files.push(path.join(project, 'package.json'), path.join(project, 'tsconfig.json'));
    files.push(...filesIn(path.join(project, 'src')).map((name) => path.join(project, 'src', name)));
  }
  const hash = createHash('sha256');
  for (const file of files) hash.update(`${path.relative(root, file)}\0`).update(fs.readFileSync(file));
  return hash.digest('hex');
}

/** @type {(project: string) => boolean} */
function hasEveryOutput(project) {
  const sources = filesIn(path.join(project, 'src')).filter((name) => /(?<!\.d)\.ts$/.test(name));
  /** @type {(names: string[], extension: string) => boolean} */
  const exist = (names, extension) =>
    names.every((name) => fs.existsSync(path.join(project, 'dist', name.replace(/\.ts$/, extension))));
  return exist(sources, '.d.ts') && exist(bundledEntries(project) ?? sources, '.js');
}

/** @type {(root: string, digest: string) => boolean} */
export function isBuilt(root, digest) {
  const stamp = fs.existsSync(stampFile(root)) && fs.readFileSync(stampFile(root), 'utf8');
  return stamp === digest && projectsOf(root).every(hasEveryOutput);
}

/**
 * Does what tsc leaves undone: it keeps the output of a source that is gone, and does not miss an output that is.
 *
 * @param {string} root
 * @returns {void}
 */
export function prepareOutputs(root) {
  fs.rmSync(stampFile(root), { force: true });
  for (const project of projectsOf(root)) {
    const dist = path.join(project, 'dist');
    if (!hasEveryOutput(project)) fs.rmSync(path.join(dist, '.tsbuildinfo'), { force: true });
    const bundled = bundledEntries(project) !== undefined;
    for (const name of filesIn(dist)) {
      const source = path.join(project, 'src', name.replace(/\.(?:js|d\.ts)$/, '.ts'));
      if (!fs.existsSync(source) || (bundled && name.endsWith('.js'))) fs.rmSync(path.join(dist, name));
    }
  }
}

/** @type {(root: string, digest: string) => void} */
export function markBuilt(root, digest) {
  fs.mkdirSync(path.dirname(stampFile(root)), { recursive: true });
  fs.writeFileSync(stampFile(root), digest);
}
