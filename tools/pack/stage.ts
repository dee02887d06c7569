import fs from 'node:fs';
import path from 'node:path';
import { packedManifest } from './manifest.js';
import { inlineModels, MODELS_PACKAGE } from './models.js';
import { entryPointsOf, type Package, packagesOf, SCOPE } from './workspace.js';

/**
 * Writes what the root package ships to `dist`: each built package as users get it, and the entry points that export
 * them. Returns the packages' folders.
 *
 * They are in `dist/node_modules`, where Node finds them and npm does not look. `bundleDependencies` would also freeze
 * all that they depend on into the tarball, out of reach of `npm update` and `npm audit fix`.
 */
export function stage(root: string): string[] {
  const dist = path.join(root, 'dist');
  fs.rmSync(dist, { recursive: true, force: true });
  const folders = packagesOf(root).map((source) => {
    const folder = path.join(dist, 'node_modules', source.manifest.name);
    stagePackage(root, source, folder);
    return folder;
  });
  for (const { name, source } of entryPointsOf(root)) {
    const exported = /^export default /m.test(fs.readFileSync(source, 'utf8')) ? ['*', '{ default }'] : ['*'];
    const text = exported.map((what) => `export ${what} from '${SCOPE}${name}';\n`).join('');
    fs.mkdirSync(path.dirname(path.join(dist, name)), { recursive: true });
    for (const extension of ['.js', '.d.ts']) fs.writeFileSync(path.join(dist, name + extension), text);
  }
  return folders;
}

function stagePackage(root: string, { folder, manifest }: Package, target: string): void {
  const files = manifest.files ?? [];
  const left = new Set(files.filter((file) => file.startsWith('!')).map((file) => path.join(folder, file.slice(1))));
  for (const file of files.filter((entry) => !entry.startsWith('!'))) {
    const filter = (source: string): boolean => !left.has(source);
    fs.cpSync(path.join(folder, file), path.join(target, file), { recursive: true, filter });
  }
  const packed = packedManifest(manifest);
  fs.writeFileSync(path.join(target, 'package.json'), `${JSON.stringify(packed, undefined, 2)}\n`);
  fs.copyFileSync(path.join(root, 'LICENSE'), path.join(target, 'LICENSE'));
  const readme = path.join(folder, 'README.md');
  if (fs.existsSync(readme)) {
    fs.writeFileSync(path.join(target, 'README.md'), withoutCheckoutLinks(fs.readFileSync(readme, 'utf8')));
  }
  if (manifest.dependencies?.[MODELS_PACKAGE]) inlineModels(path.join(target, 'dist'), folder);

  // TypeScript 6 loads no global types unless it is asked to, and without them a `Buffer` of ours would be `any`.
  const types = packed.exports?.['.'];
  if (packed.peerDependencies?.['@types/node'] && typeof types === 'object' && types.types) {
    const file = path.join(target, types.types);
    fs.writeFileSync(file, `/// <reference types="node" />\n${fs.readFileSync(file, 'utf8')}`);
  }
}

/** A link to another part of the checkout would lead nowhere, so it becomes words. */
function withoutCheckoutLinks(readme: string): string {
  return readme.replace(/\[([^\]]+)\]\(\.\.\/\.\.\/([^)#]+)[^)]*\)/g, (_link, text: string, file: string) =>
    text.includes(file) ? `opsdk's \`${file}\`` : `${text} (opsdk's \`${file}\`)`,
  );
}
