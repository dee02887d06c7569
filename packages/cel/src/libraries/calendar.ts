import { types } from '../typing/type.js';
import { dateOf, nanosOf, second } from '../values/time.js';
import type { Time } from '../values/value.js';
import { method, type Library } from './library.js';

const { duration, int, string, timestamp } = types;

/** Each reads a date whose UTC fields are the wall clock, so the process's own time zone plays no part. */
const clockFields: Record<string, (clock: Date) => number> = {
  getFullYear: (clock) => clock.getUTCFullYear(),
  getMonth: (clock) => clock.getUTCMonth(),
  getDate: (clock) => clock.getUTCDate(),
  getDayOfMonth: (clock) => clock.getUTCDate() - 1,
  getDayOfWeek: (clock) => clock.getUTCDay(),
  getDayOfYear: (clock) => (clock.getTime() - new Date(clock).setUTCMonth(0, 1)) / 86_400_000,
  getHours: (clock) => clock.getUTCHours(),
  getMinutes: (clock) => clock.getUTCMinutes(),
  getSeconds: (clock) => clock.getUTCSeconds(),
  getMilliseconds: (clock) => clock.getUTCMilliseconds(),
};

const durationUnits = {
  getHours: 3600n * second,
  getMinutes: 60n * second,
  getSeconds: second,
  getMilliseconds: 1_000_000n,
};

/** The getters of timestamps and durations. */
export const calendar: Library = (meter) => {
  const formats = new Map<string, Intl.DateTimeFormat>();

  function offsetName(date: Date, timeZone: string): string {
    // Asking Intl takes far longer than an ordinary call.
    meter.charge(20);
    const key = timeZone.toLowerCase();
    const format = formats.get(key) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
    formats.set(key, format);
    return format.formatToParts(date).find((part) => part.type === 'timeZoneName')!.value;
  }

  function wallClock(time: Time, zone: string): Date {
    const date = dateOf(time);
    const offset = /^[+-]?\d\d?:[0-5]\d$/.test(zone) ? zone : offsetName(date, zone || 'UTC');
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-]?)(\d+):(\d+)(?::(\d+))?/.exec(offset) ?? [];
    const millis = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
    return new Date(date.getTime() + (sign === '-' ? -millis : millis));
  }

  return {
    overloads: [
      ...Object.entries(clockFields).flatMap(([name, read]) => [
        method(name, [timestamp], int, (time: Time) => BigInt(read(dateOf(time)))),
        method(name, [timestamp, string], int, (time: Time, zone: string) => BigInt(read(wallClock(time, zone)))),
      ]),
      ...Object.entries(durationUnits).map(([name, unit]) =>
        method(name, [duration], int, (time: Time) => nanosOf(time) / unit),
      ),
    ],
  };
};
