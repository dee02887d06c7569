import { types, type Type } from '../../typing/type.js';
import { order } from '../../values/compare.js';
import { opaque, type Opaque, type Value } from '../../values/value.js';
import { accepts, func, method, orderingMethods, type Library } from '../library.js';

const { bool, double, int, string } = types;
const type = { kind: 'opaque', name: 'kubernetes.Quantity' } satisfies Type;
const unit = 1_000_000_000n;
const decimalSuffixes = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const binarySuffixes = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const syntax = /^([+-]?)(?=\.?\d)(\d{0,100})(?:\.(\d{0,100}))?(?:[eE]([+-]?\d{1,3})|([KMGTPE]i)|([numkMGTPE]?))$/;

interface Amount {
  /** In billionths, the finest that Kubernetes keeps. */
  readonly nanos: bigint;
  readonly notation: 'decimal' | 'binary' | 'exponent';
}
type Quantity = Opaque<Amount>;

/** Kubernetes' quantity library. */
export const quantity: Library = () => ({
  overloads: [
    func('quantity', [string], type, (text: string) => quantityOf(parseAmount(text))),
    func('isQuantity', [string], bool, (text: string) => accepts(() => parseAmount(text))),
    // Kubernetes declares a function and documents a method.
    ...[func, method].map((define) => define('sign', [type], int, (q: Quantity) => BigInt(order(q.payload.nanos, 0n)))),
    method('isInteger', [type], bool, ({ payload }: Quantity) => isInteger(payload)),
    method('asInteger', [type], int, ({ payload }: Quantity) => {
      if (!isInteger(payload)) throw new Error('the quantity is not a whole number that fits in an int');
      return payload.nanos / unit;
    }),
    method('asApproximateFloat', [type], double, ({ payload }: Quantity) => Number(`${payload.nanos}e-9`)),
    ...Object.entries({ add: 1n, sub: -1n }).flatMap(([name, sign]) =>
      [type, int].map((operand) =>
        method(name, [type, operand], type, ({ payload }: Quantity, other: Quantity | bigint) => {
          const amount: Amount =
            typeof other === 'bigint' ? { nanos: other * unit, notation: 'decimal' } : other.payload;
          const { notation } = payload.nanos === 0n ? amount : payload;
          return quantityOf({ nanos: payload.nanos + sign * amount.nanos, notation });
        }),
      ),
    ),
    ...orderingMethods(type, (left: Quantity, right: Quantity) => order(left.payload.nanos, right.payload.nanos)),
  ],
});

function quantityOf(amount: Amount): Value {
  return opaque(type.name, amount, formatAmount(amount), String(amount.nanos));
}

function isInteger({ nanos }: Amount): boolean {
  return nanos % unit === 0n && BigInt.asIntN(64, nanos / unit) === nanos / unit;
}

function parseAmount(text: string): Amount {
  const match = syntax.exec(text);
  if (!match) throw new Error('not a quantity such as 500m or 2Gi');
  const [, sign, whole = '', fraction = '', exponent, binary, decimal = ''] = match;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binarySuffixes.indexOf(binary ?? ''));
  const power = decimalSuffixes.indexOf(decimal) * 3 + Number(exponent ?? 0) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  // Kubernetes rounds away from zero, and caps binary quantities at the largest int.
  const size = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  const cap = (2n ** 63n - 1n) * unit;
  const nanos = binary && size > cap ? cap : size;
  return { nanos: sign === '-' ? -nanos : nanos, notation: binary ? 'binary' : exponent ? 'exponent' : 'decimal' };
}

/** The canonical form: the largest suffix that loses nothing. */
function formatAmount({ nanos, notation }: Amount): string {
  if (nanos === 0n) return '0';
  const isBinary = notation === 'binary' && nanos % unit === 0n && Math.abs(Number(nanos / unit)) >= 1024;
  const [base, suffixes] = isBinary ? [1024n, binarySuffixes] : [1000n, decimalSuffixes];
  let digits = isBinary ? nanos / unit : nanos;
  let step = 0;
  for (; digits % base === 0n && (notation === 'exponent' || step < suffixes.length - 1); step++) digits /= base;
  if (notation === 'exponent') return step === 3 ? String(digits) : `${digits}e${step * 3 - 9}`;
  return `${digits}${suffixes[step]}`;
}
