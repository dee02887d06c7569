const GLOBAL_FLAG = /^(?:-n|--namespace|--kubeconfig|--context)(=|$)/;

/** Rewrites two of kubectl's spellings for commander: `-o=json`, and `-n NAME` and the like before the command. */
export function withKubectlHabits(args: readonly string[]): string[] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const rest = args.slice(0, end).flatMap((arg) => (/^-[a-zA-Z]=/.test(arg) ? [arg.slice(0, 2), arg.slice(3)] : [arg]));
  const leading: string[] = [];
  for (;;) {
    const flag = GLOBAL_FLAG.exec(rest[0] ?? '');
    if (!flag && rest[0] !== '--verbose') return [...rest, ...(rest.length > 0 ? leading : []), ...args.slice(end)];
    leading.push(...rest.splice(0, flag && !flag[1] ? 2 : 1));
  }
}
