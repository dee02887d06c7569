/** Why something cannot go on: it waits for something else, or is in the state that `because` gives. */
export interface Wait {
  readonly subject: string;
  readonly on?: Wait | undefined;
  /** Continues the subject: `is not ready`. */
  readonly because?: string | undefined;
}

const LONGEST_CHAIN = 6;

/** `app waits for schema.status.vpcID, which waits for vpc.status.vpcID`. A long chain loses its middle. */
export function describeWait(wait: Wait): string {
  const chain: Wait[] = [];
  for (let link: Wait | undefined = wait; link; link = link.on) chain.push(link);
  const names = chain.map(({ subject }) => subject);
  if (names.length > LONGEST_CHAIN) names.splice(2, names.length - 4, `${names.length - 4} others`);
  const because = chain.at(-1)?.because;
  const clauses = [...names.slice(1).map((name) => `waits for ${name}`), ...(because ? [because] : [])];
  return `${wait.subject} ${clauses.join(', which ')}`;
}

const MOST_LISTED = 5;

/** Sentences as one message of bounded length. */
export function summarize(sentences: readonly string[]): string {
  const more = sentences.length - MOST_LISTED;
  return [...sentences.slice(0, MOST_LISTED), ...(more > 0 ? [`and ${more} more`] : [])].join('; ');
}
