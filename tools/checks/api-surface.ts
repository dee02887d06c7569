import path from 'node:path';
import ts from 'typescript';
import { entryPointsOf, SCOPE } from '../pack/workspace.js';

/** What one entry point promises. */
export interface Surface {
  /** Such as `core/kinds`. */
  name: string;
  /** The declarations of its exports, without comments, in the order of their names. */
  exported: string[];
  /** The declarations that those refer to and that no entry point exports. A change to one reaches users too. */
  reached: string[];
}

const printer = ts.createPrinter({ removeComments: true });

/** Reads the built declarations. The problems are the exports without a doc comment, and each `any`. */
export function readSurfaces(root: string): { surfaces: Surface[]; problems: string[] } {
  const entries = entryPointsOf(root).map(({ name, types }) => ({ name, file: types }));
  const isOurs = (file: string): boolean => /^packages\/[^/]+\/dist\//.test(path.relative(root, file));
  const options: ts.CompilerOptions = { module: ts.ModuleKind.NodeNext, noLib: true, types: [] };
  const disk = ts.createCompilerHost(options);
  // Names are followed only among our own declarations. Reading those of the libraries would take most of the time.
  const getSourceFile: ts.CompilerHost['getSourceFile'] = (file, ...rest) =>
    isOurs(file) ? disk.getSourceFile(file, ...rest) : undefined;
  const files = entries.map(({ file }) => file);
  const program = ts.createProgram(files, options, { ...disk, getSourceFile });
  const checker = program.getTypeChecker();
  const resolve = (symbol: ts.Symbol): ts.Symbol =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const placeOf = (node: ts.Node): string => path.relative(root, node.getSourceFile().fileName);
  const sourceOf = (node: ts.Node): string =>
    placeOf(node)
      .replace('/dist/', '/src/')
      .replace(/\.d\.ts$/, '.ts');
  const statementsOf = (symbol: ts.Symbol): ts.Node[] =>
    (symbol.declarations ?? [])
      .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
      .filter((node) => node.parent && ts.isSourceFile(node.parent));

  const modules = entries.map(({ name, file }) => {
    const source = program.getSourceFile(file);
    if (!source) throw new Error(`${path.relative(root, file)} is missing. Run: npm run build`);
    const module = checker.getSymbolAtLocation(source);
    return { name, exports: module ? checker.getExportsOfModule(module).toSorted(byName) : [] };
  });
  const isPublic = new Set(modules.flatMap(({ exports }) => exports.map(resolve)));
  const problems = new Set<string>();

  const surfaces = modules.map(({ name, exports }) => {
    const reached = new Set<ts.Symbol>();
    const printed = new Set<ts.SourceFile>();
    const print = (statement: ts.Node, owner: string): string => {
      const visit = (node: ts.Node): void => {
        if (node.kind === ts.SyntaxKind.AnyKeyword) problems.add(`${sourceOf(node)} ${owner} has "any" in its type`);
        const named = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
        const symbol = named && resolve(named);
        if (symbol && !isPublic.has(symbol) && statementsOf(symbol).length > 0) reached.add(symbol);
        ts.forEachChild(node, visit);
      };
      visit(statement);
      printed.add(statement.getSourceFile());
      return printer
        .printNode(ts.EmitHint.Unspecified, statement, statement.getSourceFile())
        .replace(/^(?:export )?(?:default )?(?:declare (?!module|global))?/, '')
        .replace(/^\s*(?:#private|private (?!constructor).*);\n/gm, '')
        .replace(/\bimport\("[^"]*"\)\./g, '');
    };

    const exported = exports.map((alias) => {
      const symbol = resolve(alias);
      const statements = statementsOf(symbol);
      if (!statements[0]) return `export { ${alias.name} }; // Declared by a library`;
      if (symbol.getDocumentationComment(checker).length === 0) {
        problems.add(`${sourceOf(statements[0])} ${alias.name} of ${SCOPE}${name} has no doc comment`);
      }
      const own = ts.getNameOfDeclaration(symbol.declarations?.[0])?.getText() ?? alias.name;
      const typeOnly = symbol.flags & ts.SymbolFlags.Value && alias.declarations?.some(ts.isTypeOnlyExportDeclaration);
      const texts = statements.map((statement) => print(statement, alias.name));
      return own === alias.name && !typeOnly
        ? texts.map((text) => `export ${text}`).join('\n')
        : [
            ...texts,
            `export ${typeOnly ? 'type ' : ''}{ ${own === alias.name ? own : `${own} as ${alias.name}`} };`,
          ].join('\n');
    });

    const hidden: { name: string; text: string }[] = [];
    // The loop also visits what printing adds.
    for (const symbol of reached) {
      const texts = statementsOf(symbol).map((statement) => print(statement, symbol.name));
      hidden.push({ name: symbol.name, text: texts.join('\n') });
    }
    const augmentations = [...printed].flatMap(({ statements }) =>
      statements.filter((node) => ts.isModuleDeclaration(node) && ts.isStringLiteral(node.name)),
    );
    const additions = augmentations.map((node) => print(node, 'an addition to a library'));
    return { name, exported, reached: [...hidden.sort(byName).map(({ text }) => text), ...additions] };
  });
  return { surfaces, problems: [...problems] };
}

function byName(a: { name: string }, b: { name: string }): number {
  return a.name.localeCompare(b.name, 'en');
}
