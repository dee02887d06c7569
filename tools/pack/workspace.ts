import fs from 'node:fs';
import path from 'node:path';

/** Names with their version ranges. */
export type Ranges = Record<string, string>;

/** The fields of a package.json that packing reads. */
export interface Manifest {
  name: string;
  version: string;
  files?: string[];
  exports?: Record<string, string | Record<string, string>>;
  dependencies?: Ranges;
  peerDependencies?: Ranges;
  peerDependenciesMeta?: Record<string, { optional: boolean }>;
  [field: string]: unknown;
}

export interface Package {
  folder: string;
  manifest: Manifest;
}

/** One of the modules that users may import. */
export interface EntryPoint {
  /** What follows `@sdk/` or `opsdk/`, such as `core/kinds`. */
  name: string;
  /** The path of its TypeScript file. */
  source: string;
  /** The path of its built declarations. */
  types: string;
}

export const SCOPE = '@sdk/';
export const SOURCE_CONDITION = '@sdk/source';

export function readManifest(folder: string): Manifest {
  return JSON.parse(fs.readFileSync(path.join(folder, 'package.json'), 'utf8')) as Manifest;
}

export function packagesOf(root: string): Package[] {
  return fs
    .readdirSync(path.join(root, 'packages'))
    .sort()
    .map((name) => path.join(root, 'packages', name))
    .filter((folder) => fs.existsSync(path.join(folder, 'package.json')))
    .map((folder) => ({ folder, manifest: readManifest(folder) }));
}

/** All that the packages export, but for `internal`, which is only for each other. */
export function entryPointsOf(root: string): EntryPoint[] {
  return packagesOf(root).flatMap(({ folder, manifest }) =>
    Object.entries(manifest.exports ?? {}).flatMap(([subpath, target]) => {
      const { [SOURCE_CONDITION]: source, types } = typeof target === 'object' ? target : {};
      if (!source || !types || subpath.split('/').includes('internal')) return [];
      const name = manifest.name.slice(SCOPE.length) + subpath.slice(1);
      return [{ name, source: path.join(folder, source), types: path.join(folder, types) }];
    }),
  );
}
