import { describe, expect, it } from 'vitest';
import { parseTemplate, renderTemplate, TemplateError } from './index.js';

function errorOf(source, data = {}, options = {}): TemplateError {
  try {
    renderTemplate(source, data, options);
  } catch (error) {
    if (error instanceof TemplateError) return error;
    throw error;
  }
  throw new Error('The template rendered');
}

describe('errors', () => {
  it('name the template, line and column of a missing key, and the key that was meant', () => {
    const error = errorOf('a: 1\r\nb: {{ quote .Params.size }}', { Params: { SIZE: '3' } }, { name: 'pod.yaml' });
    expect(error).toMatchObject({ template: 'pod.yaml', line: 2, column: 13, phase: 'render' });
    expect(error.message).toBe(
      'pod.yaml:2:13: at <quote .Params.size>: map has no entry for key "size". Did you mean "SIZE"?',
    );
  });

  it.each([
    ['a\n {{ if .x }}\nb', '2:5: {{if}} has no {{end}}'],
    ['\n\n{{ .a', '3:1: unclosed action'],
    ['{{ toyaml . }}', '1:4: function "toyaml" not defined. Did you mean "toYaml"?'],
    ['{{ .a-b }}', '1:6: bad character "-". Read a key with a dash by index'],
  ])('place bad syntax: %j', (source, message) => {
    expect(errorOf(source)).toMatchObject({ phase: 'parse', message: expect.stringContaining(message) });
  });

  it('point into the definition that failed', () => {
    expect(errorOf('{{ define "a" }}\n{{ div 1 0 }}{{ end }}\n{{ template "a" }}')).toMatchObject({
      line: 2,
      column: 4,
    });
  });

  it('are short and hold no control codes', () => {
    const { message } = errorOf('{{ fail . }}', `\x1b[2J${'x'.repeat(9000)}`);
    expect(message).toContain('\\u001b[2J');
    expect(message.length).toBeLessThan(600);
  });

  it.each(['lt . 1', 'range . }}{{ end', 'semver .', 'b64dec .', 'urlParse .', 'until .'])(
    'do not quote the data: %s',
    (action) => {
      expect(errorOf(`{{ ${action} }}`, 'x://hunter2:%').message).not.toContain('hunter2');
    },
  );
});

describe('options', () => {
  it('let a missing key have no value', () => {
    expect(renderTemplate('{{ .a }} {{ .a.b | default 1 }}', {}, { missingKey: 'default' })).toBe('<no value> 1');
  });

  it('change the delimiters', () => {
    expect(renderTemplate('{{ a }} [[- .a -]] b', { a: 1 }, { delimiters: ['[[', ']]'] })).toBe('{{ a }}1b');
  });

  it('set the clock', () => {
    const now = new Date('2030-01-02T03:04:05Z');
    expect(renderTemplate('{{ now }}|{{ now | dateModify "-61m" | ago }}', {}, { now })).toBe(
      '2030-01-02 03:04:05 +0000 UTC|1h1m0s',
    );
  });
});

describe('data', () => {
  it('is never changed, and one render leaves nothing for the next', () => {
    const template = parseTemplate('{{ $_ := set .m "n" (add1 .m.n) }}{{ .m.n }}');
    const data = { m: { n: 1 } };
    expect([template.render(data), template.render(data), data]).toEqual(['2', '2', { m: { n: 1 } }]);
  });

  it('may hold maps, bigints and dates, and undefined counts as absent', () => {
    const data = { m: new Map([['a', 2n ** 62n]]), d: new Date(0), u: undefined };
    expect(renderTemplate('{{ .m.a }} {{ .d.Year }} {{ hasKey . "u" }}', data)).toBe('4611686018427387904 1970 false');
  });

  it('is refused when it holds a function or itself', () => {
    expect(() => renderTemplate('', { a: [() => 1] })).toThrow('data.a.0 is a function');
    const loop = { next: {} };
    loop.next = loop;
    expect(() => renderTemplate('', loop)).toThrow('holds itself');
  });
});

