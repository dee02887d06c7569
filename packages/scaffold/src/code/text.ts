import path from 'node:path';

/** Globals that the templates use or that TypeScript reserves, and the names that they import beside a kind. */
const RESERVED = new Set([
  'Conversion',
  'Extension',
  'Infinity',
  'NaN',
  'Object',
  'ObjectOf',
  'OWNER',
  'Promise',
  'Resource',
  'UntypedKind',
]);

/** A string literal. Whatever the text holds stays text. */
export function quote(text: string): string {
  const escaped = JSON.stringify(text)
    .slice(1, -1)
    .replace(
      /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
  if (text.includes("'") && !text.includes('"')) return `"${escaped}"`;
  return `'${escaped.replace(/\\.|'/g, (token) => (token === '\\"' ? '"' : token === "'" ? "\\'" : token))}'`;
}

/** The key of an object literal. */
export function keyText(name: string): string {
  if (name === '__proto__') return "['__proto__']";
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : quote(name);
}

/** JSON data as TypeScript: on one line if that is short. */
export function literal(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return enclose('[', value.map(literal), ']');
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return enclose(
    '{',
    fields.map(([name, field]) => `${keyText(name)}: ${literal(field)}`),
    '}',
  );
}

/** Items between brackets: on one line if they fit in `width`, else one a line. */
export function enclose(open: string, items: readonly string[], close: string, width = 80): string {
  if (items.length === 0) return open + close;
  const line = items.join(', ');
  if (line.length <= width && !line.includes('\n')) return open === '{' ? `{ ${line} }` : open + line + close;
  return `${open}\n${items.map((item) => `${indent(item)},\n`).join('')}${close}`;
}

export function indent(text: string, spaces = 2): string {
  return text.replace(/^(?=.)/gm, ' '.repeat(spaces));
}

/** `sea-creatures` gives `SeaCreatures`. */
export function pascal(text: string): string {
  return text.replace(/(?:^|[^A-Za-z0-9]+)([A-Za-z0-9]?)/g, (_, first: string) => first.toUpperCase());
}

/** `AWXBackup` gives `awxBackup`. */
export function camel(text: string): string {
  return pascal(text).replace(/^[A-Z]+?(?=[A-Z][a-z]|[^A-Z]|$)/, (start) => start.toLowerCase());
}

/** The name of a kind in code. */
export function identifierOf(kind: string): string {
  const name = kind.replaceAll('-', '_');
  return RESERVED.has(name) ? `${name}Kind` : name;
}

/** What the module `from` writes to import the module `to`. */
export function specifier(from: string, to: string): string {
  const relative = path.posix.relative(path.posix.dirname(from), to).replace(/\.ts$/, '.js');
  return relative.startsWith('../') ? relative : `./${relative}`;
}

/** The import lines of the module `from`: packages first, then files, each sorted. */
export function importLines(from: string, imports: readonly (readonly [name: string, module: string])[]): string {
  const byModule = new Map<string, string[]>();
  for (const [name, module] of imports) {
    const key = module.endsWith('.ts') ? specifier(from, module) : module;
    byModule.set(key, [...new Set([...(byModule.get(key) ?? []), name])]);
  }
  const rank = (module: string): string => `${module.startsWith('./') ? 2 : Number(module.startsWith('.'))}${module}`;
  return [...byModule]
    .sort(([a], [b]) => (rank(a) < rank(b) ? -1 : 1))
    .map(([module, names]) => {
      const typesOnly = names.every((name) => name.startsWith('type '));
      const list = (typesOnly ? names.map((name) => name.slice(5)) : names).join(', ');
      return `import ${typesOnly ? 'type ' : ''}{ ${list} } from ${quote(module)};`;
    })
    .join('\n');
}
