import { parseArgs } from 'node:util';

const USAGE = `Usage: npm start -- [--once] [--kubeconfig FILE] [--timeout 2m]

Runs the sample operator on a local control plane, and applies an example.

  --once             Exit when the example is ready (0), or with the reason why it is not (1)
  --kubeconfig FILE  Use this cluster instead. CRDs and the namespace opsdk-sample are added to it, and stay
  --timeout TIME     How long the example may take to get ready`;

export interface Flags {
  once?: boolean;
  kubeconfig?: string;
  timeout: string;
}

/** Ends the process after `--help` or a wrong call. */
export function parseFlags(): Flags {
  try {
    const { values } = parseArgs({
      options: {
        once: { type: 'boolean' },
        kubeconfig: { type: 'string' },
        timeout: { type: 'string', default: '2m' },
        help: { type: 'boolean', short: 'h' },
      },
    });
    if (!/^(\d+(ms|s|m|h))+$/.test(values.timeout)) throw new Error('--timeout takes a time such as 90s or 2m');
    if (!values.help) return values;
    console.log(USAGE);
    process.exit(0);
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`);
    process.exit(2);
  }
}
