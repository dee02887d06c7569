import { PassThrough } from 'node:stream';
import type { Argument, Command, Option } from 'commander';
import * as groups from '../../packages/cli/src/commands/index.js';
import { runCommands } from '../../packages/cli/src/frame/run.js';

/** The `opsdk` command, as it is put together when it runs. */
export async function loadProgram(): Promise<Command> {
  let program: Command | undefined;
  const streams = { stdin: new PassThrough(), stdout: new PassThrough(), stderr: new PassThrough() };
  const keep = (given: Command): void => void (program = given);
  const code = await runCommands([...Object.values(groups), keep], ['--version'], { streams });
  if (!program || code !== 0) throw new Error(`The commands cannot be loaded: ${String(streams.stderr.read())}`);
  return program;
}

/** All that a script may rely on: names, aliases, arguments and flags (hidden ones too), with choices and defaults. */
export function commandsReport(program: Command): string {
  const blocks = allCommands(program).map((command) => {
    const aliases = command.aliases().map((alias) => `alias ${alias}`);
    const values = command.registeredArguments
      .filter((argument) => factsOf(argument).length > 0)
      .map((argument) => withFacts(usageOf(argument), factsOf(argument)));
    const flags = command.options
      .toSorted((a, b) => a.name().localeCompare(b.name(), 'en'))
      .map((option) => withFacts(option.flags, factsOf(option)));
    return [synopsisOf(command), ...[...aliases, ...values, ...flags].map((line) => `  ${line}`)].join('\n');
  });
  return ['```text', blocks.join('\n\n'), '```'].join('\n');
}

/** The part of docs/cli.md that lists the commands. */
export function commandsReference(program: Command): string {
  const help = program.createHelp();
  const shown = allCommands(program).filter(
    (command) =>
      command.commands.length === 0 && command.parent && help.visibleCommands(command.parent).includes(command),
  );
  const index = shown.map((command) => [
    `[\`${pathOf(command).slice(1).join(' ')}\`](#${pathOf(command).join('-')})`,
    prose(command.summary() || command.description()),
  ]);
  const sections = shown.flatMap((command) => {
    // The introduction has --verbose, which every command takes.
    const options = command.options.filter(({ hidden, long }) => !hidden && long !== '--verbose');
    const row = (name: string, input: Argument | Option): string[] => [
      `\`${name}\``,
      [input.description, ...factsOf(input)].filter(Boolean).map(sentence).join(' '),
    ];
    const rows = [
      ...command.registeredArguments.map((argument) => row(usageOf(argument), argument)),
      ...options.map((option) => row(option.flags, option)),
    ];
    return [
      `### ${pathOf(command).join(' ')}`,
      `\`${synopsisOf(command)} [flags]\``,
      [sentence(command.description()), ...command.aliases().map((alias) => `Also called \`${alias}\`.`)].join(' '),
      ...(rows.length > 0 ? [table(['Argument or flag', 'Meaning'], rows)] : []),
    ];
  });
  return [table(['Command', 'Does'], index), ...sections].join('\n\n');
}

function allCommands(command: Command): Command[] {
  const children = command.commands.toSorted((a, b) => a.name().localeCompare(b.name(), 'en'));
  return [command, ...children.flatMap(allCommands)];
}

function pathOf(command: Command): string[] {
  return [...(command.parent ? pathOf(command.parent) : []), command.name()];
}

function synopsisOf(command: Command): string {
  return [...pathOf(command), ...command.registeredArguments.map(usageOf)].join(' ');
}

function usageOf(argument: Argument): string {
  const name = argument.name() + (argument.variadic ? '...' : '');
  return argument.required ? `<${name}>` : `[${name}]`;
}

function factsOf(input: Argument | Option): string[] {
  const { mandatory, envVar, hidden } = input as Partial<Option>;
  const value: unknown = input.defaultValueDescription ?? input.defaultValue;
  return [
    mandatory && 'required',
    input.argChoices && `one of ${input.argChoices.map((choice) => `\`${choice}\``).join(', ')}`,
    value !== undefined && `default: \`${typeof value === 'string' ? value : JSON.stringify(value)}\``,
    envVar && `also \`$${envVar}\``,
    hidden && 'hidden',
  ].filter((fact) => typeof fact === 'string');
}

function withFacts(name: string, facts: readonly string[]): string {
  return facts.length > 0 ? `${name}  (${facts.join('; ').replaceAll('`', '')})` : name;
}

/** Help text as Markdown: outside backticks, no character is markup. */
function prose(text: string): string {
  return text.replace(/`[^`]*`|[\\<*_~[\]$]/g, (found) => (found.length > 1 ? found : `\\${found}`));
}

function sentence(text: string): string {
  return prose(text.replace(/^[a-z]+(?=[ :,]|$)/, (word) => word[0]!.toUpperCase() + word.slice(1))).replace(
    /\.?$/,
    '.',
  );
}

function table(head: readonly string[], rows: readonly string[][]): string {
  const cell = (text: string): string => text.replaceAll('|', '\\|').replaceAll('\n', ' ');
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.map(cell).join(' | ')} |`).join('\n');
}
