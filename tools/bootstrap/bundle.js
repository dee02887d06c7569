import fs from 'node:fs';
import path from 'node:path';

/** @type {(project: string, file: string) => any} */
const readJson = (project, file) => JSON.parse(fs.readFileSync(path.join(project, file), 'utf8'));

/**
 * The sources of the entry points, relative to `src`, of a project that leaves its JavaScript to the bundler. It says so
 * with `emitDeclarationOnly`. For any other project, `undefined`.
 *
 * @param {string} project
 * @returns {string[] | undefined}
 */
export function bundledEntries(project) {
  if (!readJson(project, 'tsconfig.json').compilerOptions.emitDeclarationOnly) return undefined;
  /** @type {Record<string, string | { '@sdk/source': string }>} */
  const exports = readJson(project, 'package.json').exports;
  return Object.values(exports).flatMap((to) =>
    typeof to === 'string' ? [] : path.relative('src', to['@sdk/source']),
  );
}

/**
 * Joins a project's modules into a few files, since Node takes about a millisecond to find and link each one. Whatever
 * the source imports lazily stays lazy, other packages stay outside, and nothing is minified.
 *
 * @param {string} project
 * @returns {Promise<void>}
 */
export async function bundle(project) {
  const entries = bundledEntries(project);
  if (!entries) return;
  const { build } = await import('rolldown');
  await build({
    cwd: project,
    platform: 'node',
    input: Object.fromEntries(entries.map((name) => [name.replace(/\.ts$/, ''), `./src/${name}`])),
    external: /^[^./]/,
    output: { dir: 'dist', chunkFileNames: 'chunks/[name]-[hash].js', minifyInternalExports: false, keepNames: true },
  });
}
