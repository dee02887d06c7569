import type { Range } from './syntax/ast.js';

/** The way from a variable to a value: `['vpc', 'status', 'subnets', 0]`. */
export type Path = readonly (string | number)[];

/**
 * What went wrong, by what the caller can do about it.
 *
 * - `syntax`, `type`: the expression is wrong, whatever the data.
 * - `missing`: a variable, field, key or list item is absent. It may appear later, so callers usually wait.
 * - `limit`: the expression is too long, too deep or too costly.
 * - `evaluation`: any other failure on this data.
 */
export type CelErrorKind = 'syntax' | 'type' | 'missing' | 'limit' | 'evaluation';

/** A fault in an expression or in its evaluation. The message has no position; the fields do. */
export class CelError extends Error {
  override readonly name = 'CelError';
  readonly kind: CelErrorKind;
  readonly source: string;
  readonly range: Range;
  /** Line of `range.start` within the expression, from 1. */
  readonly line: number;
  /** Column of `range.start`, from 1. */
  readonly column: number;
  /** For `missing`: the path up to and including the first absent step, if the value came from a variable. */
  readonly path: Path | undefined;
  /** The name that was probably meant. The message already ends with it. */
  readonly suggestion: string | undefined;

  constructor(
    kind: CelErrorKind,
    message: string,
    place: { source: string; range: Range; path?: Path | undefined; suggestion?: string | undefined },
  ) {
    super(place.suggestion === undefined ? message : `${message}. Did you mean "${place.suggestion}"?`);
    const before = place.source.slice(0, place.range.start);
    this.kind = kind;
    this.source = place.source;
    this.range = { start: place.range.start, end: place.range.end };
    this.line = before.split('\n').length;
    this.column = before.length - before.lastIndexOf('\n');
    this.path = place.path;
    this.suggestion = place.suggestion;
  }
}

/** A path as it is written in CEL: `vpc.status.subnets[0]`, `pod.metadata.labels["a/b"]`. */
export function formatPath(path: Path): string {
  return path
    .map((step, index) => {
      if (typeof step === 'number' || !/^[A-Za-z_]\w*$/.test(step)) return `[${JSON.stringify(step)}]`;
      return index === 0 ? step : `.${step}`;
    })
    .join('');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
