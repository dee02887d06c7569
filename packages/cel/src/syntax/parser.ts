import { CelError } from '../error.js';
import { resolveLimits, type Limits } from '../limits.js';
import { childrenOf, type Constant, type Expr, type Range } from './ast.js';
import { tokenize, type Token } from './lexer.js';

const reserved = new Set(
  'as break const continue else for function if import let loop package namespace return var void while'.split(' '),
);
const binaryLevels = [
  ['==', '!=', '<', '<=', '>', '>=', 'in'],
  ['+', '-'],
  ['*', '/', '%'],
];

/**
 * Parses without an environment, so macros and function names are not looked at.
 *
 * @throws CelError of kind `syntax` or `limit`.
 */
export function parse(source: string, limits?: Partial<Limits>): Expr {
  const { size, depth } = resolveLimits(limits);
  if (source.length > size) {
    const range = { start: size, end: source.length };
    throw new CelError('limit', `the expression has ${source.length} characters; the limit is ${size}`, {
      source,
      range,
    });
  }
  const root = new Parser(source, depth).parseAll();
  // A chain such as `a + b + c` is read in a loop but still makes a deep tree, and every later pass recurses.
  let level: readonly Expr[] = [root];
  for (let height = 0; level[0]; height++) {
    if (height >= depth) throw tooDeep(source, level[0], depth);
    level = level.flatMap(childrenOf);
  }
  return root;
}

export function tooDeep(source: string, range: Range, depth: number): CelError {
  return new CelError('limit', `the expression is nested more than ${depth} levels deep`, { source, range });
}

class Parser {
  readonly #source: string;
  readonly #maxDepth: number;
  readonly #tokens: readonly Token[];
  #position = 0;
  #depth = 0;

  constructor(source: string, maxDepth: number) {
    this.#source = source;
    this.#maxDepth = maxDepth;
    this.#tokens = [...tokenize(source), { kind: 'end', text: '', start: source.length, end: source.length }];
  }

  parseAll(): Expr {
    const root = this.#expression();
    if (this.#next.kind !== 'end') this.#unexpected('an operator');
    return root;
  }

  get #next(): Token {
    return this.#tokens[this.#position]!;
  }

  #since(start: number): Range {
    return { start, end: this.#tokens[this.#position - 1]!.end };
  }

  #accept(text: string): boolean {
    if (this.#next.kind !== 'symbol' || this.#next.text !== text) return false;
    this.#position++;
    return true;
  }

  #expect(text: string): void {
    if (!this.#accept(text)) this.#unexpected(`"${text}"`);
  }

  #fail(message: string, range: Range): never {
    throw new CelError('syntax', message, { source: this.#source, range });
  }

  #unexpected(wanted: string): never {
    const { kind, text } = this.#next;
    const found = kind === 'end' ? 'the end of the expression' : JSON.stringify(text.slice(0, 40));
    this.#fail(`expected ${wanted}, found ${found}`, this.#next);
  }

