import { types, type Type } from '../../typing/type.js';
import { order } from '../../values/compare.js';
import { opaque, type Opaque, type Value } from '../../values/value.js';
import { accepts, checkedInt, func, method, orderingMethods, type Library } from '../library.js';

const { bool, int, string } = types;
const type = { kind: 'opaque', name: 'kubernetes.Semver' } satisfies Type;
const syntax = /^(\d{1,20}\.\d{1,20}\.\d{1,20})(?:-([\dA-Za-z.-]+))?(?:\+([\dA-Za-z.-]+))?$/;

type Version = Opaque<{ readonly numbers: readonly bigint[]; readonly prerelease: readonly string[] }>;

/** Kubernetes' semantic version library. */
export const semver: Library = () => ({
  overloads: [
    ...[[], [bool]].flatMap((normalize) => [
      func('semver', [string, ...normalize], type, parseVersion),
      func('isSemver', [string, ...normalize], bool, (text: string, loose?: boolean) =>
        accepts(() => parseVersion(text, loose)),
      ),
    ]),
    ...['major', 'minor', 'patch'].map((name, index) =>
      method(name, [type], int, ({ payload }: Version) => checkedInt(payload.numbers[index]!)),
    ),
    ...orderingMethods(type, compareVersions),
  ],
});

function parseVersion(written: string, loose = false): Value {
  const text = loose ? normalized(written) : written;
  const [, core = '', tag, build] = syntax.exec(text) ?? [];
  const numbers = core.split('.');
  const prerelease = tag?.split('.') ?? [];
  if ([...numbers, ...prerelease].some((part) => /^$|^0\d+$/.test(part)) || build?.split('.').includes('')) {
    throw new Error('not a semantic version such as 1.2.3; semver(text, true) also takes v1.2');
  }
  return opaque(type.name, { numbers: numbers.map(BigInt), prerelease }, text, text.split('+')[0]);
}

/** Drops a `v` and leading zeros, and fills in a missing minor or patch. */
function normalized(text: string): string {
  const [, core = '', rest = ''] = /^v?([\d.]*)(.*)$/s.exec(text)!;
  const numbers = core.split('.').map((part) => part.replace(/^0+(?=\d)/, ''));
  while (rest === '' && numbers.length < 3) numbers.push('0');
  return numbers.join('.') + rest;
}

function compareVersions({ payload: left }: Version, { payload: right }: Version): number {
  const byNumber = left.numbers.map((number, index) => order(number, right.numbers[index]!)).find(Boolean);
  if (byNumber) return byNumber;
  const [a, b] = [left.prerelease, right.prerelease];
  if (a.length === 0 || b.length === 0) return order(b.length, a.length);
  const byIdentifier = a.slice(0, b.length).map((part, index) => compareIdentifiers(part, b[index]!));
  return byIdentifier.find(Boolean) ?? order(a.length, b.length);
}

function compareIdentifiers(left: string, right: string): number {
  const [leftIsNumber, rightIsNumber] = [/^\d+$/.test(left), /^\d+$/.test(right)];
  if (leftIsNumber && rightIsNumber) return order(left.length, right.length) || order(left, right);
  return order(rightIsNumber, leftIsNumber) || order(left, right);
}
