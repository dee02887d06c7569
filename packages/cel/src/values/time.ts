import { create } from '@bufbuild/protobuf';
import { reflect } from '@bufbuild/protobuf/reflect';
import { DurationSchema, TimestampSchema, type Duration } from '@bufbuild/protobuf/wkt';
import type { Time } from './value.js';

export const second = 1_000_000_000n;
const units: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: 1_000_000n,
  s: second,
  m: 60n * second,
  h: 3600n * second,
  d: 86_400n * second,
  w: 604_800n * second,
};

/** A duration's length, or a timestamp's distance from 1970, in nanoseconds. */
export function nanosOf(time: Time): bigint {
  const { seconds, nanos } = time.message as Duration;
  return seconds * second + BigInt(nanos);
}

export function timestampOf(seconds: bigint, nanos = 0): Time {
  if (seconds < -62_135_596_800n || seconds > 253_402_300_799n) throw new Error('timestamp out of range');
  return reflect(TimestampSchema, create(TimestampSchema, { seconds, nanos }));
}

export function durationOf(nanos: bigint): Time {
  if (BigInt.asIntN(64, nanos) !== nanos) throw new Error('duration out of range');
  return reflect(DurationSchema, create(DurationSchema, { seconds: nanos / second, nanos: Number(nanos % second) }));
}

export function dateOf(timestamp: Time): Date {
  const { seconds, nanos } = timestamp.message as Duration;
  return new Date(Number(seconds) * 1000 + Math.floor(nanos / 1e6));
}

/** Reads RFC 3339. */
export function parseTimestamp(text: string): Time {
  const match = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/.exec(text);
  const [, clock = '', fraction = '', zone = ''] = match ?? [];
  const millis = Date.parse(clock + zone);
  // Date rolls 30 February over into March, which the round trip shows.
  if (!match || Number.isNaN(millis) || !new Date(`${clock}Z`).toISOString().startsWith(clock)) {
    throw new Error('not a timestamp such as 2024-01-31T12:00:00Z');
  }
  return timestampOf(BigInt(millis / 1000), Number(fraction.slice(0, 9).padEnd(9, '0')));
}

/** Reads Go's form, `1h30m`. OpenAPI's `duration` format has days and weeks too. */
export function parseDuration(text: string, { days = false } = {}): Time {
  const body = text.replace(/^[+-]/, '');
  let nanos = 0n;
  let length = 0;
  for (const [part, whole = '', fraction = '', unit = ''] of body.matchAll(
    /(?=\.?\d)(\d{0,20})(?:\.(\d{0,40}))?([nuµμm]s|[smhdw])/gy,
  )) {
    if (!days && /[dw]/.test(unit)) break;
    nanos += (BigInt(whole + fraction) * units[unit]!) / 10n ** BigInt(fraction.length);
    length += part.length;
  }
  if (body !== '0' && (length === 0 || length < body.length)) throw new Error('not a duration such as 1h30m');
  return durationOf(text.startsWith('-') ? -nanos : nanos);
}

function decimal(nanos: bigint, unit: bigint): string {
  const fraction = String(unit + (nanos % unit))
    .slice(1)
    .replace(/0+$/, '');
  return `${nanos / unit}${fraction && `.${fraction}`}`;
}

/** RFC 3339 in UTC. Kubernetes keeps whole seconds. */
export function formatTimestamp(timestamp: Time, precision: 'seconds' | 'nanoseconds'): string {
  const nanos = precision === 'seconds' ? 0 : (timestamp.message as Duration).nanos;
  return `${dateOf(timestamp).toISOString().slice(0, 19)}${decimal(BigInt(nanos), second).slice(1)}Z`;
}

/** CEL's form: `5400s`. */
export function formatSeconds(duration: Time): string {
  const nanos = nanosOf(duration);
  return nanos < 0n ? `-${decimal(-nanos, second)}s` : `${decimal(nanos, second)}s`;
}

/** Go's form, which Kubernetes stores: `1h30m0s`. */
export function formatGoDuration(duration: Time): string {
  const signed = nanosOf(duration);
  const [sign, nanos] = signed < 0n ? ['-', -signed] : ['', signed];
  if (nanos > 0n && nanos < second) {
    const unit = ['ms', 'µs', 'ns'].find((name) => nanos >= units[name]!)!;
    return sign + decimal(nanos, units[unit]!) + unit;
  }
  const minutes = nanos / units.m!;
  const larger = (minutes >= 60n ? `${minutes / 60n}h` : '') + (minutes > 0n ? `${minutes % 60n}m` : '');
  return `${sign}${larger}${decimal(nanos % units.m!, second)}s`;
}
