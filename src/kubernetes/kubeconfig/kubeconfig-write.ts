// Saves OIDC tokens in the user's kubeconfig, and changes no other byte of it.
import { readFileSync } from 'node:fs';
import {
  access,
  constants,
  copyFile,
  open,
  realpath,
  rename,
  rm,
  stat,
  type FileHandle,
} from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { isScalar, parseAllDocuments, stringify, visit, type Pair, type Scalar, type YAMLMap } from 'yaml';

/** Longer than a refresh may take, so a draft this old is that of a run that was killed. */
const ABANDONED_MS = 30_000;

export type Settings = Record<string, string | undefined>;

/** Writes a draft, and renames it over the file. While the draft exists, other runs wait. */
export async function rewrite(link: string, change: (read: () => string) => Promise<string>): Promise<void> {
  const file = await realpath(link);
  const draftName = `${file}.agones-guard`;
  await access(file, constants.W_OK);
  const draft = await createAlone(draftName);
  try {
    const { mode, uid, gid } = await stat(file);
    await draft.chown(uid, gid);
    await draft.chmod(mode);
    await draft.writeFile(await change(() => readFileSync(file, 'utf8')));
    await draft.sync();
  } catch (error) {
    await rm(draftName);
    throw error;
  } finally {
    await draft.close();
  }
  await rename(draftName, file).catch(async (error: unknown) => {
    // A file that is mounted on its own cannot be replaced. Until it is whole again, the draft stays.
    if ((error as NodeJS.ErrnoException).code !== 'EBUSY') throw error;
    await copyFile(draftName, file);
    await rm(draftName);
  });
}

async function createAlone(file: string): Promise<FileHandle> {
  for (;;) {
    try {
      return await open(file, 'wx', 0o600);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    const other = await stat(file).catch(() => undefined);
    if (other && Math.abs(Date.now() - other.mtimeMs) > ABANDONED_MS) await rm(file, { force: true });
    await sleep(100);
  }
}

/** Every entry that holds the spent refresh token gets the new ones, since its copy is spent too. */
export function withTokens(source: string, spent: Settings, fresh: Settings): string {
  const edits: [start: number, end: number, text: string][] = [];
  const editIn = (_: unknown, map: YAMLMap): void => {
    const last = (key: string): Pair | undefined =>
      map.items.findLast((pair) => isScalar(pair.key) && pair.key.value === key);
    const holds = (key: string): boolean => (last(key)?.value as Scalar | undefined)?.value === spent[key];
    if (!holds('refresh-token') || (last('idp-issuer-url') && !holds('idp-issuer-url'))) return;
    const [keyStart = 0] = (last('refresh-token')?.key as Scalar).range ?? [];
    const newLine = /\r?\n *$/.exec(source.slice(0, keyStart))?.[0] ?? '';
    for (const [key, token] of Object.entries(fresh).filter(([, value]) => value)) {
      const old = last(key)?.value as Scalar | undefined;
      const isQuoted = old?.type === 'QUOTE_SINGLE' || old?.type === 'QUOTE_DOUBLE';
      const style = isQuoted ? old.type : map.flow ? 'QUOTE_DOUBLE' : 'PLAIN';
      const text = stringify(token, { version: '1.1', defaultStringType: style, lineWidth: 0 }).trim();
      const [start, end] = old?.range ?? [];
      if (start === undefined)
        edits.push([
          keyStart,
          keyStart,
          map.flow ? `"${key}": ${text},${newLine}` : `${key}: ${text}${newLine}`,
        ]);
      // An empty value may touch its colon, or a comment.
      else if (start === end) edits.push([start, end, source[start] === '#' ? `${text} ` : ` ${text}`]);
      // A block scalar's range takes in its line break.
      else edits.push([start, start + source.slice(start, end).trimEnd().length, text]);
    }
  };
  for (const document of parseAllDocuments(source, { uniqueKeys: false })) visit(document, { Map: editIn });
  return edits
    .sort(([a], [b]) => b - a)
    .reduce((text, [start, end, insert]) => text.slice(0, start) + insert + text.slice(end), source);
}
