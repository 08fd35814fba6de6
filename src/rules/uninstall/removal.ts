import { z } from 'zod';
import { HOOK_ACCOUNT, inAgonesChart, isAgonesCrd } from '../../agones/install/parts.js';
import { overrideIn, stringAt, type Override } from '../../kubernetes/client/metadata.js';
import { infoOf, releaseNamed, type ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import { ALLOW_DELETION } from '../../names.js';
import { metadata, namedObjectIn, type AdmissionRequest } from '../request.js';
import type { ObjectRef } from '../rule.js';

export interface Removal {
  /** `hook` is the creation of the pre-delete hook's account, which is how `helm uninstall` begins. */
  of: 'crd' | 'hook';
  object: ObjectInfo;
  /** The hook's. */
  namespace?: string;
  /** False where the chart's label does not show it, as when Agones is a subchart under an alias. */
  surelyAgones: boolean;
  override: Override;
}

const schema = z.object({ metadata: metadata.optional() });

export function parseRemoval(request: AdmissionRequest): { object: ObjectRef; subject: Removal } | undefined {
  const isCrd = request.operation === 'DELETE';
  const own = namedObjectIn(request, isCrd ? 'oldObject' : 'object', schema)?.metadata;
  if (!own) return undefined;
  const { name, namespace, uid } = own;
  const [object, override] = [infoOf(own), overrideIn(own, ALLOW_DELETION)];
  if (isCrd) {
    if (!isAgonesCrd(name)) return undefined;
    return {
      object: { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name, uid },
      subject: { of: 'crd', object, override, surelyAgones: true },
    };
  }
  if (
    name !== HOOK_ACCOUNT ||
    !namespace ||
    !stringAt(own.annotations, 'helm.sh/hook')?.includes('pre-delete')
  )
    return undefined;
  // Helm does not annotate a hook with its release, but the chart labels it.
  object.release = releaseNamed(stringAt(own.labels, 'release'), namespace);
  return {
    object: { apiVersion: 'v1', kind: 'ServiceAccount', name, namespace },
    subject: { of: 'hook', object, namespace, override, surelyAgones: inAgonesChart(own) },
  };
}
