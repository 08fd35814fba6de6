// The token of a kubeconfig's `oidc` auth-provider. kubectl refreshes and saves it whenever it makes a request.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Login } from './exec-plugin.js';
import { entryIn, readKubeconfig } from './kubeconfig-file.js';

/** kubectl refreshes a token this long before it expires, and no sooner. */
const MARGIN_MS = 10_000;
const REFRESH_LIMIT_MS = 30_000;

export interface OidcUser {
  file: string;
  name: string;
  /** The flags that make kubectl choose this user. */
  flags: string[];
}

export async function oidcLogin(user: OidcUser): Promise<Login> {
  const before = savedLogin(user);
  if (before.expires > Date.now()) return before;

  // kubectl may refresh the token and still fail its request, so the file is checked and the exit code is not.
  const failure = await promisify(execFile)('kubectl', [...user.flags, 'get', '--raw', '/version'], {
    timeout: REFRESH_LIMIT_MS,
  }).then(() => 'it saved no new one', describeFailure);
  const after = savedLogin(user);
  if (after.user.token !== before.user.token) return after;
  throw new Error(`its OIDC id-token has expired, and kubectl could not refresh it: ${failure}`);
}

function describeFailure({ code, stderr }: { code?: unknown; stderr?: string }): string {
  if (code === 'ENOENT') return 'kubectl is not on PATH';
  return stderr?.trim() || `it gave no answer within ${REFRESH_LIMIT_MS / 1000} s`;
}

function savedLogin({ file, name }: OidcUser): Login {
  const token = entryIn([readKubeconfig(file)], 'user', name)?.entry['auth-provider']?.config?.['id-token'];
  return { user: { token }, expires: expiryOf(token) - MARGIN_MS };
}

function expiryOf(token = ''): number {
  try {
    const claims = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
    return (JSON.parse(claims) as { exp: number }).exp * 1000;
  } catch {
    return 0;
  }
}
