import { MODELS_PACKAGE } from './models.js';
import { entryPointsOf, type Manifest, packagesOf, type Ranges, SCOPE, SOURCE_CONDITION } from './workspace.js';

/** The name that `npm pack` gives. */
export function tarballName(name: string, version: string): string {
  return `${name.replace('@', '').replace('/', '-')}-${version}.tgz`;
}

/**
 * The package.json that users get.
 *
 * The `@sdk` scope on npm is not ours, so a version range could fetch a stranger's code. Each of our packages is named
 * as the tarball beside this one instead, and as a peer, since two copies of one would not know each other's classes.
 */
export function packedManifest(source: Manifest): Manifest {
  const { scripts: _scripts, nx: _nx, devDependencies: _development, ...manifest } = structuredClone(source);
  for (const target of Object.values(manifest.exports ?? {})) {
    if (typeof target === 'object') delete target[SOURCE_CONDITION];
  }
  const dependencies: Ranges = {};
  const addPeer = (name: string, range: string): void => {
    manifest.peerDependencies = { ...manifest.peerDependencies, [name]: range };
  };
  for (const [name, range] of Object.entries({ ...manifest.peerDependencies })) {
    if (name.startsWith(SCOPE)) addPeer(name, `file:${tarballName(name, range)}`);
  }
  for (const [name, range] of Object.entries(manifest.dependencies ?? {})) {
    if (name.startsWith(SCOPE)) addPeer(name, `file:${tarballName(name, range)}`);
    else if (name === MODELS_PACKAGE) {
      // With its types packed, only a kubeconfig with a legacy `auth-provider` needs it.
      addPeer(name, '>=1');
      manifest.peerDependenciesMeta = { ...manifest.peerDependenciesMeta, [name]: { optional: true } };
    } else dependencies[name] = range;
  }
  return { ...manifest, dependencies };
}

/** The fields that the root's package.json must have, since it holds all packages and installs what they need. */
export function rootFields(
  root: string,
): Pick<Manifest, 'exports' | 'dependencies' | 'peerDependencies' | 'peerDependenciesMeta'> {
  const packed = packagesOf(root).map(({ manifest }) => packedManifest(manifest));
  const compare = (a: string, b: string): number => a.localeCompare(b, 'en', { numeric: true });
  const merged = <Value>(all: (Record<string, Value> | undefined)[]): Record<string, Value> =>
    Object.fromEntries(
      all
        .flatMap((entries) => Object.entries(entries ?? {}))
        .filter(([name]) => !name.startsWith(SCOPE))
        // Of two ranges, such as ^2.8.0 and ^2.10.0, the later one stays.
        .sort(([a, x], [b, y]) => compare(a, b) || compare(JSON.stringify(x), JSON.stringify(y))),
    );
  return {
    exports: {
      ...Object.fromEntries(entryPointsOf(root).map(({ name }) => [`./${name}`, `./dist/${name}.js`])),
      './package.json': './package.json',
    },
    dependencies: merged(packed.map((manifest) => manifest.dependencies)),
    peerDependencies: merged(packed.map((manifest) => manifest.peerDependencies)),
    peerDependenciesMeta: merged(packed.map((manifest) => manifest.peerDependenciesMeta)),
  };
}
