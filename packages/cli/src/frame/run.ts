import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import * as commands from '../commands/index.js';
import type { Runs } from './action.js';
import { createContext, type Streams } from './context.js';
import { type ExitCode, UsageError } from './exit.js';
import { withKubectlHabits } from './kubectl-habits.js';

/** Options of {@link runCli}. */
export interface RunOptions {
  /** The default is the process's own. */
  streams?: Streams;
  /** Stops the command, as Ctrl-C does. */
  signal?: AbortSignal;
}

type Register = (program: Command, runs: Runs) => void;

/** Runs `opsdk` with these arguments in this process, and returns its exit code. It never throws or exits. */
export function runCli(args: readonly string[], options: RunOptions = {}): Promise<ExitCode> {
  return runCommands(Object.values(commands), args, options);
}

export async function runCommands(
  groups: readonly Register[],
  args: readonly string[],
  { streams = process, signal = new AbortController().signal }: RunOptions,
): Promise<ExitCode> {
  let code: ExitCode = 0;
  let verbose = false;
  const runs: Runs =
    (load) =>
    async (...received) => {
      const command = received.at(-1) as Command;
      const flags = command.optsWithGlobals();
      verbose = flags.verbose === true;
      const action = await load();
      const context = createContext(streams, signal, verbose);
      code = (await action(context, flags as never, ...(command.processedArgs as never[]))) ?? 0;
    };

  try {
    const program = createProgram(streams);
    for (const register of groups) register(program, runs);
    addVerbose(program);
    await program.parseAsync(withKubectlHabits(args), { from: 'user' });
    return code;
  } catch (error) {
    // commander has already said what was wrong.
    if (error instanceof CommanderError) return error.exitCode ? 2 : 0;
    const { describeError } = await import('./report.js');
    const interrupted = signal.aborted && (error === signal.reason || (error as Error | null)?.name === 'AbortError');
    streams.stderr.write(`${interrupted ? 'Interrupted.' : describeError(error, verbose)}\n`);
    return error instanceof UsageError ? 2 : 1;
  }
}

/** Commands made with `.command()` inherit these settings. */
function createProgram({ stdout, stderr }: Streams): Command {
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
  return (
    new Command('opsdk')
      .description('Build, run and inspect Kubernetes operators.')
      .version(version)
      // Else `create api --version v1` would print our version.
      .enablePositionalOptions()
      .exitOverride()
      .showHelpAfterError('Add --help to see the usage.')
      .configureOutput({ writeOut: (text) => stdout.write(text), writeErr: (text) => stderr.write(text) })
  );
}

function addVerbose(command: Command): void {
  if (command.commands.length > 0) command.commands.forEach(addVerbose);
  else command.option('--verbose', 'say more, and show stack traces');
}
