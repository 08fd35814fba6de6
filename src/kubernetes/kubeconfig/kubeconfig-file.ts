// One kubeconfig file, read as kubectl reads it. Only the entries that are used are checked.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { DEFAULT_SCHEMA, loadAll, Type, YAMLException } from 'js-yaml';
import { z } from 'zod';
import { messageOf } from '../../errors.js';

/** Parses YAML as kubectl does: a date stays a string, `!!binary` is decoded, and a custom tag is ignored. */
const YAML = DEFAULT_SCHEMA.extend({
  implicit: [new Type('tag:yaml.org,2002:timestamp', { kind: 'scalar', resolve: () => false })],
  explicit: [
    new Type('tag:yaml.org,2002:binary', { kind: 'scalar', construct: atob }),
    new Type('!', { kind: 'scalar', multi: true }),
  ],
});

// Go makes no difference between a field that is absent, null or empty.
const word = z.preprocess((value) => value ?? '', z.string());
const text = word.transform((value) => value || undefined).optional();
const words = z.array(word).nullish();
// YAML reads a name such as 2024 as a number, and kubectl reads `yes` and `on` as true.
const name = z.union([word, z.number().transform(String)]).default('');
const flag = z.union([z.boolean(), z.stringbool()]).nullish();
const entries = z.array(z.looseObject({ name }).nullable()).nullish();

const fileSchema = z.object({
  'current-context': name,
  contexts: entries,
  clusters: entries,
  users: entries,
});
const contextSchema = z.object({ cluster: name, user: name, namespace: text });
const clusterSchema = z.looseObject({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  extensions: entries,
});
const execSchema = z.object({
  command: z.string(),
  args: words,
  env: z.array(z.object({ name: z.string(), value: word.default('') })).nullish(),
  apiVersion: text,
  installHint: text,
  interactiveMode: text.pipe(z.enum(['Never', 'IfAvailable', 'Always']).optional()),
  provideClusterInfo: flag,
});
const userSchema = z.looseObject({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': words,
  'as-user-extra': z.record(z.string(), words).nullish(),
  'auth-provider': z
    .looseObject({ name: text, config: z.looseObject({ 'id-token': text }).nullish() })
    .nullish(),
  exec: execSchema.nullish(),
});
const SCHEMAS = { context: contextSchema, cluster: clusterSchema, user: userSchema };

export type Cluster = z.infer<typeof clusterSchema>;
export type User = z.infer<typeof userSchema>;
export type ExecPlugin = z.infer<typeof execSchema>;
export type KubeconfigFile = z.infer<typeof fileSchema> & { file: string };

export function readKubeconfig(file: string): KubeconfigFile {
  try {
    // The file is UTF-8, unless a byte order mark says that it is UTF-16, as Windows PowerShell writes it.
    const content = legacyHookDecode(readFileSync(file));
    // With `json`, the last of a repeated key wins.
    const documents = loadAll(content, null, { schema: YAML, json: true });
    return { ...fileSchema.parse(documents.find(Boolean) ?? {}), file };
  } catch (error) {
    throw new Error(`cannot use kubeconfig ${file}: ${faultIn(error)}`, { cause: error });
  }
}

/** The first file to define a name wins. */
export function entryIn<S extends keyof typeof SCHEMAS>(
  files: KubeconfigFile[],
  section: S,
  name: string,
): { file: string; entry: z.infer<(typeof SCHEMAS)[S]> } | undefined {
  for (const { file, [`${section}s` as const]: list } of files) {
    const found = list?.find((each) => each?.name === name);
    if (!found) continue;
    const { data, error } = SCHEMAS[section].safeParse(found[section] ?? {});
    if (error) throw new Error(`cannot use kubeconfig ${file}: ${section} "${name}": ${faultIn(error)}`);
    return { file, entry: withAbsolutePaths(data, path.dirname(file)) as z.infer<(typeof SCHEMAS)[S]> };
  }
  return undefined;
}

/** A relative path counts from the file that holds it. */
function withAbsolutePaths(entry: User, folder: string): User {
  for (const key of ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'])
    if (typeof entry[key] === 'string') entry[key] = path.resolve(folder, entry[key]);
  if (entry.exec?.command && path.basename(entry.exec.command) !== entry.exec.command)
    entry.exec.command = path.resolve(folder, entry.exec.command);
  return entry;
}

function faultIn(error: unknown): string {
  // The YAML message itself quotes the file, which holds credentials.
  if (error instanceof YAMLException) return `${error.reason} on line ${error.mark.line + 1}`;
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  return issue ? `${issue.path.join('.') || 'top level'}: ${issue.message}` : messageOf(error);
}