describe('reach', () => {
  it.each([
    '.constructor',
    '.__proto__',
    '.inherited',
    '.s.length',
    '.l.length',
    'now.wall',
    'now.constructor',
    '(semver "1").numbers',
  ])('does not extend to %s', (field) => {
    const data = Object.assign(Object.create({ inherited: 1 }), { s: '', l: [] });
    expect(errorOf(`{{ ${field} }}`, data).reason).toMatch(/no entry for key|can't evaluate field/);
  });

  it.each(['env', 'expandenv', 'getHostByName', 'base', 'dir', 'clean', 'ext', 'isAbs', 'constructor', '__proto__'])(
    'has no function %s',
    (name) => {
      expect(errorOf(`{{ ${name} "a" }}`).reason).toContain('not defined');
    },
  );

  it('treats __proto__ as any other key', () => {
    const data = JSON.parse('{"__proto__":{"polluted":1}}');
    expect(renderTemplate('{{ merge (dict) . | toJson }}', data)).toBe('{"__proto__":{"polluted":1}}');
    expect({}).not.toHaveProperty('polluted');
  });
});

describe('limits', () => {
  const doubled = '{{ $l := list }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}';
  const cyclic = '{{ $d := dict }}{{ $_ := set $d "d" $d }}';

  it.each([
    ['{{ range 9000000000 }}{{ end }}', '1000000 iterations'],
    ['{{ until 9000000000 }}', '1000000 items'],
    ['{{ repeat 9000000000 "a" }}', '16777216 bytes'],
    ['{{ randAlpha 9000000000 }}', '16777216 bytes'],
    ['{{ repeat 9000 "\\n" | indent 9000 }}', '16777216 bytes'],
    ['{{ $s := "a" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}', '16777216 bytes'],
    ['{{ range 99 }}{{ repeat 1000000 "a" }}{{ end }}', '16777216 bytes'],
    ['{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}', '100 levels'],
    [`{{ ${'('.repeat(9000)} }}`, '200 levels'],
    ['{{ if 1 }}'.repeat(9000), '200 levels'],
    ...['print', 'toJson', 'toYaml', 'deepCopy', 'merge $d'].map((name) => [
      `${cyclic}{{ ${name} $d }}`,
      'holds itself',
    ]),
  ])('stop runaway template %#', (source, limit) => {
    expect(errorOf(source).reason).toContain(limit);
  });

  it.each(['print', 'toJson', 'toYaml', 'deepCopy'])(
    'count the work of %s on a value that shares its parts',
    (name) => {
      expect(errorOf(`${doubled}{{ $_ := ${name} $l }}`, {}, { limits: { work: 1e5 } }).reason).toContain(
        'units of work',
      );
    },
  );

  it('charge more for a function that works character by character', () => {
    const [text, limits] = ['é'.repeat(10_000), { work: 100_000 }];
    expect(renderTemplate('{{ hasSuffix "é" . }}', text, { limits })).toBe('true');
    expect(errorOf('{{ upper . }}', text, { limits }).reason).toContain('units of work');
  });

  it('allow exactly what they say', () => {
    const limits = { outputSize: 4, iterations: 2 };
    expect(renderTemplate('{{ range 2 }}é{{ end }}', {}, { limits })).toBe('éé');
    expect(errorOf('{{ range 2 }}é{{ end }}.', {}, { limits }).reason).toContain('4 bytes');
    expect(errorOf('{{ range 3 }}{{ end }}', {}, { limits }).reason).toContain('2 iterations');
  });

  it('do not count a long chain of else if as nesting', () => {
    expect(renderTemplate(`{{ if 0 }}${'{{ else if 0 }}'.repeat(5000)}{{ else }}last{{ end }}`, {})).toBe('last');
  });

  it('are not needed for a pattern that would backtrack', () => {
    expect(renderTemplate('{{ regexMatch "^(a+)+$" . }}', `${'a'.repeat(5000)}b`)).toBe('false');
  });
});

it('slices a list by indexes given as text, as Sprig does', () => {
  expect(renderTemplate('{{ slice (list 1 2 3) "1" }}', {})).toBe('[2 3]');
});

it("reads version ranges by Sprig 2's rules", () => {
  expect(renderTemplate('{{ semverCompare "^0.2.3" "0.9.0" }} {{ semverCompare "1.2" "1.2.1" }}', {})).toBe(
    'true false',
  );
});
