import fs from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { InputError } from '@sdk/core';
import type { BuildFailure, Plugin } from 'esbuild';
import type { Draft } from '../plan/draft.js';

const TYPESCRIPT = /\.[cm]?tsx?$/;
const INNER = Symbol('resolving');

/** In a checkout of opsdk that runs without a build, the other packages are taken from their sources too. */
const CONDITIONS = import.meta.url.endsWith('.ts') ? ['@sdk/source'] : [];

/**
 * One JavaScript module made of `entry` and the TypeScript that it imports, as the draft has it. Packages stay outside.
 * They are the project's, and before its first `npm install` those that one of the `fallbacks` folders can import.
 */
export async function bundle(draft: Draft, entry: string, fallbacks: readonly string[]): Promise<string> {
  // Late, because it runs its service in whichever folder is current when it is imported.
  const esbuild = await import('esbuild');
  const drafted = new Map([...draft.changed].map(([file, content]) => [path.join(draft.dir, file), content]));
  const plugin: Plugin = {
    name: 'draft',
    setup(build) {
      build.onResolve({ filter: /.*/ }, async ({ path: specifier, importer, kind, pluginData }) => {
        if (pluginData === INNER || isBuiltin(specifier)) return undefined;
        const from = path.isAbsolute(importer) ? path.dirname(importer) : draft.dir;
        if (specifier.startsWith('.')) {
          const file = path.resolve(from, specifier).replace(/\.js$/, '.ts');
          if (drafted.get(file)) return { path: file };
          if (drafted.has(file)) return { errors: [{ text: `this imports ${specifier}, which would be deleted` }] };
          // The importer's own folder may not exist yet.
          if (fs.existsSync(from)) return undefined;
          const found = await build.resolve(path.resolve(from, specifier), {
            resolveDir: draft.dir,
            kind,
            pluginData: INNER,
          });
          return { path: found.path, errors: found.errors };
        }
        for (const resolveDir of [from, draft.dir, ...fallbacks]) {
          const found = await build.resolve(specifier, { resolveDir, kind, pluginData: INNER });
          if (found.errors.length > 0) continue;
          if (TYPESCRIPT.test(found.path) || kind === 'require-call') return { path: found.path };
          return { path: pathToFileURL(found.path).href, external: true };
        }
        return { errors: [{ text: `${specifier} is not installed. Run npm install.` }] };
      });
      build.onLoad({ filter: /\.[cm]?ts$/ }, ({ path: file }) => {
        const source = (drafted.get(file) ?? fs.readFileSync(file)).toString();
        const meta = { url: pathToFileURL(file).href, dirname: path.dirname(file), filename: file };
        // Code that finds files from its own place must go on finding them.
        const define = Object.fromEntries(
          Object.entries(meta).map(([key, value]) => [`import.meta.${key}`, JSON.stringify(value)]),
        );
        if (!source.includes('import.meta')) return { contents: source, loader: 'ts' };
        return {
          contents: esbuild.transformSync(source, { loader: 'ts', define, sourcefile: file }).code,
          loader: 'js',
        };
      });
    },
  };
  try {
    const { outputFiles } = await esbuild.build({
      stdin: { contents: entry, resolveDir: draft.dir },
      absWorkingDir: draft.dir,
      bundle: true,
      write: false,
      platform: 'node',
      format: 'esm',
      target: `node${process.versions.node}`,
      conditions: CONDITIONS,
      mainFields: ['main'],
      logLevel: 'silent',
      plugins: [plugin],
    });
    return outputFiles[0]!.text;
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    throw new InputError(
      errors.map(({ text, location: at }) => ({
        file: at?.file,
        line: at?.line,
        column: at ? at.column + 1 : undefined,
        message: text,
      })),
    );
  }
}
