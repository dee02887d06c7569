import { InputError } from '@sdk/core';
import type { Manifest } from '@sdk/core';
import { parseManifests } from '@sdk/core/internal/input';
import { parseTemplate, TemplateError } from '@sdk/gotemplate';
import type { Template } from '@sdk/gotemplate';
import { entryOf } from '../package/definition.js';
import type { Definition, Place } from '../package/definition.js';
import type { Values } from '../parameters/parse.js';
import { templateParameters } from '../parameters/values.js';
import { pipeNames } from './pipe.js';

/** The templates of one package, each parsed once however many instances render it. */
export class Templates {
  readonly definition: Definition;
  readonly #folder: string;
  readonly #parsed = new Map<string, Template>();

  /** `folder` goes before a template's name in errors. */
  constructor(definition: Definition, folder = '') {
    this.definition = definition;
    this.#folder = folder;
  }

  fileOf(name: string): string {
    return this.#folder + name;
  }

  /** Runs `work` on a template. Every failure is an `InputError`. */
  use<T>(name: string, work: (template: Template) => T): T {
    const source = entryOf(this.definition.templates, name);
    if (source === undefined) throw new InputError({ message: `the package has no template ${name}` });
    try {
      if (!this.#parsed.has(name)) this.#parsed.set(name, parseTemplate(source, { name }));
      return work(this.#parsed.get(name)!);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      const { line, column, reason } = error;
      throw new InputError({ file: this.fileOf(name), line, column, message: reason }, { cause: error });
    }
  }
}

/** One run of a plan for one instance: what templates see. Every failure to render is an `InputError`. */
export class Scope {
  readonly definition: Definition;
  readonly name: string;
  readonly namespace: string;
  /** The uid of the run. */
  readonly run: string;
  readonly params: Record<string, unknown>;
  readonly #templates: Templates;
  readonly #pipes: Record<string, string>;

  constructor(
    templates: Templates,
    of: { name: string; namespace: string; plan: string; run: string; values: Values },
  ) {
    this.#templates = templates;
    this.definition = templates.definition;
    this.name = of.name;
    this.namespace = of.namespace;
    this.run = of.run;
    this.params = templateParameters(this.definition.parameters, of.values);
    this.#pipes = pipeNames(this.definition, of.name, of.plan);
  }

  /** Positions in a template's output are not those of its file, so errors say which they mean. */
  outputOf(template: string): string {
    return `${this.#templates.fileOf(template)} (as rendered)`;
  }

  /** Without a place, the plan's variables are not set. */
  text(template: string, place?: Place): string {
    const variables = {
      Name: this.name,
      Namespace: this.namespace,
      OperatorName: this.definition.name,
      OperatorVersion: this.definition.operatorVersion,
      AppVersion: this.definition.appVersion ?? '',
      Params: this.params,
      Pipes: this.#pipes,
      ...(place && { PlanName: place.plan, PhaseName: place.phase, StepName: place.step }),
    };
    return this.#templates.use(template, (parsed) => parsed.render(variables));
  }

  objects(template: string, place?: Place): Manifest[] {
    // KUDO cuts at every line that starts with `---`, so packages get away with trimming the line break after it.
    const text = this.text(template, place).replace(/^---(?=[^\s-]| +[A-Za-z]+:)( *)/gm, '---\n');
    return parseManifests(text, { file: this.outputOf(template), duplicateKeys: 'last' }).map(({ value }) => value);
  }
}
