import type { StatusTree } from './tree.js';

/** The nodes of a tree from the top down, each with the lines that are drawn before it, such as `│  └─ `. */
export function flattenTree(root: StatusTree): { node: StatusTree; branch: string }[] {
  const rows: { node: StatusTree; branch: string }[] = [];
  const add = (node: StatusTree, branch: string, trunk: string): void => {
    rows.push({ node, branch });
    for (const child of node.children) {
      const last = child === node.children.at(-1);
      add(child, trunk + (last ? '└─ ' : '├─ '), trunk + (last ? '   ' : '│  '));
    }
  };
  add(root, '', '');
  return rows;
}
