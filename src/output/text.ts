// Small pieces of English, and the one place where text from the cluster is made safe to show.

/** Control and format characters can start a line, move a cursor or reorder what is shown. */
export const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);

/** JSON escapes only the first 32 control characters. The others can steer a terminal too. */
export function escapeJson(json: string): string {
  if (/^[\n -~]*$/.test(json)) return json;
  return json.replace(UNPRINTABLE, (character) =>
    character === '\n'
      ? character
      : character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 3)}...` : text;

/** Not `toLocaleString`, whose first call loads megabytes of locale data. */
const grouped = (count: number): string => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${grouped(count)} ${count === 1 ? noun : plural}`;

/** "a", "a and b", "a, b and c". */
export const listed = (items: string[]): string =>
  items.length > 1 ? `${items.slice(0, -1).join(', ')} and ${items.at(-1) ?? ''}` : items.join('');

/** "a, b and 18 more". */
export function someOf(names: string[], shown: number, total = names.length): string {
  const some = names.slice(0, shown);
  return listed(total > some.length ? [...some, `${grouped(total - some.length)} more`] : some);
}

/** As many names as fit in `width`, and at least one. */
export function fitted(names: string[], width: number, total = names.length): string {
  let shown = 1;
  while (shown < names.length && someOf(names, shown + 1, total).length <= width) shown++;
  return someOf(names, shown, total);
}
