import fc from 'fast-check';
import { z } from 'zod';

/** A schema, and values that lie on both sides of its limits. */
export interface Case {
  schema: z.ZodType;
  values: fc.Arbitrary<unknown>;
}

/** Mostly valid values, so that a large object is not nearly always refused. */
function leaf(schema: z.ZodType, samples: unknown[]): Case {
  const all = [...samples, true, 'text', 7];
  const valid = all.filter((sample) => schema.safeParse(sample).success);
  const any = fc.constantFrom(...all);
  return { schema, values: valid.length ? fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...valid) }, any) : any };
}

const WORDS = ['', 'a', 'B', 'ab', 'abc', 'ABC', 'a-b', 'a/b', 'a\nb', 'é', '😀', '10%', 'auto', 'x.y', 'xzy', '['];
const NUMBERS = [-3, -2, -1.5, -1, -0.5, 0, 0.25, 0.5, 1, 1.5, 1.75, 2, 3, 4, 6, 2 ** 31, 2 ** 53 + 2];
const UUID = '123e4567-e89b-42d3-a456-426614174000';
const TIMES = [
  '2024-02-29T10:00:00Z',
  '2023-02-29T10:00:00Z',
  '2024-01-01T10:00:00.123+02:00',
  '2024-01-01T10:00:00',
  '2024-01-01t10:00:00z',
  '2024-01-01T25:00:00Z',
  '2024-01-01',
  '2024-13-01',
  '10:00:00',
];
const ADDRESSES = [
  '10.0.0.1',
  '10.0.0.256',
  '010.0.0.1',
  '::1',
  'fe80::1::2',
  '::ffff:1.2.3.4',
  '10.0.0.0/8',
  '10.0.0.0/33',
  'fd00::/8',
  'fd00::/129',
];

