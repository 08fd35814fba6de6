import { z } from 'zod';
import {
  crds,
  HOOK_ACCOUNT,
  HOOK_JOB_SUFFIX,
  inAgonesChart,
  isAgonesCrd,
} from '../../agones/install/parts.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { infoOf, releaseNamed, type ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { one } from '../../plan/kubectl/target.js';
import { metadata, namedObjectIn, type AdmissionRequest } from '../request.js';
import type { Parsed } from '../rule.js';

export interface Removal {
  /**
   * `hook` is the creation of the pre-delete hook's account, which is how `helm uninstall` begins, or of its Job,
   * which Argo CD creates even if the account was denied.
   */
  kind: 'crd' | 'hook';
  object: ObjectInfo;
  /** The hook's namespace. A CRD has none. */
  namespace?: string;
  /** False where the chart's label does not show it, as when Agones is a subchart under an alias. */
  surelyAgones: boolean;
}

const schema = z.object({
  metadata: metadata.optional(),
  spec: z
    .object({
      template: z
        .object({ spec: z.object({ serviceAccountName: z.string().optional() }).optional() })
        .optional(),
    })
    .nullish(),
});

export function parseRemoval(request: AdmissionRequest): Parsed<Removal> | undefined {
  const isCrd = request.operation === 'DELETE';
  const raw = namedObjectIn(request, isCrd ? 'oldObject' : 'object', schema);
  if (!raw) return undefined;
  const own = raw.metadata;
  const { name, namespace, uid } = own;
  const object = infoOf(own);
  if (isCrd) {
    if (!isAgonesCrd(name)) return undefined;
    return {
      object: { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name, uid },
      subject: { kind: 'crd', object, surelyAgones: true },
      overrideTarget: object.deleting || object.override.set ? undefined : one(crds, object),
    };
  }
  const isJob = request.resource.resource === RESOURCES.jobs.plural;
  const isHook = isJob
    ? name.endsWith(HOOK_JOB_SUFFIX) && raw.spec?.template?.spec?.serviceAccountName === HOOK_ACCOUNT
    : name === HOOK_ACCOUNT;
  if (!isHook || !namespace || !stringAt(own.annotations, 'helm.sh/hook')?.includes('pre-delete'))
    return undefined;
  // Helm does not annotate a hook with its release, but the chart names or labels it so.
  const release = isJob ? name.slice(0, -HOOK_JOB_SUFFIX.length) : stringAt(own.labels, 'release');
  object.release = releaseNamed(release, namespace);
  const surelyAgones = inAgonesChart({
    labels: { chart: stringAt(own.labels, isJob ? 'helm.sh/chart' : 'chart') },
  });
  return {
    object: {
      apiVersion: isJob ? 'batch/v1' : 'v1',
      kind: isJob ? 'Job' : 'ServiceAccount',
      name,
      namespace,
    },
    subject: { kind: 'hook', object, namespace, surelyAgones },
    overrideTarget: surelyAgones ? one(namespaces, { name: namespace }) : undefined,
  };
}
