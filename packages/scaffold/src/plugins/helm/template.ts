import { jsonEqual } from '@sdk/core/internal';
import { toYaml } from '@sdk/core/internal/input';

/** Stands for the release's namespace while the manifests are made. */
export const RELEASE_NAMESPACE = 'opsdk-release-namespace';

const HOLE = /^( *)(.*)opsdk-hole-(\d+)$/gm;

/** Turns data into a Helm template. Only holes become actions: a `{{` in a user's description stays text. */
export class Template {
  readonly #holes: ((indent: string, lead: string) => string)[] = [];

  #hole(fill: (indent: string, lead: string) => string): string {
    return `opsdk-hole-${this.#holes.push(fill) - 1}`;
  }

  /** In the place of a scalar. */
  scalar(pipeline: string): string {
    return this.#hole((indent, lead) => `${indent}${lead}{{ ${pipeline} }}`);
  }

  /** In the place of a field's value: one of the chart's values, or no field if that is empty. */
  value(path: string): string {
    return this.#hole(
      (indent, lead) =>
        `${indent}{{- with ${path} }}\n${indent}${lead}{{- toYaml . | nindent ${indent.length + 2} }}\n${indent}{{- end }}`,
    );
  }

  /** In the place of an item of a list: the items of one of the chart's values. */
  items(path: string): string {
    return this.#hole((indent) => `${indent}{{- with ${path} }}{{ toYaml . | nindent ${indent.length} }}{{- end }}`);
  }

  /** In the place of an item of a list, or of a field, whose key is then ignored: `data`, if the condition holds. */
  when(condition: string, data: object): string {
    return this.#hole((indent) => {
      const body = this.text(data).replace(/^(?=.)/gm, indent);
      return `${indent}{{- if ${condition} }}\n${body}${indent}{{- end }}`;
    });
  }

  /** The items of `all`, each of those that `without` lacks only if the condition holds. */
  list(condition: string, all: readonly object[], without: readonly object[]): unknown[] {
    return all.map((item) => (without.some((each) => jsonEqual(each, item)) ? item : this.when(condition, [item])));
  }

  text(data: unknown): string {
    return toYaml(data)
      .replaceAll('{{', '{{ `{{` }}')
      .replace(new RegExp(`(?<=(?:: |- ))${RELEASE_NAMESPACE}$`, 'gm'), '{{ .Release.Namespace | quote }}')
      .replaceAll(RELEASE_NAMESPACE, '{{ .Release.Namespace }}')
      .replace(
        HOLE,
        (line, indent: string, lead: string, index: string) => this.#holes[Number(index)]?.(indent, lead) ?? line,
      );
  }

  /** Documents, which are there only if the condition holds. */
  documents(objects: readonly unknown[], condition?: string): string {
    const text = objects.map((object) => `---\n${this.text(object)}`).join('');
    return text && condition ? `{{- if ${condition} }}\n${text}{{- end }}\n` : text;
  }
}