/** Every scalar form, each with the samples that tell it from its neighbours. */
export const SCALARS: [schema: z.ZodType, samples: unknown[]][] = [
  ...[
    z.string(),
    z.string().min(1).max(2),
    z.string().length(1),
    z.string().regex(/^a/i).regex(/c$/i),
    z.string().regex(/^b$/m),
    z.string().regex(/^\u00e9|\u{1F600}$/u),
    z.string().regex(/^(?<first>a)[^]b$/),
    z.string().regex(/^\p{Lu}+$/u),
    z.string().regex(/[/[]/),
    z.string().startsWith('x.'),
    z.string().endsWith('b'),
    z.string().includes('-'),
    z.string().lowercase(),
    z.enum(['a', 'B']),
    z.literal('a'),
    z.templateLiteral([z.int(), '%']),
    z.boolean(),
    z.literal(true),
    z.union([z.literal('a'), z.literal('ab')]),
    z.xor([z.string().min(2), z.string().max(2)]),
  ].map((schema): [z.ZodType, unknown[]] => [schema, [...WORDS, false]]),
  ...[
    z.int(),
    z.int32(),
    z.uint32(),
    z.number(),
    z.float32(),
    z.float64(),
    z.int().gt(0).lt(4),
    z.int().min(0.5).max(2.5),
    z.int().gt(-1.5),
    z.int().multipleOf(2).multipleOf(3),
    z.number().multipleOf(2),
    z.literal([1, 2]),
    z.literal([1, 1.5]),
    z.union([z.int().max(0), z.number().min(3)]),
    ...[-1.5, -0.5, 0.5, 1, 1.5].flatMap((n) => [
      z.number().min(n),
      z.number().gt(n),
      z.number().max(n),
      z.number().lt(n),
    ]),
  ].map((schema): [z.ZodType, unknown[]] => [schema, NUMBERS]),
  ...[
    z.union([z.int(), z.string()]),
    z.union([z.int32().min(1), z.string().regex(/%$/)]),
    z.int().or(z.literal('auto')).or(z.literal('x.y')),
    z.union([z.literal([1, 2]), z.string().min(3)]),
    z.literal([1, 'a']),
  ].map((schema): [z.ZodType, unknown[]] => [schema, [...WORDS, ...NUMBERS]]),
  ...[
    z.enum(['a', 'B']).nullable(),
    z.union([z.string().min(2), z.null()]),
    z.literal(['a', null]),
    z.int().min(1).nullable(),
    z.union([z.int(), z.string()]).nullable(),
    z.union([z.ipv4(), z.ipv6()]).nullable(),
    z.unknown(),
  ].map((schema): [z.ZodType, unknown[]] => [schema, [null, 'a', 'ab', '::1', 0, 1, { any: [1] }]]),
  ...[
    z.iso.datetime(),
    z.iso.datetime({ offset: true }),
    z.iso.datetime({ local: true }),
    z.iso.date(),
    z.iso.time(),
  ].map((schema): [z.ZodType, unknown[]] => [schema, TIMES]),
  ...[z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()].map((schema): [z.ZodType, unknown[]] => [schema, ADDRESSES]),
  [z.iso.duration(), ['P1D', 'PT1H30M', 'P1W', 'P1Y2M3DT4H5M6.5S', 'P', 'PT', 'P1DT', 'P1W1D', '1h30m']],
  [z.hostname(), ['db', 'my-db', 'db.team-1', 'example.com.', '-db', 'a..b', 'a_b', 'a'.repeat(64)]],
  [z.email(), ['a@example.com', 'a@b', 'A <a@example.com>', 'a..b@example.com']],
  [z.uuid(), [UUID, UUID.replaceAll('-', ''), UUID.replace('-4', '-0')]],
  [
    z.url(),
    ['https://example.com/a?b#c', 'postgres://u:p@db:5432/x', 'mailto:a@example.com', '/path', 'example.com', ''],
  ],
  [z.url({ protocol: /^https?$/ }), ['https://example.com', 'ftp://example.com']],
  [z.base64(), ['YQ==', 'YWJj', 'YQ', 'Y Q==']],
  [z.base64url(), ['', 'YQ', 'YQ==', 'Y']],
];

const NAMES = ['a', 'size', 'in', 'dry-run', 'x.y', 'two words'];

function field(inner: Case, mode: string, seed: number): Case {
  const values = fc.option(inner.values, { nil: undefined, freq: mode === 'required' ? 15 : 2 });
  if (mode === 'required') return { schema: inner.schema, values };
  const sample = fc
    .sample(inner.values, { seed, numRuns: 5 })
    .find((value) => value !== null && inner.schema.safeParse(value).success);
  if (mode === 'optional' || sample === undefined) return { schema: inner.schema.optional(), values };
  return {
    schema:
      mode === 'default'
        ? inner.schema.default(inner.schema.parse(sample))
        : inner.schema.prefault(
            JSON.parse(JSON.stringify(sample, (key, value) => (key === 'extra' ? undefined : value))),
          ),
    values,
  };
}

function object(fields: Record<string, Case>, make: typeof z.object | typeof z.looseObject = z.object): Case {
  const part = (key: keyof Case): any =>
    Object.fromEntries(Object.entries(fields).map(([name, one]) => [name, one[key]]));
  return {
    schema: make(part('schema')),
    values: fc.record({ ...part('values'), extra: fc.constantFrom(undefined, 1) }, { noNullPrototype: true }),
  };
}

const scalar = fc.constantFrom(...SCALARS).map(([schema, samples]) => leaf(schema, samples));

function fields(inner: fc.Arbitrary<Case>, names: string[], modes: string[]): fc.Arbitrary<Record<string, Case>> {
  const one = fc.tuple(inner, fc.constantFrom(...modes), fc.nat()).map((parts) => field(...parts));
  return fc.dictionary(fc.constantFrom(...names), one, { minKeys: 1, maxKeys: 3 });
}

function variants(inner: fc.Arbitrary<Case>): fc.Arbitrary<Case> {
  const modes = ['required', 'optional'];
  return fc.tuple(fields(inner, NAMES.slice(0, 3), modes), fields(inner, NAMES.slice(3), modes)).map((shapes) => {
    const options = shapes.map((shape, index) =>
      object({ ...shape, type: leaf(z.literal(`t${index}`), [`t${index}`]), port: leaf(z.int().min(index), [0, 1]) }),
    );
    return {
      schema: z.discriminatedUnion('type', options.map(({ schema }) => schema) as any),
      values: fc.oneof(...options.map(({ values }) => values)),
    };
  });
}

const MODES = ['required', 'optional', 'default', 'prefault'];

function nested(depth: number): fc.Arbitrary<Case> {
  if (depth === 0) return scalar;
  const inner = nested(depth - 1);
  return fc.oneof(
    scalar,
    fc
      .tuple(fields(inner, NAMES, MODES), fc.boolean())
      .map(([shape, loose]) => object(shape, loose ? z.looseObject : z.object)),
    fc.tuple(inner, fc.nat(1)).map(([{ schema, values }, least]) => ({
      schema: z.array(schema).min(least).max(2),
      values: fc.array(values, { maxLength: 3 }),
    })),
    inner.map(({ schema, values }) => ({
      schema: z.record(z.string(), schema),
      values: fc.dictionary(fc.constantFrom(...NAMES), values, { maxKeys: 2, noNullPrototype: true }),
    })),
    variants(inner),
  );
}

/** Objects up to three levels deep. */
export const specs = fields(nested(2), NAMES, MODES).map((shape) => object(shape));
