import pino from 'pino';
import { isMap } from '../json/value.js';
import { formatLine } from './terminal.js';

/** Writes one line: a message, or fields and a message. Put an error in the field `err`. */
export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

/** A structured log. A pino logger is one. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  /** A logger that adds these fields to each line. */
  child(fields: Record<string, unknown>): Logger;
}

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

/** Options of {@link createLogger}. */
export interface LoggerOptions {
  /** `info` by default. */
  level?: (typeof LOG_LEVELS)[number] | undefined;
  /** By default `text` on a terminal, and `json` elsewhere. */
  format?: 'json' | 'text' | undefined;
  /** Standard error by default. */
  destination?: { write(line: string): unknown; isTTY?: boolean } | undefined;
}

const DEEPEST_SECRET = 4;

/** A logger that writes JSON lines, or readable ones on a terminal. A Secret among the fields loses its values. */
export function createLogger({ level = 'info', format, destination = process.stderr }: LoggerOptions = {}): Logger {
  const text = format ? format === 'text' : destination.isTTY;
  const style = { colour: Boolean(destination.isTTY) && !process.env.NO_COLOR, stacks: level === 'debug' };
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }), log: (fields) => hideSecrets(fields, 0) as typeof fields },
    },
    { write: (line) => void destination.write(text ? formatLine(line, style) : line) },
  );
}

function hideSecrets(value: unknown, depth: number): unknown {
  if (depth > DEEPEST_SECRET) return value;
  if (Array.isArray(value)) return value.map((item) => hideSecrets(item, depth + 1));
  if (!isMap(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  if (value.kind === 'Secret' && isMap(value.metadata)) {
    // Annotations go too: kubectl keeps a copy of the data in one.
    const { name, namespace } = value.metadata;
    return { kind: 'Secret', metadata: { name, namespace }, data: '[redacted]' };
  }
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, hideSecrets(inner, depth + 1)]));
}

/** The text of whatever was thrown. */
export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message || error.name;
  return isMap(error) && typeof error.message === 'string' ? error.message : String(error);
}