  #expression(): Expr {
    const { start } = this.#next;
    if (++this.#depth > this.#maxDepth) throw tooDeep(this.#source, this.#next, this.#maxDepth);
    let result = this.#logical('||');
    if (this.#accept('?')) {
      const whenTrue = this.#logical('||');
      this.#expect(':');
      result = { kind: 'call', name: '_?_:_', args: [result, whenTrue, this.#expression()], ...this.#since(start) };
    }
    this.#depth--;
    return result;
  }

  #logical(operator: '||' | '&&'): Expr {
    const terms: Expr[] = [];
    const { start } = this.#next;
    do terms.push(operator === '||' ? this.#logical('&&') : this.#binary(0));
    while (this.#accept(operator));
    return terms.length === 1 ? terms[0]! : { kind: 'call', name: `_${operator}_`, args: terms, ...this.#since(start) };
  }

  #binary(level: number): Expr {
    const operators = binaryLevels[level];
    if (!operators) return this.#unary();
    const { start } = this.#next;
    let left = this.#binary(level + 1);
    for (let { text } = this.#next; operators.includes(text) && this.#accept(text); { text } = this.#next) {
      const name = text === 'in' ? '@in' : `_${text}_`;
      left = { kind: 'call', name, args: [left, this.#binary(level + 1)], ...this.#since(start) };
    }
    return left;
  }

  #unary(): Expr {
    const operators: Token[] = [];
    for (let token = this.#next; !this.#atNegativeNumber() && (this.#accept('!') || this.#accept('-'));) {
      operators.push(token);
      token = this.#next;
    }
    return operators.reduceRight<Expr>(
      (operand, { text, start }) => ({ kind: 'call', name: `${text}_`, args: [operand], ...this.#since(start) }),
      this.#member(),
    );
  }

  // The sign is part of the literal, or the smallest int could not be written.
  #atNegativeNumber(): boolean {
    const after = this.#tokens[this.#position + 1];
    if (this.#next.kind !== 'symbol' || this.#next.text !== '-' || after?.kind !== 'literal') return false;
    return after.constant.type === 'int' || after.constant.type === 'double';
  }

  #member(): Expr {
    const { start } = this.#next;
    let operand = this.#primary();
    for (;;) {
      if (this.#accept('[')) {
        const optional = this.#accept('?');
        const index = this.#expression();
        this.#expect(']');
        operand = { kind: 'index', operand, index, optional, ...this.#since(start) };
      } else if (this.#accept('.')) {
        const optional = this.#accept('?');
        const { kind, text } = this.#next;
        if (kind !== 'name' && kind !== 'quotedName') this.#unexpected('a field name');
        this.#position++;
        operand =
          kind === 'name' && !optional && this.#accept('(')
            ? { kind: 'call', name: text, target: operand, args: this.#arguments(), ...this.#since(start) }
            : { kind: 'select', operand, field: text, optional, ...this.#since(start) };
      } else {
        return operand;
      }
    }
  }

  #primary(): Expr {
    const { start } = this.#next;
    const negative = this.#atNegativeNumber() && this.#accept('-');
    const token = this.#next;
    if (token.kind === 'literal') {
      this.#position++;
      const range = this.#since(start);
      return { kind: 'literal', constant: this.#signed(token.constant, negative, range), ...range };
    }
    if (this.#accept('(')) {
      const inner = this.#expression();
      this.#expect(')');
      return inner;
    }
    if (this.#accept('[')) {
      const items = this.#sequence(']', () => ({ optional: this.#accept('?'), value: this.#expression() }));
      return { kind: 'list', items, ...this.#since(start) };
    }
    if (this.#accept('{')) {
      const entries = this.#sequence('}', () => {
        const optional = this.#accept('?');
        const key = this.#expression();
        this.#expect(':');
        return { optional, key, value: this.#expression() };
      });
      return { kind: 'map', entries, ...this.#since(start) };
    }
    // A leading dot asks for the root namespace, which is the only one here.
    this.#accept('.');
    const { kind, text: name } = this.#next;
    if (kind !== 'name') this.#unexpected('a value');
    if (reserved.has(name)) this.#fail(`"${name}" is a reserved word`, this.#next);
    this.#position++;
    if (this.#accept('(')) return { kind: 'call', name, args: this.#arguments(), ...this.#since(start) };
    return { kind: 'identifier', name, ...this.#since(start) };
  }

  #signed(constant: Constant, negative: boolean, range: Range): Constant {
    if (constant.type === 'double') {
      if (!Number.isFinite(constant.value)) this.#fail('the number does not fit in a double', range);
      return { type: 'double', value: negative ? -constant.value : constant.value };
    }
    if (constant.type !== 'int' && constant.type !== 'uint') return constant;
    const value = negative ? -constant.value : constant.value;
    const wrapped = constant.type === 'int' ? BigInt.asIntN(64, value) : BigInt.asUintN(64, value);
    if (wrapped !== value) this.#fail(`the number does not fit in a 64-bit ${constant.type}`, range);
    return { type: constant.type, value };
  }

  #arguments(): Expr[] {
    const args: Expr[] = [];
    if (this.#accept(')')) return args;
    do args.push(this.#expression());
    while (this.#accept(','));
    this.#expect(')');
    return args;
  }

  #sequence<Item>(close: string, item: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.#accept(close)) {
      items.push(item());
      if (this.#accept(',')) continue;
      if (!this.#accept(close)) this.#unexpected(`"," or "${close}"`);
      break;
    }
    return items;
  }
}
