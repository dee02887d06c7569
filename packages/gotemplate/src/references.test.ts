import { expect, it } from 'vitest';
import { parseTemplate } from './index.js';

const paths = (source) =>
  parseTemplate(source)
    .references()
    .map(({ path, optional }) => path.join('.') + (optional ? '?' : ''));

it('gives the place of each field', () => {
  expect(parseTemplate('a: {{ .P.A }}\nb: {{ index $.P "b-c" }}').references()).toEqual([
    { path: ['P', 'A'], optional: false, line: 1, column: 7 },
    { path: ['P', 'b-c'], optional: true, line: 2, column: 7 },
  ]);
});

it.each([
  [
    'every branch',
    '{{ if .A }}{{ .B }}{{ else if .C }}{{ else }}{{ quote (print .D) }}{{ end }}',
    ['A', 'B', 'C', 'D'],
  ],
  ['with', '{{ with .P }}{{ .A }}{{ else }}{{ .B }}{{ end }}', ['P', 'P.A', 'B']],
  ['variables', '{{ $p := .P }}{{ $k := "K" }}{{ $p.A }}{{ index $p $k }}', ['P', 'P.A', 'P.K?']],
  ['not a reassigned variable', '{{ $p := .P }}{{ $p = dict }}{{ $p.A }}', ['P']],
  ['not the elements of a range', '{{ range $e := .L }}{{ .A }}{{ $e.B }}{{ $.C }}{{ end }}', ['L', 'C']],
  ['piped keys', '{{ "A" | hasKey .P }}{{ pluck "B" .P }}', ['P.A?', 'P.B?']],
  ['a map that is used whole', '{{ toYaml .P }}{{ index .Q .K }}', ['P', 'Q', 'K']],
  ['calls', '{{ define "t" }}{{ $.A }}{{ template "t" .N }}{{ end }}{{ template "t" .P }}', ['P.A', 'P.N', 'P']],
])('follows %s', (_, source, expected) => {
  expect(paths(source)).toEqual(expected);
});
