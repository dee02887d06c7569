import type { ManifestOptions, Manifests } from '@sdk/core';
import type { Project } from '../model/project.js';

/** A file that a plugin wants the project to have. */
export interface PluginFile {
  /** From the project's folder, with `/`. */
  readonly path: string;
  readonly content: string;
  /**
   * The file is opsdk's: it gets a header, is kept up to date, and is removed when no plugin gives it any more.
   * Without this it is the user's, and is left alone once edited.
   */
  readonly generated?: boolean;
}

/** What every plugin is told. */
export interface PluginContext {
  readonly project: Project;
  /** The operator's name: a DNS label. */
  readonly name: string;
  /** What PROJECT has under `plugins` for this plugin's key. */
  readonly settings: Readonly<Record<string, unknown>>;
}

/** What {@link Plugin.scaffold} is told. */
export interface ScaffoldContext extends PluginContext {
  /** The text that a file of the project has or is about to get; undefined if there is none. */
  read(this: void, path: string): string | undefined;
}

/** What {@link Plugin.generate} is told. */
export interface GenerateContext extends PluginContext {
  /** How the operator is deployed: the defaults, with what `src/operator.ts` exports as `deployment`. */
  readonly deployment: ManifestOptions;
  /** Asks the project's own code what it needs in a cluster, if it is deployed in this way. */
  manifests(this: void, deployment: ManifestOptions): Promise<Manifests>;
}

/**
 * A generator. The built-in ones have this interface too.
 *
 * A plugin says which files a project should have, and writes none. opsdk compares its answers for the project before
 * and after a command, so creating, deleting, `--dry-run` and `regenerate` need no code of the plugin's. The same
 * context must always give the same files.
 */
export interface Plugin {
  /** `NAME/VERSION`, such as `helm.opsdk.dev/v1`. */
  readonly key: string;
  /** The files that follow from the PROJECT file. */
  scaffold?(context: ScaffoldContext): readonly PluginFile[];
  /** The files that follow from the project's code. All of them are `generated`. */
  generate?(context: GenerateContext): Promise<readonly PluginFile[]>;
}
