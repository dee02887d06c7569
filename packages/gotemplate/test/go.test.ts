// The fixtures hold templates written for this project, with the answers of Go 1.26.3 under `missingkey=error`. Sprig's
// come from Sprig 3.2.3 and sigs.k8s.io/yaml.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { renderTemplate, TemplateError } from '../src/index.js';

const fixture = (name) => JSON.parse(readFileSync(new URL(`fixtures/${name}.json`, import.meta.url), 'utf8'));
const data = fixture('data');

describe.each(['language', 'sprig'])("gives Go's answer: %s", (name) => {
  it.each(fixture(name).map((item) => [item.template, item]))('%s', (template, { output, error }) => {
    if (error) expect(() => renderTemplate(template, data)).toThrow(TemplateError);
    else expect(renderTemplate(template, data)).toBe(output);
  });
});
