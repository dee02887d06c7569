import type { Path } from '@sdk/core/internal';

/** Something wrong with a document. The path leads from its root. */
export interface Finding {
  readonly severity: 'error' | 'warning';
  readonly path: Path;
  readonly message: string;
  /** Installing a CRD would mend it. */
  readonly unknownKind?: boolean;
}

/** Collects what is wrong with one document, so that all of it is reported at once. */
export class Findings {
  readonly all: Finding[] = [];
  errors = 0;

  error(path: Path, message: string, details?: Pick<Finding, 'unknownKind'>): void {
    this.errors++;
    this.all.push({ severity: 'error', path, message, ...details });
  }

  warn(path: Path, message: string): void {
    this.all.push({ severity: 'warning', path, message });
  }
}
