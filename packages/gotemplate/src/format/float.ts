/** The number 0.`digits` × 10^`point`. `digits` has no trailing zeros, so it is empty for zero. */
interface Decimal {
  readonly digits: string;
  readonly point: number;
}

const decimal = (digits: string, point: number): Decimal => {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return end === 0 ? { digits: '', point: 1 } : { digits: digits.slice(0, end), point };
};

/** The number is `mantissa` × 2^`exponent`. */
function binary(value: number): { mantissa: bigint; exponent: number } {
  const bits = new BigUint64Array(Float64Array.of(value).buffer)[0]!;
  const biased = Number(bits >> 52n);
  return { mantissa: BigInt.asUintN(52, bits) | (biased ? 1n << 52n : 0n), exponent: Math.max(biased, 1) - 1075 };
}

function shortest(value: number): Decimal {
  const [digits, exponent] = value.toExponential().split('e');
  return decimal(digits!.replace('.', ''), Number(exponent) + 1);
}

// `toFixed` will not do: it rounds ties up where Go rounds them to even, and it stops at 100 digits and at 1e21.
function exact(value: number): Decimal {
  const { mantissa, exponent } = binary(value);
  const digits = String(exponent >= 0 ? mantissa << BigInt(exponent) : mantissa * 5n ** BigInt(-exponent));
  return decimal(digits, digits.length + Math.min(exponent, 0));
}

function round({ digits, point }: Decimal, length: number): Decimal {
  if (length >= digits.length) return { digits, point };
  if (length < 0) return decimal('', 0);
  const [kept, dropped] = [digits.slice(0, length), digits.slice(length)];
  if (dropped < '5' || (dropped === '5' && Number(kept.slice(-1)) % 2 === 0)) return decimal(kept, point);
  const raised = String(BigInt(kept) + 1n);
  return decimal(raised, point + raised.length - kept.length);
}

const signed = (exponent: number): string => (exponent < 0 ? '-' : '+') + String(Math.abs(exponent)).padStart(2, '0');

function scientific({ digits, point }: Decimal, places: number): string {
  return `${digits[0] ?? '0'}${places > 0 ? `.${digits.slice(1).padEnd(places, '0')}` : ''}e${signed(point - 1)}`;
}

function fixed({ digits, point }: Decimal, places: number): string {
  const whole = point > 0 ? digits.slice(0, point).padEnd(point, '0') : '0';
  const fraction = point > 0 ? digits.slice(point) : '0'.repeat(-point) + digits;
  return places > 0 ? `${whole}.${fraction.padEnd(places, '0')}` : whole;
}

function hexadecimal(value: number, precision: number | undefined): string {
  let { mantissa, exponent } = binary(value);
  exponent = mantissa === 0n ? 0 : exponent + 52;
  for (; mantissa !== 0n && mantissa < 1n << 52n; exponent--) mantissa <<= 1n;
  if (precision !== undefined && precision < 13) {
    const unit = 1n << BigInt(52 - 4 * precision);
    const rest = mantissa % unit;
    mantissa -= rest;
    if (2n * rest > unit || (2n * rest === unit && mantissa & unit)) mantissa += unit;
    if (mantissa >> 53n) [mantissa, exponent] = [mantissa >> 1n, exponent + 1];
  }
  const digits = mantissa.toString(16).padStart(14, '0');
  const fraction = digits
    .slice(1)
    .replace(/0+$/, '')
    .padEnd(precision ?? 0, '0');
  return `0x${digits[0]}${fraction && `.${fraction}`}p${signed(exponent)}`;
}

/** Go's `strconv.FormatFloat` of a finite number's magnitude. With no precision, the fewest digits that identify it. */
export function formatMagnitude(number: number, form: 'b' | 'e' | 'f' | 'g' | 'x', precision?: number): string {
  const value = Math.abs(number);
  switch (form) {
    case 'b': {
      const { mantissa, exponent } = binary(value);
      return `${mantissa}p${exponent < 0 ? '' : '+'}${exponent}`;
    }
    case 'x':
      return hexadecimal(value, precision);
    case 'e':
      return scientific(round(exact(value), (precision ?? 6) + 1), precision ?? 6);
    case 'f': {
      const all = exact(value);
      return fixed(round(all, all.point + (precision ?? 6)), precision ?? 6);
    }
    case 'g': {
      const rounded = precision === undefined ? shortest(value) : round(exact(value), precision || 1);
      const { digits, point } = rounded;
      const small = point - 1 < -4;
      const large = point - 1 >= (precision === undefined ? 6 : precision || 1);
      return small || large ? scientific(rounded, digits.length - 1) : fixed(rounded, digits.length - point);
    }
  }
}
