import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { filesUnder } from './files.js';

/** What each package's source may import. Apps may import any package, and tests are bound by nothing. */
const ARROWS: Readonly<Record<string, readonly string[]>> = {
  core: [],
  cel: [],
  gotemplate: [],
  handlers: ['core'],
  status: ['core', 'cel'],
  graph: ['core', 'cel', 'status'],
  packaged: ['core', 'gotemplate', 'status'],
  scaffold: ['core'],
  testing: ['core'],
  cli: ['core', 'cel', 'gotemplate', 'handlers', 'status', 'graph', 'packaged', 'scaffold', 'testing'],
};

interface Manifest {
  exports?: Record<string, unknown>;
  dependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
}

/** Every import that crosses the arrows, goes around a package's `exports`, is not declared, or closes a cycle. */
export function checkLayers(root: string): string[] {
  const sources = ['packages', 'apps']
    .flatMap((folder) => filesUnder(root, folder))
    .filter((file) => /^[^/]+\/[^/]+\/src\/.*\.ts$/.test(file) && !/\.test(?:-d)?\.ts$/.test(file));
  const graph = new Map<string, string[]>(sources.map((file) => [file, []]));
  const manifestOf = (folder: string): Manifest => {
    const file = path.join(root, folder, 'package.json');
    return fs.existsSync(file) ? (JSON.parse(fs.readFileSync(file, 'utf8')) as Manifest) : {};
  };

  function faultOf(file: string, specifier: string): string | undefined {
    const [area = '', owner = ''] = file.split('/');
    if (specifier.startsWith('node:')) return undefined;
    if (specifier.startsWith('.')) {
      const target = path.posix.join(path.posix.dirname(file), specifier).replace(/\.js$/, '.ts');
      if (!target.startsWith(`${area}/${owner}/src/`)) return `leaves ${area}/${owner}/src`;
      if (!graph.has(target)) return 'is not a source file';
      graph.get(file)?.push(target);
      return undefined;
    }
    const [, name = '', subpath = ''] = /^((?:@[^/]+\/)?[^/]+)(.*)$/.exec(specifier) ?? [];
    if (name.startsWith('@sdk/')) {
      const other = name.slice('@sdk/'.length);
      if (area === 'packages' && !ARROWS[owner]?.includes(other))
        return `crosses the layers: ${owner} may not import ${other}`;
      if (!manifestOf(`packages/${other}`).exports?.[`.${subpath}`]) return `is not in the exports of ${name}`;
    }
    const { dependencies, peerDependencies } = manifestOf(`${area}/${owner}`);
    return name in { ...dependencies, ...peerDependencies }
      ? undefined
      : `is not declared in ${area}/${owner}/package.json`;
  }

  const problems = sources.flatMap((file) =>
    importsOf(file, fs.readFileSync(path.join(root, file), 'utf8')).flatMap(({ specifier, line }) => {
      const fault = faultOf(file, specifier);
      return fault ? [`${file}:${line} '${specifier}' ${fault}`] : [];
    }),
  );
  // Packages cannot form a cycle along the arrows, so only cycles inside one remain.
  return [...problems, ...cyclesOf(graph).map((cycle) => `import cycle: ${cycle.join(' -> ')}`)];
}

/** Imports of every form, types and `import()` too. The file is parsed, since generators hold imports in strings. */
function importsOf(file: string, text: string): { specifier: string; line: number }[] {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
  const found: { specifier: string; line: number }[] = [];
  const visit = (node: ts.Node): void => {
    const named = specifierOf(node);
    if (named && ts.isStringLiteralLike(named)) {
      found.push({ specifier: named.text, line: source.getLineAndCharacterOfPosition(named.end).line + 1 });
    }
    ts.forEachChild(node, visit);
  };
  visit(source);
  return found;
}

function specifierOf(node: ts.Node): ts.Node | undefined {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return node.moduleSpecifier;
  if (ts.isCallExpression(node) && node.expression.kind === ts.SyntaxKind.ImportKeyword) return node.arguments[0];
  return ts.isImportTypeNode(node) && ts.isLiteralTypeNode(node.argument) ? node.argument.literal : undefined;
}

function cyclesOf(graph: ReadonlyMap<string, readonly string[]>): string[][] {
  const cycles: string[][] = [];
  const done = new Set<string>();
  const visit = (file: string, trail: readonly string[]): void => {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file]);
    else if (!done.has(file)) {
      for (const next of new Set(graph.get(file))) visit(next, [...trail, file]);
      done.add(file);
    }
  };
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}
