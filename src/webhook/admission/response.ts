import { clip, printable } from '../../output/text.js';

/** Kubernetes advises this length, and drops a warning that holds a newline. */
const MAX_WARNING = 120;

export interface AdmissionResponse {
  apiVersion: 'admission.k8s.io/v1';
  kind: 'AdmissionReview';
  response: {
    uid: string;
    allowed: boolean;
    warnings?: string[];
    patchType?: 'JSONPatch';
    patch?: string;
    status?: { code: 403 | 429; reason: 'Forbidden' | 'TooManyRequests'; message: string };
  };
}

const envelope = (response: AdmissionResponse['response']): AdmissionResponse => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  response,
});

const fit = (warning: string): string => clip(printable(warning), MAX_WARNING);

export function allowed(uid: string, warnings: string[], patch?: object[]): AdmissionResponse {
  if (warnings.length === 0 && !patch) return envelope({ uid, allowed: true });
  return envelope({
    uid,
    allowed: true,
    warnings: warnings.map(fit),
    ...(patch && { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }),
  });
}

/**
 * Never with `retryAfterSeconds`, on which client-go resends in silence, and each resend may fail open.
 * Never 409 or 422: after those, `kubectl apply --force` and Flux delete and recreate the live object.
 * Flux also does so on the word "immutable", so a name that holds it is split in a way that a shell ignores.
 */
export function denied(uid: string, text: string, code: 403 | 429, warnings?: string[]): AdmissionResponse {
  const reason = code === 403 ? 'Forbidden' : 'TooManyRequests';
  const split = (words: string): string => words.replace(/(immut)(able)/gi, "$1''$2");
  const status = { code, reason, message: split(text) } as const;
  return envelope({
    uid,
    allowed: false,
    status,
    ...(warnings && { warnings: warnings.map(split).map(fit) }),
  });
}
