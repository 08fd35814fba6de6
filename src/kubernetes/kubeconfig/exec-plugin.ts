// Runs a kubeconfig's credential plugin. client-node gives a plugin no terminal and no cluster information.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { z } from 'zod';
import { checkPair } from './certificates.js';
import type { Cluster, ExecPlugin, User } from './kubeconfig-file.js';

const credentialSchema = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

export interface Login {
  /** The credentials, in the form of a kubeconfig's user. */
  user: User;
  /** In milliseconds since 1970. */
  expires: number;
}

/** Whether the plugin's standard error goes straight to the user. If not, it is captured for the error message. */
export const isHeard = (exec: ExecPlugin): boolean => isatty(2) || isInteractive(exec);

const isInteractive = (exec: ExecPlugin): boolean => exec.interactiveMode !== 'Never' && isatty(0);

export async function runPlugin(exec: ExecPlugin, cluster: Cluster): Promise<Login> {
  const interactive = isInteractive(exec);
  if (exec.interactiveMode === 'Always' && !interactive)
    throw new Error('its interactiveMode is Always, and standard input is not a terminal');
  const spec = { interactive, cluster: exec.provideClusterInfo ? await clusterInfo(cluster) : undefined };
  const child = spawn(exec.command, exec.args ?? [], {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', isHeard(exec) ? 'inherit' : 'pipe'],
    env: {
      ...process.env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.apiVersion, spec }),
    },
  });
  const [output, stderr] = await Promise.all([
    child.stdout && text(child.stdout),
    child.stderr && text(child.stderr),
    once(child, 'close').catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
      throw new Error(`it is not installed. ${exec.installHint ?? ''}`);
    }),
  ]);
  if (child.exitCode !== 0)
    throw new Error(stderr?.trim() || `it ended with ${String(child.exitCode ?? child.signalCode)}`);
  return credentialIn(output ?? '');
}

function credentialIn(output: string): Login {
  let status;
  try {
    ({ status } = credentialSchema.parse(JSON.parse(output)));
  } catch {
    // The parser's own message would quote the output, which may be a secret.
    throw new Error('it printed no ExecCredential with a token, or with a certificate and key');
  }
  const [certificate, key] = [status.clientCertificateData ?? '', status.clientKeyData ?? ''];
  if (certificate)
    checkPair(
      { field: 'its clientCertificateData', text: certificate },
      { field: 'its clientKeyData', text: key },
    );
  return {
    user: {
      token: status.token ?? undefined,
      'client-certificate-data': btoa(certificate),
      'client-key-data': btoa(key),
    },
    expires: status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : Infinity,
  };
}

async function clusterInfo({
  extensions,
  'certificate-authority': file,
  ...cluster
}: Cluster): Promise<object> {
  return {
    ...cluster,
    ...(file && { 'certificate-authority-data': await readFile(file, 'base64') }),
    config: extensions?.find((each) => each?.name === 'client.authentication.k8s.io/exec')?.extension,
  };
}
